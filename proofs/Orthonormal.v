(** Orthonormal families. Fewer than d vectors leave room for one more, and d are a basis. *)

From AttentionClaims Require Export Norms.

(** * Unit vectors *)

Definition is_unit d (x : vector) := dot d x x = 1.

Lemma dot_self_pos d x : nonzero d x -> 0 < dot d x x.
Proof.
  intros (i & I & Entry). apply Rlt_le_trans with (x i * x i); [nra |].
  apply (term_le_sum d (fun k => x k * x k)); [intros; nra | easy].
Qed.

Lemma unit_multiple d x : nonzero d x -> exists c, is_unit d (scale c x).
Proof.
  intros Positive%dot_self_pos. exists (/ norm d x). unfold is_unit.
  autorewrite with linear. rewrite <- norm_square in *. field. nra.
Qed.

Lemma twice_dot_le d x y : 2 * dot d x y <= dot d x x + dot d y y.
Proof.
  pose proof (dot_self_nonneg d (sub x y)) as Square.
  rewrite dot_sub_l, !dot_sub_r, (dot_comm d y x) in Square. lra.
Qed.

Lemma units_dot d x y : is_unit d x -> is_unit d y -> -1 <= dot d x y <= 1.
Proof.
  intros X Y. pose proof (cauchy_schwarz d x y) as Bound.
  unfold norm in Bound. rewrite X, Y, sqrt_1 in Bound. apply Rabs_between in Bound. lra.
Qed.

(** * Coordinates and combinations *)

(** The product Ax. If the rows of A are orthonormal, it lists the coordinates of x along them. *)
Definition times d (A : matrix) (x : vector) : vector := fun l => dot d (A l) x.
Definition combination n (c : vector) (u : nat -> vector) : vector :=
  fun i => dot n (fun l => u l i) c.
Definition orthogonal_to d n (u : nat -> vector) (x : vector) :=
  forall l, (l < n)%nat -> dot d (u l) x = 0.

Lemma dot_combination d n c u x : dot d x (combination n c u) = dot n (times d u x) c.
Proof.
  unfold combination. rewrite (dot_adjoint d n (fun i l => u l i)).
  apply dot_ext; [| easy]. intros l _. apply dot_comm.
Qed.

Section Family.
  Context {d n : nat} {u : nat -> vector} (U : orthonormal d n u).

  Lemma member_is_unit l : (l < n)%nat -> is_unit d (u l).
  Proof. intros L. unfold is_unit. now rewrite U, Nat.eqb_refl. Qed.

  Lemma coordinates_of_member l : (l < n)%nat -> same_vector n (times d u (u l)) (e l).
  Proof. intros L i I. unfold times. now rewrite dot_comm, U. Qed.

  Lemma coordinates_of_combination c : same_vector n (times d u (combination n c u)) c.
  Proof.
    intros l L. unfold times at 1. rewrite dot_combination, <- (dot_e_l n l c L).
    apply dot_ext; [now apply coordinates_of_member | easy].
  Qed.

  (** What is left of x outside the span of the family. *)
  Let residual x := sub x (combination n (times d u x) u).

  Lemma residual_orthogonal x : orthogonal_to d n u (residual x).
  Proof.
    intros l L. unfold residual. rewrite dot_sub_r.
    apply Rminus_diag_eq. symmetry. apply (coordinates_of_combination (times d u x) l L).
  Qed.

  Lemma dot_residual x y :
    dot d (residual x) (residual y) = dot d x y - dot n (times d u x) (times d u y).
  Proof.
    unfold residual at 2. rewrite dot_sub_r, dot_combination.
    rewrite (dot_comm n), (dot_zero_r n) by apply residual_orthogonal.
    unfold residual. rewrite dot_sub_l, (dot_comm d (combination _ _ _)), dot_combination.
    rewrite (dot_comm n). ring.
  Qed.

  (** The trace of the projection on the complement counts its dimensions. *)
  Lemma residual_trace : sum d (fun i => dot d (residual (e i)) (residual (e i))) = INR d - INR n.
  Proof.
    rewrite (sum_ext d _ (fun i => 1 + -1 * sum n (fun l => u l i * u l i))).
    - rewrite sum_add, sum_scale, sum_swap, (sum_ext n _ (fun _ => 1)) by exact member_is_unit.
      rewrite !sum_const. ring.
    - intros i I. rewrite dot_residual, <- norm_square, norm_e by easy.
      rewrite (sum_ext n _ (fun l => times d u (e i) l * times d u (e i) l)); [unfold dot; ring |].
      intros l _. unfold times. now rewrite dot_e_r.
  Qed.

  Lemma room_for_one_more : (n < d)%nat -> exists x, is_unit d x /\ orthogonal_to d n u x.
  Proof.
    intros Few%lt_INR.
    destruct (classic (exists i, nonzero d (residual (e i)))) as [[i Left] | None].
    - destruct (unit_multiple _ _ Left) as [c Unit]. exists (scale c (residual (e i))).
      split; [easy |]. intros l L. rewrite dot_scale_r, residual_orthogonal by easy. ring.
    - exfalso. pose proof residual_trace as Trace. rewrite sum_zero in Trace; [lra |]. intros i _.
      destruct (nonzero_or_zero d (residual (e i))); [elim None; eauto | now apply dot_zero_r].
  Qed.

  (** Parseval's identity. With d vectors the trace is 0, so no e_i has a residual, and then no
      vector has one. *)
  Lemma parseval x y : n = d -> dot n (times d u x) (times d u y) = dot d x y.
  Proof.
    intros Full. assert (Spans_e : forall i, (i < d)%nat -> same_vector d (residual (e i)) zero).
    { intros i I. apply norm_zero_iff, Rle_antisym; [| apply norm_nonneg].
      apply sqrt_at_most; [lra |]. replace (0 * 0) with (INR d - INR n) by (rewrite Full; ring).
      rewrite <- residual_trace.
      apply (term_le_sum d (fun i => dot d (residual (e i)) (residual (e i))));
        auto using dot_self_nonneg. }
    assert (Spans : same_vector d (residual y) zero).
    { intros i I. rewrite <- (dot_e_l d i (residual y) I). unfold residual.
      rewrite dot_sub_r, dot_combination, <- dot_residual, dot_comm.
      now apply dot_zero_r, Spans_e. }
    pose proof (dot_residual x y) as Gap. rewrite (dot_zero_r d _ _ Spans) in Gap. lra.
  Qed.
End Family.

(** * Adding a vector *)

Definition with_entry {A} (u : nat -> A) (n : nat) (x : A) : nat -> A :=
  fun l => if l =? n then x else u l.

Lemma new_entry {A} (u : nat -> A) n x : with_entry u n x n = x.
Proof. unfold with_entry. now rewrite Nat.eqb_refl. Qed.

Lemma old_entry {A} (u : nat -> A) n x l : l <> n -> with_entry u n x l = u l.
Proof. unfold with_entry. now intros ->%Nat.eqb_neq. Qed.

Lemma orthonormal_with_entry d n u x : orthonormal d n u -> is_unit d x -> orthogonal_to d n u x ->
  orthonormal d (S n) (with_entry u n x).
Proof.
  intros U Unit Orthogonal i j I J. unfold with_entry.
  destruct (Nat.eqb_spec i n) as [-> | Old_i], (Nat.eqb_spec j n) as [-> | Old_j].
  - exact Unit.
  - rewrite dot_comm. apply Orthogonal. lia.
  - destruct (Nat.eqb_spec n i); [lia |]. apply Orthogonal. lia.
  - apply U; lia.
Qed.
