(** A case of Mirsky's inequality. If W has rank at most r, and E has the singular values s, then
    ‖W + E‖_* ≥ ‖W‖_* + Σ_(l ≥ r) s_l − Σ_(l < r) s_l, where ‖·‖_* is the nuclear norm.

    Start from the orthogonal matrix that attains the nuclear norm of E. After r reflections it
    attains that of W, and its inner product with E has fallen by at most 2·Σ_(l < r) s_l. *)

From AttentionClaims Require Export NuclearNorm Descending.
From AttentionClaims Require Import MarginFree.

(** * Turning an orthogonal matrix, by one reflection for each pair of vectors *)

(** The trace of the matrix that takes the basis q to the basis q'. *)
Definition agreement d (q q' : nat -> vector) : R := sum d (fun j => dot d (q j) (q' j)).

Lemma reflect_exchanges d x y z : dot d x x = dot d y y ->
  dot d y (reflect d (sub x y) z) = dot d x z.
Proof.
  intros Equal. unfold reflect. set (h := sub x y).
  assert (Half : dot d h h = -2 * dot d y h).
  { unfold h. rewrite dot_sub_l, !dot_sub_r, (dot_comm d x y). lra. }
  assert (Gap : dot d x z = dot d y z + dot d h z) by (unfold h; rewrite dot_sub_l; ring).
  rewrite dot_sub_r, dot_scale_r, Gap.
  destruct (nonzero_or_zero d h) as [Positive%dot_self_pos | Zero].
  - rewrite Half in *. field. lra.
  - rewrite (dot_comm d h z), (dot_zero_r d z h Zero). ring.
Qed.

(** A reflection in the plane normal to h lowers that trace by 2 at most. *)
Lemma reflection_costs_two d h q q' : orthonormal d d q -> orthonormal d d q' ->
  agreement d q q' - 2 <= agreement d q (fun j => reflect d h (q' j)).
Proof.
  intros Q Q'. set (overlap := dot d (times d q h) (times d q' h)).
  assert (Change : agreement d q (fun j => reflect d h (q' j)) =
                   agreement d q q' + - (2 / dot d h h) * overlap).
  { unfold agreement, overlap. unfold dot at 4. rewrite <- sum_scale, <- sum_add.
    apply sum_ext. intros j _. unfold reflect, times.
    rewrite dot_sub_r, dot_scale_r, (dot_comm d h (q' j)). ring. }
  assert (Small : overlap <= dot d h h).
  { pose proof (twice_dot_le d (times d q h) (times d q' h)) as Twice.
    rewrite (parseval Q), (parseval Q') in Twice by easy. unfold overlap. lra. }
  enough (2 * overlap / dot d h h <= 2) by lra.
  destruct (dot_self_nonneg d h) as [Positive | <-].
  - apply div_le; lra.
  - unfold Rdiv. rewrite Rinv_0. lra.
Qed.

(** The matrix Σ p_j q_jᵀ can be made to take v_l to u_l for all l < r, at a cost of 2r. *)
Lemma align d r u v p q :
  orthonormal d d u -> orthonormal d d v -> orthonormal d d p -> orthonormal d d q ->
  (r <= d)%nat -> exists q', orthonormal d d q' /\ INR d - 2 * INR r <= agreement d q q' /\
    forall l, (l < r)%nat -> same_vector d (times d q' (v l)) (times d p (u l)).
Proof.
  intros U V P Q. induction r as [| r IH]; intros Room.
  { exists q. split; [easy | split; [| easy]]. unfold agreement.
    rewrite (sum_ext d _ (fun _ => 1) (member_is_unit Q)), sum_const. simpl. lra. }
  destruct IH as (q' & Q' & Cost & Aligned); [lia |].
  (* At present the matrix takes w to u_r. Reflect w to v_r. *)
  set (w := combination d (times d p (u r)) q').
  pose proof (coordinates_of_combination Q' (times d p (u r))) as W. fold w in W.
  assert (Angles : forall x y, same_vector d (times d q' x) (times d p y) ->
                               dot d x w = dot d y (u r)).
  { intros x y Same. rewrite <- (parseval Q'), <- (parseval P y) by easy. now apply dot_ext. }
  exists (fun j => reflect d (sub w (v r)) (q' j)). split; [| split].
  - intros i j I J. rewrite reflect_dot. now apply Q'.
  - pose proof (reflection_costs_two d (sub w (v r)) q q' Q Q'). rewrite S_INR. lra.
  - intros l L j J. unfold times at 1. rewrite dot_comm.
    destruct (Nat.eq_dec l r) as [-> | Earlier].
    + (* w is a unit vector, as v_r is, so the reflection exchanges them. *)
      rewrite reflect_exchanges, dot_comm; [now apply W |]. now rewrite (Angles w _ W), U, V.
    + (* An earlier v_l is orthogonal to both, and stays where it is. *)
      assert (Fixed : dot d (v l) (sub w (v r)) = 0).
      { rewrite dot_sub_r, (Angles _ (u l)), U, V by (try apply Aligned; lia). ring. }
      unfold reflect. rewrite dot_sub_r, dot_scale_r, Fixed, Rmult_0_r, Rminus_0_r, dot_comm.
      apply Aligned; lia.
Qed.

(** * The inequality, for E = M − W *)

Lemma mirsky d r W M N_W N_M s p q :
  rank_at_most d r W -> has_nuclear_norm d W N_W -> has_nuclear_norm d M N_M ->
  is_svd d (difference M W) s p q -> descending s -> N_W + sum d s - 2 * sum r s <= N_M.
Proof.
  intros Rank (w & u & v & Svd_W & ->) (? & ? & ? & Svd_M & ->) Svd Descending.
  pose proof Svd_W as (U & V & _). pose proof Svd as (P & Q & _).
  destruct (align d (min r d) u v p q U V P Q) as (q' & Q' & Cost & Aligned); [lia |].
  assert (With_W : pairing d W p q' = sum d w).
  { rewrite (pairing_by_terms Svd_W). apply sum_ext. intros l L.
    destruct (Nat.le_gt_cases r l); [rewrite (svd_of_low_rank Svd_W r l) by easy; ring |].
    rewrite (dot_ext d _ (times d p (u l)) _ (times d p (u l))); [| easy | apply Aligned; lia].
    rewrite (parseval P), (member_is_unit U) by easy. ring. }
  (* The share of s_l that the reflections lose. *)
  set (loss l := 1 + -1 * dot d (q l) (q' l)).
  assert (With_M : pairing d M p q' + sum d (fun l => s l * loss l) = pairing d W p q' + sum d s).
  { unfold pairing. rewrite <- !sum_add. apply sum_ext. intros l L.
    pose proof (svd_left Svd l (q' l) L) as Term. rewrite score_difference in Term.
    unfold loss. lra. }
  assert (Loss : sum d (fun l => s l * loss l) <= 2 * sum (min r d) s).
  { apply weights_gain_most_first; [easy | lia | |]; unfold loss.
    - intros l L. pose proof (units_dot d _ _ (member_is_unit Q l L) (member_is_unit Q' l L)). lra.
    - rewrite sum_add, sum_scale, sum_const. unfold agreement in Cost. lra. }
  pose proof (pairing_at_most Svd_M p q' P Q').
  pose proof (sum_longer (min r d) r s (descending_nonneg s Descending) (Nat.le_min_l r d)). lra.
Qed.
