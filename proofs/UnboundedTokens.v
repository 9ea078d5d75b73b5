(** Long tokens divide the noise away, and tokens in the unit ball cannot. *)

From AttentionClaims Require Export NoisyRecovery.

Lemma average_le d W X g c : X <> [] -> (forall x, In x X -> g x <= c) -> average d W X g <= c.
Proof.
  intros N Bound. apply div_le; [apply total_pos; auto using exp_pos |].
  rewrite <- total_scale. apply total_le. intros x Member. rewrite Rmult_comm.
  apply Rmult_le_compat_r; [apply Rlt_le, exp_pos | auto].
Qed.

Theorem unit_ball_hides_W_holds : unit_ball_hides_W.
Proof.
  intros d W v most X [[Long _] Ball]. rewrite Forall_forall in Ball.
  assert (N : X <> []) by now intros ->.
  assert (Values : forall x, In x X -> - norm d v <= dot d x v <= norm d v).
  { intros x Inside%Ball. pose proof (cauchy_schwarz d x v) as C. apply Rabs_between in C.
    pose proof (norm_nonneg d v). nra. }
  assert (Upper : attention d W v X <= norm d v) by (apply average_le; [easy | apply Values]).
  assert (Lower : -1 * attention d W v X <= norm d v).
  { unfold attention. rewrite <- average_scale. apply average_le; [easy |].
    intros x Value%Values. lra. }
  apply Rabs_between. lra.
Qed.

Example unit_ball_hides_W_instance : satisfiable unit_ball_hides_W.
Proof. now exists 2%nat, example_W, example_v, 2%nat. Qed.

(** * The learner. It leans each e_i towards the largest entry of v, so v may be sparse. *)

Fixpoint largest (n : nat) (v : vector) : nat :=
  match n with
  | O => O
  | S k => if Rle_dec (Rabs (v (largest k v))) (Rabs (v k)) then k else largest k v
  end.

Lemma largest_below n v : (1 <= n)%nat -> (largest n v < n)%nat.
Proof.
  induction 1; simpl; destruct Rle_dec; lia.
Qed.

Lemma largest_is_largest n v i : (i < n)%nat -> Rabs (v i) <= Rabs (v (largest n v)).
Proof. induction 1; simpl; destruct Rle_dec; lra. Qed.

Definition leaning (i p : nat) : vector := add (scale (1/8) (e i)) (scale (3/8) (e p)).
Definition long_probe s i p j : query := probe (scale s (leaning i p)) (scale (/ s) (e j)).

Definition long_learner d s : learner head :=
  x <- ask_vector d (fun i => [scale s (e i)]) ;;
  let v i := x i / s in
  let p := largest d v in
  y <- ask_matrix d (fun i j => long_probe s i p j) ;;
  let t i j := logit ((y i j / s - v j / s / s) / (1/8 * v i + 3/8 * v p)) in
  Return (Head (fun i j => 8 * t i j - 6 * t p j) v).

Lemma long_token_in_ball d s i : 2 <= s -> (i < d)%nat -> in_ball d s 2 [scale s (e i)].
Proof. intros. apply token_in_ball. rewrite norm_scaled_e; auto; lra. Qed.

Lemma long_probe_in_ball d s i p j : 2 <= s -> (i < d)%nat -> (p < d)%nat -> (j < d)%nat ->
  in_ball d s 2 (long_probe s i p j).
Proof.
  intros S I P J. apply probe_in_ball. pose proof (inverse_range s S).
  rewrite (norm_ext d _ (add (scale (s/8) (e i)) (scale (3*s/8) (e p))))
    by (intros k _; unfold leaning, add, scale; lra).
  pose proof (norm_add d (scale (s/8) (e i)) (scale (3*s/8) (e p))) as Triangle.
  rewrite !norm_scaled_e in * by (auto; lra). lra.
Qed.

Lemma long_learner_cost d s oracle :
  (1 <= d)%nat -> 2 <= s -> asks oracle (long_learner d s) (d + d^2) (in_ball d s 2).
Proof.
  intros. apply asks_bind; [apply asks_vector | apply asks_then_return, asks_matrix];
    auto using long_token_in_ball, long_probe_in_ball, largest_below.
Qed.

(** * Its error, in terms of δ = τ/s *)

