(** Noise of 3ν·ε/B defeats every learner whose queries have two tokens in the unit ball.

    Take W = B·e₀e₀ᵀ and W' = (B - 3ε)·e₀e₀ᵀ. A score that is large enough to tell the two apart
    saturates the sigmoid, so their answers differ by at most 6ν·ε/B. The oracle midway between
    them serves both, and no output is within ε of both. *)

From AttentionClaims Require Export ClippedLogit.

(** * The sigmoid flattens as its argument grows *)

(** This is |s|·σ'(s) ≤ ½, for a chord in place of the tangent. *)
Lemma sigmoid_chord x y : 0 <= y <= x -> 0 <= (sigmoid x - sigmoid y) * y <= (x - y) / 2.
Proof.
  intros Order. pose proof (exp_pos (- x)) as Ex. pose proof (exp_pos (- y)) as Ey.
  assert (Gap : 0 <= exp (- y) - exp (- x) <= exp (- y) * (x - y)).
  { replace (- x) with (- y + (y - x)) by ring. rewrite exp_plus.
    pose proof (exp_ineq1_le (y - x)).
    assert (exp (y - x) <= exp 0) as Below by (apply exp_order; lra).
    rewrite exp_0 in Below. nra. }
  assert (Rise : 0 <= sigmoid x - sigmoid y <= exp (- y) - exp (- x)).
  { replace (sigmoid x - sigmoid y)
      with ((exp (- y) - exp (- x)) / ((1 + exp (- x)) * (1 + exp (- y))))
      by (unfold sigmoid; field; lra).
    assert (1 <= (1 + exp (- x)) * (1 + exp (- y))) by nra.
    set (below := (1 + exp (- x)) * _) in *. split; [apply le_div | apply div_le]; nra. }
  assert (Decay : y * exp (- y) <= 1/2).
  { rewrite exp_Ropp. apply div_le; [apply exp_pos |].
    replace y with (y / 2 + y / 2) at 2 by lra. rewrite exp_plus.
    pose proof (exp_ineq1_le (y / 2)) as Half. pose proof (Rle_0_sqr (1 - y / 2)) as Square.
    unfold Rsqr in Square. clear - Half Square Order. nra. }
  assert ((sigmoid x - sigmoid y) * y <= exp (- y) * (x - y) * y) by (apply Rmult_le_compat_r; lra).
  split; nra.
Qed.

Lemma sigmoid_of_multiples B B' s : 0 < B' <= B ->
  Rabs (sigmoid (B * s) - sigmoid (B' * s)) <= (B - B') / 2 / B'.
Proof.
  intros Order. assert (Positive : forall s, 0 < s ->
    Rabs (sigmoid (B * s) - sigmoid (B' * s)) * B' <= (B - B') / 2).
  { clear s. intros s S. assert (Scores : 0 < B' * s <= B * s) by nra.
    pose proof (sigmoid_chord (B * s) (B' * s)) as Chord.
    rewrite Rabs_pos_eq by nra. apply (Rmult_le_reg_r s); lra. }
  apply le_div; [easy |]. destruct (Rtotal_order 0 s) as [S | [<- | S]].
  - now apply Positive.
  - rewrite !Rmult_0_r, Rminus_diag_eq, Rabs_R0 by easy. lra.
  - specialize (Positive (- s)). rewrite <- !Ropp_mult_distr_r, !sigmoid_opp in Positive.
    replace (1 - _ - _) with (sigmoid (B' * s) - sigmoid (B * s)) in Positive by ring.
    rewrite Rabs_minus_sym. lra.
Qed.

(** * Two heads that answer alike *)

Definition corner (size : R) : matrix := fun i => scale (size * e 0 i) (e 0).

Lemma corner_score d size u q : (1 <= d)%nat -> score d (corner size) u q = size * (u O * q O).
Proof.
  intros D. unfold score. rewrite (dot_ext d u u _ (scale (size * q O) (e 0))); [| easy |].
  - rewrite dot_scale_r, dot_e_r by easy. ring.
  - intros i _. unfold corner. rewrite dot_scale_l, dot_e_l by easy. unfold scale. ring.
Qed.

Lemma corner_norm d size : (1 <= d)%nat -> 0 <= size -> frobenius d (corner size) = size.
Proof.
  intros D Size. unfold frobenius. rewrite (sum_single d _ O D).
  - change (norm d (scale (size * 1) (e 0)) = size). rewrite norm_scaled_e; (easy || lra).
  - intros [| k] _ Other; [easy |]. unfold corner. rewrite dot_scale_l. cbn [e Nat.eqb]. ring.
Qed.

Lemma corners_answer_alike d B B' v : (1 <= d)%nat -> 0 < B' <= B ->
  within ((B - B') / 2 / B' * (2 * norm d v)) (in_ball d 1 2)
    (attention d (corner B) v) (attention d (corner B') v).
Proof.
  intros D Order X [Short Ball]. rewrite Forall_forall in Ball. pose proof (norm_nonneg d v).
  assert (Value : forall x, In x X -> Rabs (dot d x v) <= norm d v).
  { intros x Inside%Ball. pose proof (cauchy_schwarz d x v). nra. }
  destruct (short_query X Short) as [(x & ->) | (u & q & ->)].
  - rewrite !one_token, Rminus_diag_eq, Rabs_R0 by easy.
    apply Rmult_le_pos; [apply le_div |]; lra.
  - rewrite !two_tokens, !corner_score by easy. set (s := u O * q O).
    replace (_ + _ - _) with ((sigmoid (B * s) - sigmoid (B' * s)) * dot d u v) by ring.
    rewrite Rabs_mult. apply Rmult_le_compat; auto using Rabs_pos, sigmoid_of_multiples.
    assert (First : Rabs (dot d (add q u) v) <= norm d v) by (apply Value; simpl; auto).
    assert (Last : Rabs (dot d q v) <= norm d v) by (apply Value; simpl; auto).
    rewrite dot_add_l in First. rewrite Rabs_between in *. lra.
Qed.

Lemma midway_serves_both gap tau allowed f g : within gap allowed f g -> gap <= 2 * tau ->
  let midway X := (f X + g X) / 2 in within tau allowed midway f /\ within tau allowed midway g.
Proof.
  intros Alike Gap midway. unfold midway.
  split; intros X Near%Alike; rewrite Rabs_between in *; lra.
Qed.

Theorem sharp_noise_lower_bound_holds : sharp_noise_lower_bound.
Proof.
  intros d B nu eps L D Bound Nu Eps tau.
  set (v := scale nu (e 0)). set (B' := B - 3 * eps).
  assert (Length : norm d v = nu) by (apply norm_scaled_e; [lra | easy]).
  assert (Order : B / 2 <= B' <= B) by (unfold B'; lra).
  edestruct (midway_serves_both _ tau _ _ _ (corners_answer_alike d B B' v D ltac:(lra)))
    as [Serves Serves'].
  { replace (_ * (2 * _)) with (3 * nu * eps * / B') by (rewrite Length; unfold B'; field; lra).
    replace (2 * tau) with (3 * nu * eps * / (B / 2)) by (unfold tau; field; lra).
    apply Rmult_le_compat_l; [nra | apply Rinv_le_contravar; lra]. }
  set (oracle X := (attention d (corner B) v X + attention d (corner B') v X) / 2) in *.
  set (found := W_of (output oracle L)).
  assert (Miss : forall size, Rabs (found O O - size * 1 * 1) <= distance d found (corner size)).
  { intros size. apply (entry_le_frobenius d (fun i => sub (found i) (corner size i)) O O D D). }
  destruct (Rle_dec (distance d found (corner B)) eps) as [Hit | Far].
  - exists (corner B'), v, oracle. rewrite corner_norm by (easy || lra). repeat split; try easy.
    pose proof (Miss B) as Near. specialize (Miss B'). rewrite Rabs_between in Near, Miss.
    fold found. unfold B' in *. lra.
  - exists (corner B), v, oracle. rewrite corner_norm by (easy || lra).
    repeat split; try easy; fold found; lra.
Qed.

Example sharp_noise_lower_bound_instance : satisfiable sharp_noise_lower_bound.
Proof.
  exists 2%nat, 2, 1, (1/4), (Return (Head example_W example_v)). repeat split; (lia || lra).
Qed.
