(** Recovery from the signs of the answers, by bisection.

    Write g_i for ln|v_i|. One-token labels give the signs of v, and then each g_i - g_0. The probe
    along e_i and e_j is stretched in a way that keeps its score t, and its label flips where the
    stretch is ln σ(t) + g_i - g_j. So every unknown is a threshold on one logarithmic scale. *)

From AttentionClaims Require Export ClippedLogit Learners.

(** * Bisection. A label is ±1, so it says which way to step. *)

Fixpoint bisect (X : R -> query) (centre reach : R) (steps : nat) : learner R :=
  match steps with
  | O => Return centre
  | S k => Ask (X centre) (fun label => bisect X (centre + label * (reach / 2)) (reach / 2) k)
  end.

Lemma bisect_cost oracle (allowed : query -> Prop) X steps : (forall x, allowed (X x)) ->
  forall centre reach, asks oracle (bisect X centre reach steps) steps allowed.
Proof.
  intros Allowed. induction steps as [| k IH]; intros; [apply asks_return |].
  apply (asks_bind oracle allowed (ask (X centre)) _ 1 k); auto using asks_one.
Qed.

Lemma bisect_error f X threshold steps : (forall x, 0 <= f (X x) <-> x <= threshold) ->
  forall centre reach, Rabs (centre - threshold) <= reach ->
  Rabs (output (labels_of f) (bisect X centre reach steps) - threshold) <= reach / 2^steps.
Proof.
  intros Flips. induction steps as [| k IH]; intros centre reach Inside; simpl; [lra |].
  replace (reach / (2 * 2^k)) with (reach / 2 / 2^k) by (field; apply pow_nonzero; lra).
  apply IH. rewrite Rabs_between in *. unfold labels_of.
  destruct (Rle_dec 0 (f (X centre))) as [Label | Label]; rewrite Flips in Label; lra.
Qed.

(** * Bounds on exp and ln *)

Lemma exp_near_1 x error : Rabs x <= error -> error <= 1/2 -> Rabs (exp x - 1) <= 2 * error.
Proof.
  rewrite !Rabs_between. intros Small Half.
  pose proof (exp_ineq1_le x). pose proof (exp_ineq1_le (- x)). pose proof (exp_pos x).
  assert (exp x * exp (- x) = 1) by (rewrite exp_Ropp; field; lra).
  assert (exp x * (1 - error) <= 1) by nra. split; nra.
Qed.

Lemma ln_between least x : 0 < least -> least <= x <= 1 -> 1 - / least <= ln x <= 0.
Proof.
  intros Least X. pose proof (exp_ineq1_le (ln x)) as Above.
  pose proof (exp_ineq1_le (- ln x)) as Below. rewrite ?exp_Ropp, exp_ln in * by lra.
  pose proof (Rinv_le_contravar least x). lra.
Qed.

Lemma ln_weight_between t : Rabs t <= 1/2 -> -2 <= ln (sigmoid t) <= 0.
Proof.
  intros Small. pose proof (sigmoid_range t).
  assert (Exp : Rabs (exp (- t) - 1) <= 2 * (1/2)) by (apply exp_near_1; rewrite ?Rabs_Ropp; lra).
  apply Rabs_between in Exp. pose proof (exp_pos (- t)).
  assert (/ 3 <= sigmoid t) by (apply le_div; lra).
  pose proof (ln_between (/ 3) (sigmoid t)) as Range. rewrite Rinv_inv in Range. lra.
Qed.

(** * Vectors that are known up to their length *)

Lemma norm_le_entrywise d x y :
  (forall i, (i < d)%nat -> Rabs (x i) <= Rabs (y i)) -> norm d x <= norm d y.
Proof. intros Each. apply sqrt_le_1_alt, sum_le. intros i I. now apply Rsqr_le_abs_1, Each. Qed.

(** If a multiple of x is near the unit vector v, then so is the direction of x. *)
Lemma direction_error d x v c error : norm d v = 1 -> 0 < c -> error < 1 ->
  norm d (sub (scale c x) v) <= error -> norm d (sub (direction d x) v) <= 2 * error.
Proof.
  intros Unit C Small Near.
  assert (Length : 1 - error <= c * norm d x <= 1 + error).
  { pose proof (norm_triangle_sub d (scale c x) v) as Lower.
    pose proof (norm_add d v (sub (scale c x) v)) as Upper.
    rewrite (norm_ext d _ (scale c x)) in Upper by (intros i _; unfold add, sub; ring).
    rewrite norm_scale, Rabs_pos_eq in Lower, Upper by lra. lra. }
  assert (Long : 0 < norm d x) by nra.
  rewrite (norm_ext d _ (add (scale (1 - c * norm d x) (direction d x)) (sub (scale c x) v)))
    by (intros i _; unfold direction, add, sub, scale; field; lra).
  apply (Rle_trans _ _ _ (norm_add _ _ _)). rewrite norm_scale, norm_direction by easy.
  assert (Rabs (1 - c * norm d x) <= error) by (apply Rabs_between; lra). lra.