Section Error.
  Variables (d : nat) (W : matrix) (v : vector) (k : nat) (s delta : R) (oracle : query -> R).

  (** Every true weight lies in [edge, 1 - edge]. *)
  Definition edge := sigmoid (- frobenius d W).
  Definition weight_gain := 16 / Rabs (v k).
  Definition score_gain := 4 / edge * weight_gain.

  Hypotheses (K : (k < d)%nat) (Nonzero : v k <> 0) (Long : 2 <= s)
    (Near : within (delta * s) (in_ball d s 2) oracle (attention d W v))
    (Small : weight_gain * delta <= edge / 2).

  Let estimate i := oracle [scale s (e i)] / s.

  Lemma scaled_error X : in_ball d s 2 X -> Rabs (oracle X / s - attention d W v X / s) <= delta.
  Proof.
    intros Ball. rewrite <- Rdiv_minus_distr. unfold Rdiv.
    rewrite Rabs_mult, Rabs_inv, (Rabs_pos_eq s) by lra. apply div_le; [lra | auto].
  Qed.

  Lemma long_value_error i : (i < d)%nat -> Rabs (estimate i - v i) <= delta.
  Proof.
    intros I. replace (v i) with (attention d W v [scale s (e i)] / s).
    - now apply scaled_error, long_token_in_ball.
    - rewrite one_token. autorewrite with linear. field. lra.
  Qed.

  Variables (v' : vector) (Estimate : same_vector d v' estimate).
  Variables (i j : nat) (I : (i < d)%nat) (J : (j < d)%nat).
  Let p := largest d v'.
  Let t := 1/8 * W i j + 3/8 * W p j.
  Let weight := (oracle (long_probe s i p j) / s - v' j / s / s) / (1/8 * v' i + 3/8 * v' p).

  (** The ratio's denominator is at least |v_k|/8, because p is the largest entry. *)
  Lemma long_weight_error : Rabs (weight - sigmoid t) <= weight_gain * delta.
  Proof.
    assert (P : (p < d)%nat) by (apply largest_below; lia).
    assert (V : forall l, (l < d)%nat -> - delta <= v' l - v l <= delta).
    { intros l L. rewrite Estimate by easy. now apply Rabs_between, long_value_error. }
    pose proof (Rabs_pos_lt _ Nonzero) as Size.
    pose proof (sigmoid_range (- frobenius d W)) as Edge.
    assert (delta <= Rabs (v k) / 2).
    { apply (Rmult_le_reg_l weight_gain); [apply Rdiv_lt_0_compat; lra |].
      replace (_ * (_ / 2)) with 8 by (unfold weight_gain; field; lra). fold edge in Edge. lra. }
    pose proof (scaled_error _ (long_probe_in_ball d s i p j Long I P J)) as Y.
    replace (attention _ _ _ _ / s) with (v j / s / s + sigmoid t * (1/8 * v i + 3/8 * v p)) in Y.
    2: { unfold long_probe, leaning. rewrite two_tokens. autorewrite with linear.
         replace (sigmoid (_ * _)) with (sigmoid t) by (f_equal; unfold t; field; lra).
         field. lra. }
    replace (weight_gain * delta) with ((3/2 * delta + delta / 2) / (Rabs (v k) / 8))
      by (unfold weight_gain; field; lra).
    apply ratio_error with (truth := 1/8 * v i + 3/8 * v p); [apply sigmoid_range | | |].
    - pose proof (V j J). pose proof (inverse_range s Long). assert (0 < / s * / s <= 1/2) by nra.
      rewrite Rabs_between in *. unfold Rdiv in *. rewrite !(Rmult_assoc _ (/ s) (/ s)) in *.
      set (small := / s * / s) in *.
      assert (- delta / 2 <= (v' j - v j) * small <= delta / 2) by nra. lra.
    - pose proof (V i I). pose proof (V p P). apply Rabs_between. lra.
    - pose proof (largest_is_largest d v' i I) as Li.
      pose proof (largest_is_largest d v' k K) as Lk.
      fold p in Li, Lk. pose proof (V k K). clear Y.
      unfold Rabs in *. repeat destruct Rcase_abs; lra.
  Qed.

  (** The estimated weight stays in [edge/2, 1 - edge/2], where the logit is Lipschitz. *)
  Lemma long_score_error : Rabs (logit weight - t) <= score_gain * delta.
  Proof.
    assert (P : (p < d)%nat) by (apply largest_below; lia).
    assert (Inside : edge <= sigmoid t <= 1 - edge).
    { apply sigmoid_between. pose proof (entry_le_frobenius d W i j I J).
      pose proof (entry_le_frobenius d W p j P J). rewrite Rabs_between in *. unfold t. lra. }
    assert (Edge : 0 < edge) by apply sigmoid_range. pose proof long_weight_error as Weight.
    rewrite <- (logit_sigmoid t) at 1. apply Rle_trans with (4 / edge * Rabs (weight - sigmoid t)).
    - apply Rabs_between in Weight. apply (logit_lipschitz (edge / 2)); try lra.
      replace (_ * _) with (2 - edge) by (field; lra). lra.
    - unfold score_gain. rewrite Rmult_assoc.
      apply Rmult_le_compat_l; [apply Rlt_le, Rdiv_lt_0_compat; lra | easy].
  Qed.
End Error.

Theorem unbounded_tokens_holds : unbounded_tokens.
Proof.
  intros d. exists (long_learner d). intros W v (k & K & Nonzero).
  assert (D : (1 <= d)%nat) by lia.
  pose proof (le_INR 1 d D) as Width. change (INR 1) with 1 in Width.
  assert (Edge : 0 < edge d W) by apply sigmoid_range.
  assert (0 < weight_gain v k) by (apply Rdiv_lt_0_compat; [lra | now apply Rabs_pos_lt]).
  assert (Gain : score_gain d W v k * edge d W = 4 * weight_gain v k)
    by (unfold score_gain; field; lra).
  set (gain := score_gain d W v k) in *. assert (0 < gain) by nra. pose proof (sqrt_pos (INR d)).
  exists (INR d * 14 * gain + sqrt (INR d)). intros tau s oracle Long Small Near.
  split; [now apply long_learner_cost |].
  unfold Rdiv. rewrite (Rmult_assoc _ tau). remember (tau * / s) as delta eqn:Delta.
  replace tau with (delta * s) in Small, Near by (rewrite Delta; field; lra). clear Delta.
  pose proof (long_value_error d W v s delta oracle Long Near) as Values.
  assert (0 <= delta) by apply (Rle_trans _ _ _ (Rabs_pos _) (Values k K)).
  assert (0 <= gain * delta /\ 0 <= sqrt (INR d) * delta) as [] by (split; nra).
  assert (Tiny : weight_gain v k * delta <= edge d W / 2).
  { assert ((INR d * 14 * gain + sqrt (INR d)) * delta <= 1) by (apply (Rmult_le_reg_r s); lra).
    assert (gain * delta <= 1) by nra. nra. }
  unfold long_learner. rewrite !output_bind. set (x := output oracle (ask_vector _ _)).
  assert (Estimate : same_vector d (fun i => x i / s) (fun i => oracle [scale s (e i)] / s)).
  { intros i I. unfold x. now rewrite output_vector. }
  split; cbn [output W_of v_of].
  - apply Rle_trans with (INR d * (14 * (gain * delta))); [| lra].
    apply frobenius_le_entries; [lra |]. intros i j I J. unfold sub.
    pose proof (largest_below d (fun i => x i / s) D) as P. rewrite !output_matrix by easy.
    pose proof (long_score_error d W v k s delta oracle K Nonzero Long Near Tiny _ Estimate)
      as Score.
    pose proof (Score i j I J) as Own. pose proof (Score _ j P J) as Pivot.
    cbv beta zeta in Own, Pivot. fold gain in Own, Pivot. rewrite Rabs_between in *. lra.
  - apply Rle_trans with (sqrt (INR d) * delta); [| nra]. apply norm_le_entries; [easy |].
    intros i I. unfold sub. rewrite (Estimate i I). now apply Values.
Qed.

(** Whatever C is, noise of size 1 is allowed once s is large. *)
Example unbounded_tokens_instance : satisfiable unbounded_tokens.
Proof.
  exists 2%nat. intros _. exists example_W, (e 0). split; [exists O; split; [lia | cbn; lra] |].
  intros C. exists 1, (Rmax 2 (C * 1)). eexists.
  repeat split; [apply Rmax_l | apply Rmax_r | apply shifted_within; lra].
Qed.
