(** Recovery under noise of order ν·ε/(B·d), with no margin.

    The learner reads v, and leans every probe towards the direction n of that estimate:
    u_i = (s_i·e_i + n)/4, where s_i is the sign of n_i. So each u_i·v is large, even where v_i = 0.
    It reads the scores u_iᵀW e_j/B as v1 Theorem 6.2 does, and then undoes the leaning. *)

From AttentionClaims Require Export NoisyRecovery.

(** * Leaning towards a unit vector, and undoing it *)

Section Leaning.
  Variables (d : nat) (n : vector).

  Definition side (i : nat) : R := if Rle_dec 0 (n i) then 1 else -1.
  Definition leaned (i : nat) : vector := scale (1/4) (add (scale (side i) (e i)) n).

  Lemma side_cases i : (side i = 1 /\ 0 <= n i) \/ (side i = -1 /\ n i < 0).
  Proof. unfold side. destruct Rle_dec; lra. Qed.

  Lemma leaned_dot i x : (i < d)%nat -> dot d (leaned i) x = (side i * x i + dot d n x) / 4.
  Proof. intros I. unfold leaned. autorewrite with linear. lra. Qed.

  Lemma leaned_short i : (i < d)%nat -> norm d n = 1 -> norm d (leaned i) <= 1/2.
  Proof.
    intros I Unit. unfold leaned. rewrite norm_scale, Rabs_pos_eq by lra.
    pose proof (norm_add d (scale (side i) (e i)) n) as Triangle.
    rewrite norm_scale, norm_e in Triangle by easy.
    assert (Rabs (side i) <= 1) by (apply Rabs_between; destruct (side_cases i); lra). lra.
  Qed.

  (** From the values t_i = u_i·x, the sum of |n_i|·t_i gives n·x, and then each t_i gives x_i. *)
  Let weights := sum d (fun k => Rabs (n k)).
  Let along (t : vector) := sum d (fun k => Rabs (n k) * (4 * t k)) / (1 + weights).
  Definition unleaned (t : vector) (i : nat) : R := side i * (4 * t i - along t).

  Lemma weights_nonneg : 0 <= weights.
  Proof. apply sum_nonneg. intros. apply Rabs_pos. Qed.

  Section Error.
    Variables (t x : vector) (error : R).
    Hypothesis Near : forall k, (k < d)%nat -> Rabs (t k - dot d (leaned k) x) <= error.

    Lemma along_error : 0 <= error -> Rabs (along t - dot d n x) <= 4 * error.
    Proof.
      intros Error. pose proof weights_nonneg as Weights.
      set (weighted := sum d (fun k => Rabs (n k) * (4 * t k))).
      assert (Term : forall k, (k < d)%nat ->
        n k * x k + (dot d n x - 4 * error) * Rabs (n k) <= Rabs (n k) * (4 * t k)
        <= n k * x k + (dot d n x + 4 * error) * Rabs (n k)).
      { intros k K. pose proof (Near k K) as Tk. rewrite leaned_dot, Rabs_between in Tk by easy.
        destruct (side_cases k) as [[Side Sign] | [Side Sign]]; rewrite Side in Tk.
        - rewrite Rabs_pos_eq by easy. nra.
        - rewrite Rabs_left by easy. nra. }
      pose proof (sum_le d _ _ (fun k K => proj1 (Term k K))) as Lower.
      pose proof (sum_le d _ _ (fun k K => proj2 (Term k K))) as Upper.
      rewrite sum_add, sum_scale in Lower, Upper.
      fold weights weighted (dot d n x) in Lower, Upper.
      assert (dot d n x - 4 * error <= along t) by (apply le_div; fold weighted; lra).
      assert (along t <= dot d n x + 4 * error) by (apply div_le; fold weighted; lra).
      apply Rabs_between. lra.
    Qed.

    Lemma unleaned_error i : (i < d)%nat -> Rabs (unleaned t i - x i) <= 8 * error.
    Proof.
      intros I. pose proof (Near i I) as Own.
      pose proof (along_error (Rle_trans _ _ _ (Rabs_pos _) Own)) as Along.
      rewrite leaned_dot in Own by easy. unfold unleaned. rewrite Rabs_between in *.
      destruct (side_cases i) as [[Side _] | [Side _]]; rewrite Side in *; lra.
    Qed.
  End Error.
End Leaning.

(** * The learner *)

Definition sharp_probe (n : vector) B i j : query := probe (leaned n i) (scale (1/B) (e j)).