Qed.

(** * The learner. Here s holds the signs of v. *)

Definition ratio_query (s : vector) i x : query :=
  [sub (scale (s i) (e i)) (scale (exp x * s O) (e 0))].

Definition stretched_probe B (s : vector) i j x : query :=
  let size := sqrt (1 / (2 * B)) in
  probe (scale (size / exp (x / 2) * s i) (e i)) (scale (- size * exp (x / 2) * s j) (e j)).

Definition label_learner d B mu k : learner head :=
  let threshold X := bisect X 0 (2 / mu) k in
  s <- ask_vector d (fun i => [e i]) ;;
  g <- for_each 0 d (fun i => threshold (ratio_query s i)) ;;
  y <- for_each zero d (fun i => for_each 0 d (fun j => threshold (stretched_probe B s i j))) ;;
  Return (Head (fun i j => - 2 * B * s i * s j * logit (clip (exp (y i j - g i + g j))))
               (direction d (fun i => s i * exp (g i)))).

Lemma label_learner_cost d B mu k oracle :
  asks oracle (label_learner d B mu k) (d + (d + d^2) * k) (tokens 2).
Proof.
  replace ((d + d^2) * k)%nat with (d * k + d * (d * k))%nat by (simpl; ring).
  apply asks_bind; [apply asks_vector; auto using tokens_one |]. apply asks_bind.
  - apply asks_for_each_alike. intros i _. apply bisect_cost. intros x. apply tokens_one.
  - apply asks_then_return, asks_for_each_alike. intros i _.
    apply asks_for_each_alike. intros j _. apply bisect_cost. intros x. apply tokens_probe.
Qed.

(** * Its error, in terms of the width δ that the bisections leave *)

