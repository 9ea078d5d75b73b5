(** Paper A, v1 Lemma 6.1, and its sharp constant. *)

From AttentionClaims Require Export Identities Norms.

Lemma exp_order x y : exp x <= exp y <-> x <= y.
Proof. pose proof (exp_increasing y x). pose proof (exp_lt_inv y x). lra. Qed.

Lemma sigmoid_range t : 0 < sigmoid t < 1.
Proof.
  pose proof (exp_pos t).
  assert (sigmoid t * (exp t + 1) = exp t) by (rewrite sigmoid_exp; field; lra).
  nra.
Qed.

Lemma sigmoid_opp t : sigmoid (- t) = 1 - sigmoid t.
Proof.
  rewrite (sigmoid_exp t). unfold sigmoid.
  rewrite Ropp_involutive. pose proof (exp_pos t). field. lra.
Qed.

Lemma sigmoid_increasing s t : s < t -> sigmoid s < sigmoid t.
Proof.
  intros L. unfold sigmoid, Rdiv. rewrite !Rmult_1_l. pose proof (exp_pos (- t)).
  pose proof (exp_increasing (- t) (- s)). apply Rinv_lt_contravar; nra.
Qed.

Lemma sigmoid_between c t : Rabs t <= c -> sigmoid (- c) <= sigmoid t <= 1 - sigmoid (- c).
Proof.
  intros [Low High]%Rabs_between. rewrite (sigmoid_opp c) at 2.
  destruct Low as [Low%sigmoid_increasing | Low%(f_equal sigmoid)];
    destruct High as [High%sigmoid_increasing | High%(f_equal sigmoid)]; lra.
Qed.

Lemma logit_derivative p : 0 < p < 1 -> derivable_pt_lim logit p (/ (p * (1 - p))).
Proof.
  intros P.
  replace (/ (p * (1 - p))) with (/ (p / (1 - p)) * ((1 * (1 - p) - (0 - 1) * p) / (1 - p)²))
    by (unfold Rsqr; field; lra).
  apply (derivable_pt_lim_comp (id / (fct_cte 1 - id))%F ln).
  - apply (derivable_pt_lim_div id (fct_cte 1 - id)%F);
      [apply derivable_pt_lim_id | | cbv [minus_fct fct_cte id]; lra].
    apply derivable_pt_lim_minus; [apply derivable_pt_lim_const | apply derivable_pt_lim_id].
  - apply derivable_pt_lim_ln, Rdiv_lt_0_compat; lra.
Qed.

Lemma logit_mean_value x y : 0 < x -> x < y -> y < 1 ->
  exists p, x < p < y /\ (logit y - logit x) * (p * (1 - p)) = y - x.
Proof.
  intros X L Y. destruct (MVT_cor2 logit (fun p => / (p * (1 - p))) x y L) as (p & -> & P).
  - intros. apply logit_derivative. lra.
  - exists p. split; [easy | field; lra].
Qed.

(** On [c, 1 - c] the slope of the logit is at most 1/(c(1 - c)). *)
Lemma logit_lipschitz c L x y : 0 < c -> 1 <= L * (c * (1 - c)) ->
  c <= x <= 1 - c -> c <= y <= 1 - c -> Rabs (logit y - logit x) <= L * Rabs (y - x).
Proof.
  intros C Slope. assert (Ordered : forall x y, c <= x -> x < y -> y <= 1 - c ->
    Rabs (logit y - logit x) <= L * Rabs (y - x)).
  { clear x y. intros x y X XY Y. destruct (logit_mean_value x y) as (p & P & E); try lra.
    assert (0 < c * (1 - c) <= p * (1 - p)) by nra. set (slope := p * (1 - p)) in *.
    set (least := c * (1 - c)) in *. assert (0 < L) by nra. assert (1 <= L * slope) by nra.
    assert (0 < logit y - logit x) by nra. rewrite !Rabs_pos_eq, <- E by lra. nra. }
  intros X Y. destruct (Rtotal_order x y) as [| [-> |]].
  - apply Ordered; lra.
  - rewrite !Rminus_diag_eq, Rabs_R0 by easy. lra.
  - rewrite Rabs_minus_sym, (Rabs_minus_sym y). apply Ordered; lra.
Qed.

Local Notation c := (sigmoid (- (1/2))).

Lemma edge_range : 0 < c < 1/2.
Proof.
  pose proof (sigmoid_range (- (1/2))). pose proof (sigmoid_opp (1/2)).
  pose proof (sigmoid_increasing (- (1/2)) (1/2)). lra.
