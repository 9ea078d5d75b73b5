(** The nuclear norm is the largest inner product of M with an orthogonal matrix. So it is well
    defined, and each orthogonal matrix bounds it from below. *)

From AttentionClaims Require Export SingularValues.

(** The inner product of M with the matrix Σ p_j q_jᵀ, which is orthogonal if p and q are
    orthonormal. *)
Definition pairing d (M : matrix) (p q : nat -> vector) : R :=
  sum d (fun j => score d M (p j) (q j)).

Section Pairing.
  Context {d M s u v} (Svd : is_svd d M s u v).

  Lemma pairing_by_terms p q :
    pairing d M p q = sum d (fun l => s l * dot d (times d p (u l)) (times d q (v l))).
  Proof.
    unfold pairing. erewrite sum_ext by (intros; apply (svd_score Svd)). rewrite sum_swap.
    apply sum_ext. intros l _. unfold dot at 3. rewrite <- sum_scale.
    apply sum_ext. intros j _. unfold times. rewrite (dot_comm d (p j)), (dot_comm d (q j)). ring.
  Qed.

  Lemma pairing_at_most p q : orthonormal d d p -> orthonormal d d q -> pairing d M p q <= sum d s.
  Proof.
    intros P Q. destruct Svd as (U & V & _). rewrite pairing_by_terms. apply sum_le. intros l L.
    rewrite <- (Rmult_1_r (s l)) at 2. apply Rmult_le_compat_l; [now apply (svd_nonneg Svd) |].
    apply units_dot; unfold is_unit; rewrite parseval by easy; now apply (member_is_unit (n := d)).
  Qed.

  Lemma pairing_attained : pairing d M u v = sum d s.
  Proof.
    destruct Svd as (_ & V & _). apply sum_ext. intros l L.
    rewrite (svd_left Svd), (member_is_unit V) by easy. ring.
  Qed.
End Pairing.

Lemma nuclear_norm_exists d M : exists N, has_nuclear_norm d M N.
Proof. destruct (svd_exists d M) as (s & u & v & Svd & _). now exists (sum d s), s, u, v. Qed.

Lemma nuclear_norm_unique d M M' N N' :
  same_matrix d M M' -> has_nuclear_norm d M N -> has_nuclear_norm d M' N' -> N = N'.
Proof.
  intros Same (s & u & v & Svd & ->) (s' & u' & v' & Svd' & ->).
  assert (Alike : forall p q, pairing d M p q = pairing d M' p q).
  { intros p q. apply sum_ext. intros. now apply score_ext. }
  apply Rle_antisym.
  - rewrite <- (pairing_attained Svd), Alike. apply (pairing_at_most Svd'); apply Svd.
  - rewrite <- (pairing_attained Svd'), <- Alike. apply (pairing_at_most Svd); apply Svd'.
Qed.

Theorem nuclear_norm_well_defined_holds : nuclear_norm_well_defined.
Proof.
  intros d M. destruct (nuclear_norm_exists d M) as [N Norm]. exists N. split; [easy |].
  intros N'. now apply (nuclear_norm_unique d M M).
Qed.

Example nuclear_norm_well_defined_instance : satisfiable nuclear_norm_well_defined.
Proof. now exists 2%nat, example_W. Qed.