Definition sharp_learner d B : learner head :=
  v <- ask_vector d (fun i => [e i]) ;;
  let n := direction d v in
  along_n <- ask [n] ;;
  y <- ask_matrix d (sharp_probe n B) ;;
  let weight i j := (y i j - 1/B * v j) / ((side n i * v i + along_n) / 4) in
  Return (Head (fun i j => unleaned d n (fun k => B * logit (clip (weight k j))) i) v).

(** * Its error, given an estimate v' of v *)

Section Error.
  Variables (d : nat) (W : matrix) (v v' : vector) (B nu tau : R) (oracle : query -> R).
  Hypotheses (Bound : 2 <= B) (Frobenius : frobenius d W <= B) (Nu : 0 < nu <= norm d v)
    (Near : within tau (in_ball d 1 2) oracle (attention d W v)) (Small : tau <= nu / 20)
    (Values : forall i, (i < d)%nat -> Rabs (v' i - v i) <= tau)
    (Close : norm d (sub v' v) <= nu / 20).

  Let n := direction d v'.

  Lemma estimate_is_long : 19/20 * nu <= norm d v'.
  Proof. pose proof (norm_triangle_sub d v' v). lra. Qed.

  Lemma n_is_unit : norm d n = 1.
  Proof. apply norm_direction. pose proof estimate_is_long. lra. Qed.

  Lemma n_in_ball : in_ball d 1 2 [n].
  Proof. apply token_in_ball, Req_le, n_is_unit. Qed.

  Lemma sharp_probe_in_ball i j : (i < d)%nat -> (j < d)%nat -> in_ball d 1 2 (sharp_probe n B i j).
  Proof.
    intros I J. pose proof (inverse_range B Bound). pose proof (leaned_short d n i I n_is_unit).
    apply probe_in_ball. rewrite norm_scaled_e by (easy || lra). lra.
  Qed.

  (** n·v is ‖v'‖, but for the part of the error that lies along n. *)
  Lemma n_sees_v : 9/10 * nu <= dot d n v.
  Proof.
    pose proof estimate_is_long as Long. pose proof (cauchy_schwarz d n (sub v' v)) as Gap.
    rewrite n_is_unit, dot_sub_r, Rabs_between in Gap.
    assert (dot d n v' = norm d v'); [| lra].
    unfold n, direction. rewrite dot_scale_l, <- norm_square. field. lra.
  Qed.

  Variables (i j : nat) (I : (i < d)%nat) (J : (j < d)%nat).
  Let gain := (side n i * v' i + oracle [n]) / 4.
  Let weight := (oracle (sharp_probe n B i j) - 1/B * v' j) / gain.
  Let column := transpose W j.
  Let t := 1/B * dot d (leaned n i) column.

  Lemma gain_is_known_and_large : Rabs (gain - dot d (leaned n i) v) <= tau / 2 /\ nu / 5 <= gain.
  Proof.
    pose proof (Near _ n_in_ball) as Along. rewrite one_token in Along.
    pose proof (Values i I) as Vi. pose proof n_sees_v as Sees.
    assert (Alike : v' i = n i * norm d v').
    { pose proof estimate_is_long. unfold n, direction, scale. field. lra. }
    assert (0 <= side n i * v' i).
    { rewrite Alike. pose proof (norm_nonneg d v') as Length.
      destruct (side_cases n i) as [[-> Sign] | [-> Sign]]; clear - Sign Length; nra. }
    unfold gain. rewrite leaned_dot by easy. rewrite Rabs_between in *.
    destruct (side_cases n i) as [[Side _] | [Side _]]; rewrite Side in *; lra.
  Qed.

  Lemma sharp_weight_error : Rabs (weight - sigmoid t) <= 10 * tau / nu.
  Proof.
    destruct gain_is_known_and_large as [Known Large].
    replace (10 * tau / nu) with ((3/2 * tau + tau / 2) / (nu / 5)) by (field; lra).
    apply ratio_error with (truth := dot d (leaned n i) v); [apply sigmoid_range | | easy |].
    - pose proof (Near _ (sharp_probe_in_ball i j I J)) as Y. unfold sharp_probe in Y at 2.
      rewrite two_tokens, score_scale_r, score_transpose, dot_scale_l, dot_e_l in Y by easy.
      unfold score in Y. rewrite dot_e_l, (dot_comm d (transpose W j)) in Y by easy.
      fold column t in Y. pose proof (Values j J) as Vj.
      pose proof (inverse_range B Bound) as Range.
      rewrite Rabs_between in *. clear - Y Vj Range. nra.
    - rewrite Rabs_pos_eq; lra.
  Qed.

  Lemma sharp_score_is_small : Rabs t <= 1/2.
  Proof.
    pose proof (cauchy_schwarz d (leaned n i) column) as Product.
    pose proof (leaned_short d n i I n_is_unit) as Short. pose proof (norm_nonneg d column).
    pose proof (row_le_frobenius d (transpose W) j J) as Column.
    rewrite frobenius_transpose in Column. fold column in Column.
    pose proof (inverse_range B Bound). unfold t. rewrite Rabs_mult, Rabs_pos_eq by lra.
    replace (1/2) with (1/B * (1/2 * B)) by (field; lra). apply Rmult_le_compat_l; [lra | nra].
  Qed.

  Lemma sharp_score_error :
    Rabs (B * logit (clip weight) - dot d (leaned n i) column) <= B * (5 * (10 * tau / nu)).
  Proof.
    replace (_ - _) with (B * (logit (clip weight) - t)) by (unfold t; field; lra).
    rewrite Rabs_mult, Rabs_pos_eq by lra. apply Rmult_le_compat_l; [lra |].
    apply (score_from_weight _ _ _ sharp_score_is_small sharp_weight_error).
  Qed.
End Error.

(** The tolerance keeps the estimate of v within ν/20, in each entry and in norm. *)
Lemma sharp_tolerance_suffices d B nu eps tau : (1 <= d)%nat -> 2 <= B -> 0 < nu -> 0 < eps < 1 ->
  tau * (400 * B * INR d) <= nu * eps -> tau <= nu / 20 /\ tau <= nu / 20 / sqrt (INR d).
Proof.
  intros D Bound Nu Eps Tiny. pose proof (root_of_width d D) as Root.
  rewrite <- (sqrt_sqrt _ (pos_INR d)) in Tiny. set (root := sqrt (INR d)) in *.
  assert (Room : 20 * root <= 400 * B * (root * root)).
  { assert (root <= root * root) by (clear - Root; nra). clear Tiny. nra. }
  assert (Below : nu * eps <= nu) by (clear - Nu Eps; nra).
  set (factor := 400 * B * (root * root)) in *. rewrite (le_div _ root) by lra.
  destruct (Rle_dec 0 tau); split; nra.
Qed.

Theorem sharp_noise_holds : sharp_noise.
Proof.
  intros d B. exists (sharp_learner d B).
  intros W v nu eps_W eps_v oracle Bound Frobenius Nu [Long _] Eps_W _ tau Near.
  assert (D : (1 <= d)%nat) by (apply (norm_needs_width d v); lra).
  assert (Tiny : tau * (400 * B * INR d) <= nu * eps_W).
  { apply le_div; [pose proof (lt_0_INR d D); nra | apply Rmin_r]. }
  destruct (sharp_tolerance_suffices d B nu eps_W tau D Bound Nu Eps_W Tiny) as [Small Smaller].
  pose proof (values_error d W v tau oracle Near) as Values.
  pose proof (values_close d _ _ tau _ D Values Smaller) as Close.
  unfold sharp_learner. split; [| rewrite !output_bind; split].
  - rewrite <- Nat.add_assoc. apply asks_bind; [apply asks_vector, e_in_ball |].
    apply asks_bind; [now apply asks_one, (n_in_ball d v _ nu) |].
    apply asks_then_return, asks_matrix. now apply (sharp_probe_in_ball d v _ B nu).
  - apply (entries_close d _ _ (8 * (B * (5 * (10 * tau / nu)))) _ D).
    + intros i j I J. apply (unleaned_error d _ _ (transpose W j)); [| easy].
      intros k K. rewrite output_matrix by easy. now apply (sharp_score_error d W v).
    + replace (INR d * _) with (tau * (400 * B * INR d) / nu) by (field; lra).
      apply div_le; lra.
  - apply (values_close d _ _ tau _ D Values), Rmin_l.
Qed.

(** Here v is sparse, so v1 Theorem 6.2 does not apply. *)
Example sharp_noise_instance : satisfiable sharp_noise.
Proof.
  exists 2%nat, 2. intros _. exists example_W, (e 0), (1/2), (1/2), (1/2). eexists.
  pose proof example_norms. rewrite norm_e by lia.
  repeat apply conj; try lra; try easy. apply shifted_within.
  pose proof Rlt_sqrt2_0. change (INR 2) with 2. apply Rmin_glb; apply le_div; lra.
Qed.