Section Error.
  Variables (d : nat) (W : matrix) (v s : vector) (B mu : R) (k : nat).
  Let delta := 2 / mu / 2^k.
  Hypotheses (Bound : 0 < B) (Frobenius : frobenius d W <= B) (Unit : norm d v = 1) (Mu : 0 < mu)
    (Margin : forall i, (i < d)%nat -> mu <= Rabs (v i)) (Small : delta <= 1/6)
    (Signs : forall i, (i < d)%nat -> s i = if Rle_dec 0 (v i) then 1 else -1).

  Let threshold X := output (labels_of (attention d W v)) (bisect X 0 (2 / mu) k).
  Let g i := ln (Rabs (v i)).
  Let t i j := - (s i * s j * W i j) / (2 * B).

  Lemma sign_cases i : (i < d)%nat -> s i = 1 \/ s i = -1.
  Proof. intros I. rewrite (Signs i I). destruct Rle_dec; auto. Qed.

  Lemma signed_value i : (i < d)%nat -> s i * v i = exp (g i).
  Proof.
    intros I. specialize (Margin i I). unfold g. rewrite exp_ln, (Signs i I) by lra.
    unfold Rabs. destruct Rle_dec, Rcase_abs; lra.
  Qed.

  Lemma log_value_between i : (i < d)%nat -> 1 - / mu <= g i <= 0.
  Proof. intros I. apply ln_between; [easy |]. rewrite <- Unit. auto using entry_le_norm. Qed.

  Lemma ratio_found i : (i < d)%nat -> Rabs (threshold (ratio_query s i) - (g i - g O)) <= delta.
  Proof.
    intros I. assert (First : (0 < d)%nat) by lia. apply bisect_error.
    - intros x. unfold ratio_query. rewrite one_token. autorewrite with linear.
      rewrite Rmult_assoc, !signed_value, <- exp_plus by easy.
      pose proof (exp_order (x + g O) (g i)). lra.
    - pose proof (log_value_between i I). pose proof (log_value_between O First).
      apply Rabs_between. lra.
  Qed.

  Lemma label_score_is_small i j : (i < d)%nat -> (j < d)%nat -> Rabs (t i j) <= 1/2.
  Proof.
    intros I J. pose proof (entry_le_frobenius d W i j I J) as Entry.
    unfold t. rewrite Rabs_between in *. rewrite div_le, le_div by lra.
    destruct (sign_cases i I) as [-> | ->], (sign_cases j J) as [-> | ->]; lra.
  Qed.

  (** The answer is a positive multiple of σ(t)·|v_i| - exp(x)·|v_j|. *)
  Lemma stretched_label i j x : (i < d)%nat -> (j < d)%nat ->
    0 <= attention d W v (stretched_probe B s i j x) <-> x <= ln (sigmoid (t i j)) + g i - g j.
  Proof.
    intros I J. unfold stretched_probe. rewrite two_tokens. autorewrite with linear.
    assert (Area : 0 < 1 / (2 * B)) by (apply Rdiv_lt_0_compat; lra).
    pose proof (sqrt_lt_R0 _ Area) as Size. pose proof (sqrt_sqrt _ (Rlt_le _ _ Area)) as Square.
    set (size := sqrt _) in *. pose proof (exp_pos (x / 2)) as Stretch.
    replace (sigmoid (_ * _)) with (exp (ln (sigmoid (t i j)))).
    2: { rewrite exp_ln by apply sigmoid_range. f_equal.
         transitivity (- (s i * s j * W i j) * (size * size)); [rewrite Square; unfold t |];
           field; lra. }
    replace (_ + _ * _)
      with (size / exp (x / 2) * (exp (ln (sigmoid (t i j)) + g i) - exp (x / 2 + x / 2 + g j)))
      by (rewrite !exp_plus, <- !signed_value by easy; field; lra).
    pose proof (Rdiv_lt_0_compat _ _ Size Stretch) as Factor.
    pose proof (exp_order (x / 2 + x / 2 + g j) (ln (sigmoid (t i j)) + g i)) as [Back Forth].
    set (factor := size / _) in *. clear - Factor Back Forth. split; intros Label.
    - enough (x / 2 + x / 2 + g j <= ln (sigmoid (t i j)) + g i) by lra. apply Back. nra.
    - apply Rmult_le_pos; lra.
  Qed.

  Lemma stretch_found i j : (i < d)%nat -> (j < d)%nat ->
    Rabs (threshold (stretched_probe B s i j) - (ln (sigmoid (t i j)) + g i - g j)) <= delta.
  Proof.
    intros I J. apply bisect_error; [intros x; now apply stretched_label |].
    pose proof (log_value_between i I). pose proof (log_value_between j J).
    pose proof (ln_weight_between _ (label_score_is_small i j I J)). apply Rabs_between. lra.
  Qed.

  (** Three thresholds give ln σ(t) within 3δ, so σ(t) within 6δ, and t within 30δ. *)
  Lemma label_entry_error i j : (i < d)%nat -> (j < d)%nat ->
    let log_weight := threshold (stretched_probe B s i j)
                      - threshold (ratio_query s i) + threshold (ratio_query s j) in
    Rabs (- 2 * B * s i * s j * logit (clip (exp log_weight)) - W i j) <= 60 * B * delta.
  Proof.
    intros I J log_weight. pose proof (sigmoid_range (t i j)) as Range.
    assert (Relative : Rabs (exp (log_weight - ln (sigmoid (t i j))) - 1) <= 2 * (3 * delta)).
    { apply exp_near_1; [| lra]. pose proof (stretch_found i j I J).
      pose proof (ratio_found i I). pose proof (ratio_found j J).
      unfold log_weight. rewrite Rabs_between in *. lra. }
    assert (Score : Rabs (logit (clip (exp log_weight)) - t i j) <= 5 * (6 * delta)).
    { apply score_from_weight; [now apply label_score_is_small |].
      replace log_weight with (log_weight - ln (sigmoid (t i j)) + ln (sigmoid (t i j))) by ring.
      rewrite exp_plus, exp_ln by easy. rewrite Rabs_between in *. clear - Relative Range. nra. }
    assert (Scaled : 2 * B * t i j = - (s i * s j * W i j)) by (unfold t; field; lra).
    rewrite Rabs_between in *. revert Scaled.
    destruct (sign_cases i I) as [-> | ->], (sign_cases j J) as [-> | ->]; clear - Score Bound; nra.
  Qed.

  (** Each entry of x, times |v_0|, is v_i within the relative error 2δ. *)
  Lemma label_value_error x : same_vector d x (fun i => s i * exp (threshold (ratio_query s i))) ->
    norm d (sub (direction d x) v) <= 2 * (2 * delta).
  Proof.
    intros Estimate. apply direction_error with (c := exp (g O)); [easy | apply exp_pos | lra |].
    assert (Delta : 0 < delta) by (repeat apply Rdiv_lt_0_compat; try apply pow_lt; lra).
    replace (2 * delta) with (norm d (scale (2 * delta) v))
      by (rewrite norm_scale, Unit, Rabs_pos_eq; lra).
    apply norm_le_entrywise. intros i I. unfold sub, scale. rewrite (Estimate i I).
    pose proof (exp_near_1 _ _ (ratio_found i I) ltac:(lra)) as Relative.
    set (miss := threshold _ - _) in Relative. replace (_ - v i) with ((exp miss - 1) * v i).
    - rewrite !(Rabs_mult _ (v i)), (Rabs_pos_eq (2 * delta)) by lra.
      apply Rmult_le_compat_r; [apply Rabs_pos | easy].
    - replace (threshold _) with (miss + g i + - g O) by (unfold miss; ring).
      rewrite !exp_plus, exp_Ropp, <- (signed_value i I). pose proof (exp_pos (g O)).
      destruct (sign_cases i I) as [-> | ->]; field; lra.
  Qed.