Qed.

Lemma slope_at_edge : (2 + 2 * cosh (1/2)) * (c * (1 - c)) = 1.
Proof. unfold cosh. rewrite sigmoid_exp, exp_Ropp. pose proof (exp_pos (1/2)). field. lra. Qed.

Lemma clip_moves_closer alpha p :
  c <= alpha <= 1 - c -> c <= clip p <= 1 - c /\ Rabs (clip p - alpha) <= Rabs (p - alpha).
Proof.
  unfold clip, Rmin, Rmax.
  destruct (Rle_dec p c), Rle_dec; unfold Rabs; repeat destruct Rcase_abs; lra.
Qed.

Lemma constant_serves L : 2 + 2 * cosh (1/2) <= L -> clipped_logit_is_lipschitz L.
Proof.
  intros Large alpha p A. destruct (clip_moves_closer alpha p A) as [Inside Closer].
  pose proof edge_range. pose proof slope_at_edge. assert (0 < c * (1 - c)) by nra.
  set (least := c * (1 - c)) in *. apply Rle_trans with (L * Rabs (clip p - alpha)).
  - apply (logit_lipschitz c); fold least; try easy. nra.
  - apply Rmult_le_compat_l; [nra | easy].
Qed.

(** The chord from c to y has a slope above 1/(y(1 - c)), and y may be as near to c as we like. *)
Lemma constant_needed L : clipped_logit_is_lipschitz L -> 2 + 2 * cosh (1/2) <= L.
Proof.
  intros Lipschitz. pose proof edge_range as C.
  assert (Chord : forall y, c < y <= 1 - c -> 1 <= L * (1 - c) * y).
  { intros y Y. destruct (logit_mean_value c y) as (p & P & E); try lra.
    specialize (Lipschitz c y ltac:(lra)). unfold clip in Lipschitz.
    rewrite Rmax_left, Rmin_left, (Rabs_pos_eq (y - c)), Rabs_between, <- E in Lipschitz by lra.
    assert (0 < p * (1 - p) <= (1 - c) * y) by nra. set (slope := p * (1 - p)) in *.
    assert (0 < logit y - logit c) by nra.
    assert (1 <= L * slope) by nra. assert (0 < L) by nra. nra. }
  assert (K : 0 < L * (1 - c)) by (specialize (Chord (1 - c)); nra).
  assert (/ (L * (1 - c)) <= c) as Limit.
  { apply Rnot_lt_le. intros Gap. set (y := Rmin (1 - c) ((c + / (L * (1 - c))) / 2)).
    assert (c < y <= 1 - c /\ y < / (L * (1 - c))) as [Y Below]
      by (unfold y, Rmin; destruct Rle_dec; lra).
    apply Chord in Y. apply (Rmult_lt_compat_l _ _ _ K) in Below. rewrite Rinv_r in Below; lra. }
  apply (Rmult_le_compat_l _ _ _ (Rlt_le _ _ K)) in Limit. rewrite Rinv_r in Limit by lra.
  apply (Rmult_le_reg_r (c * (1 - c))); [nra | rewrite slope_at_edge; lra].
Qed.

Theorem sharp_constant_holds : sharp_constant.
Proof. split; [apply constant_needed | apply constant_serves]. Qed.

Example sharp_constant_instance : satisfiable sharp_constant.
Proof. now exists 5. Qed.

Theorem clipped_logit_holds : clipped_logit.
Proof.
  refine (constant_serves _ _). unfold cosh.
  assert (exp (1/2) * exp (1/2) <= 3).
  { rewrite <- exp_plus. replace (1/2 + 1/2) with 1 by lra. apply exp_le_3. }
  assert (exp (- (1/2)) < 1) by (rewrite <- exp_0 at 2; apply exp_increasing; lra). nra.
Qed.

(** How the lemma is used: an estimate of the weight σ(t) gives the score t. *)
Lemma score_from_weight t estimate error : Rabs t <= 1/2 ->
  Rabs (estimate - sigmoid t) <= error -> Rabs (logit (clip estimate) - t) <= 5 * error.
Proof.
  intros Small Near.
  pose proof (clipped_logit_holds _ estimate (sigmoid_between _ _ Small)) as Gain.
  rewrite logit_sigmoid in Gain. lra.
Qed.

Example clipped_logit_instance : satisfiable clipped_logit.
Proof. exists (1/2), 2. pose proof edge_range. repeat split; lra. Qed.