End Error.

Theorem label_recovery_holds : label_recovery.
Proof.
  intros d B mu k. exists (label_learner d B mu k).
  intros W v eps Bound Frobenius Unit Mu Margin Eps Enough oracle.
  split; [apply label_learner_cost |].
  assert (D : (1 <= d)%nat) by (apply (norm_needs_width d v); lra).
  set (delta := 2 / mu / 2^k). assert (Power : 0 < 2^k) by (apply pow_lt; lra).
  assert (Delta : 0 < delta) by (repeat apply Rdiv_lt_0_compat; lra).
  assert (Narrow : 64 * delta * Rmax 1 (B * INR d) <= eps).
  { replace (_ * Rmax _ _) with (128 * Rmax 1 (B * INR d) / (mu * 2^k))
      by (unfold delta; field; lra).
    rewrite div_le in * by nra. lra. }
  pose proof (Rmax_l 1 (B * INR d)) as For_v. pose proof (Rmax_r 1 (B * INR d)) as For_W.
  assert (Small : delta <= 1/6) by nra.
  unfold label_learner. rewrite !output_bind. set (s := output oracle (ask_vector _ _)).
  assert (Signs : forall i, (i < d)%nat -> s i = if Rle_dec 0 (v i) then 1 else -1).
  { intros i I. unfold s, oracle. rewrite output_vector by easy.
    unfold labels_of. now rewrite one_token, dot_e_l. }
  split; cbn [output W_of v_of].
  - apply (entries_close d _ _ (60 * B * delta) _ D); [| nra].
    intros i j I J. rewrite (output_for_each oracle zero), !(output_for_each oracle 0) by easy.
    now apply label_entry_error.
  - apply Rle_trans with (2 * (2 * delta)); [| nra].
    apply (label_value_error d W v s); try easy. intros i I. now rewrite output_for_each.
Qed.

(** As B·d ≥ 1/100 and 128 · 100 ≤ 2^14, it is enough to take k = n + 14. *)
Theorem label_recovery_within_cap_holds : label_recovery_within_cap.
Proof.
  intros d B mu n. destruct (label_recovery_holds d B mu (n + 14)%nat) as [L Learns]. exists L.
  intros W v eps Bound Frobenius Unit Mu Margin Eps Enough oracle.
  assert (Width : 1 <= INR d) by (apply (le_INR 1), (norm_needs_width d v); lra).
  destruct (Learns W v eps) as [[Count Short] Close]; try (assumption || lra).
  - assert (Rmax 1 (B * INR d) <= 100 * (B * INR d)) by (apply Rmax_lub; nra).
    assert (Scale : 0 < mu * eps) by nra.
    assert (Bits : B * INR d <= 2^n * (mu * eps)) by (apply div_le; lra).
    pose proof (Rmax_l 1 (B * INR d)). apply div_le; [easy |]. rewrite pow_add. lra.
  - split; [| easy]. unfold oracle. rewrite Count. nia.
Qed.

Lemma example_has_margin : norm 2 (vector_of [3/5; 4/5]) = 1 /\
  forall i, (i < 2)%nat -> 1/2 <= Rabs (vector_of [3/5; 4/5] i).
Proof.
  split.
  - rewrite <- sqrt_1. unfold norm. f_equal. cbv [dot sum vector_of nth]. lra.
  - intros [| [| i]] I; try lia; cbv [vector_of nth]; rewrite Rabs_pos_eq; lra.
Qed.

Example label_recovery_instance : satisfiable label_recovery.
Proof.
  exists 2%nat, 2, (1/2), 11%nat. intros _. exists example_W, (vector_of [3/5; 4/5]), (1/2).
  pose proof example_norms. destruct example_has_margin. change (INR 2) with 2.
  rewrite Rmax_right by lra. repeat split; (assumption || lra).
Qed.

Example label_recovery_within_cap_instance : satisfiable label_recovery_within_cap.
Proof.
  exists 2%nat, 2, (1/2), 5%nat. intros _. exists example_W, (vector_of [3/5; 4/5]), (1/2).
  pose proof example_norms. destruct example_has_margin. change (INR 2) with 2.
  repeat split; (assumption || lra).
Qed.
