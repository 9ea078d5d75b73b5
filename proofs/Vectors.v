(** Finite sums, inner products and norms. *)

From Coq Require Export Lra Lia Psatz FunctionalExtensionality Classical Compare_dec.
From AttentionClaims Require Export Instances.

(** * Lengths of lists. Coq 8.20 gave these lemmas the names below, and deprecates the older
    [map_length] and its kind. Proving them here lets every version use the same names. *)

Lemma length_app {A} (l l' : list A) : length (l ++ l') = (length l + length l')%nat.
Proof. induction l; simpl; congruence. Qed.

Lemma length_map {A B} (f : A -> B) l : length (map f l) = length l.
Proof. induction l; simpl; congruence. Qed.

Lemma length_seq n start : length (seq start n) = n.
Proof. revert start. induction n; simpl; congruence. Qed.

Lemma length_prod {A B} (l : list A) (l' : list B) :
  length (list_prod l l') = (length l * length l')%nat.
Proof. induction l; simpl; [| rewrite length_app, length_map]; congruence. Qed.

(** * Sums over indices *)

Lemma sum_ext n f g : (forall i, (i < n)%nat -> f i = g i) -> sum n f = sum n g.
Proof. induction n; simpl; intros E; [reflexivity | rewrite IHn, E; auto]. Qed.

Lemma sum_le n f g : (forall i, (i < n)%nat -> f i <= g i) -> sum n f <= sum n g.
Proof. induction n; simpl; intros E; [lra | apply Rplus_le_compat; auto]. Qed.

Lemma sum_const n c : sum n (fun _ => c) = INR n * c.
Proof. induction n; [simpl; ring | rewrite S_INR; simpl; rewrite IHn; ring]. Qed.

Lemma sum_zero n f : (forall i, (i < n)%nat -> f i = 0) -> sum n f = 0.
Proof. intros E. rewrite (sum_ext _ _ _ E), sum_const. ring. Qed.

Lemma sum_add n f g : sum n (fun i => f i + g i) = sum n f + sum n g.
Proof. induction n; simpl; lra. Qed.

Lemma sum_scale n c f : sum n (fun i => c * f i) = c * sum n f.
Proof. induction n; simpl; lra. Qed.

Lemma sum_swap n m (f : nat -> nat -> R) :
  sum n (fun i => sum m (f i)) = sum m (fun j => sum n (fun i => f i j)).
Proof. induction n; simpl; [now rewrite sum_zero | now rewrite sum_add, IHn]. Qed.

Lemma sum_nonneg n f : (forall i, 0 <= f i) -> 0 <= sum n f.
Proof. intros P. induction n; simpl; [| specialize (P n)]; lra. Qed.

Lemma term_le_sum n f i : (forall k, 0 <= f k) -> (i < n)%nat -> f i <= sum n f.
Proof.
  intros P. induction 1; simpl; [pose proof (sum_nonneg i f P) | specialize (P m)]; lra.
Qed.

Lemma sum_single n f i :
  (i < n)%nat -> (forall k, (k < n)%nat -> k <> i -> f k = 0) -> sum n f = f i.
Proof.
  induction 1; simpl; intros Z.
  - rewrite sum_zero; [ring | intros; apply Z; lia].
  - rewrite IHle, (Z m) by (auto; lia). ring.
Qed.

(** * Sums over lists *)

Section Totals.
  Context {A : Type}.
  Implicit Types (l : list A) (f g : A -> R).

  Lemma total_ext l f g : (forall a, In a l -> f a = g a) -> total l f = total l g.
  Proof. induction l; simpl; intros E; [reflexivity | rewrite IHl, E; auto]. Qed.

  Lemma total_le l f g : (forall a, In a l -> f a <= g a) -> total l f <= total l g.
  Proof. induction l; simpl; intros E; [lra | apply Rplus_le_compat; auto]. Qed.

  Lemma total_zero l f : (forall a, In a l -> f a = 0) -> total l f = 0.
  Proof. induction l; simpl; intros E; [reflexivity | rewrite IHl, E; auto; ring]. Qed.

  Lemma total_add l f g : total l (fun a => f a + g a) = total l f + total l g.
  Proof. induction l; simpl; lra. Qed.

  Lemma total_scale l c f : total l (fun a => c * f a) = c * total l f.
  Proof. induction l; simpl; lra. Qed.

  Lemma total_app l l' f : total (l ++ l') f = total l f + total l' f.
  Proof. induction l; simpl; lra. Qed.

  Lemma total_map {B} (t : B -> A) (l : list B) f : total (map t l) f = total l (fun b => f (t b)).
  Proof. induction l; simpl; congruence. Qed.

  Lemma total_repeat a m f : total (repeat a m) f = INR m * f a.
  Proof. induction m; [simpl; ring | rewrite S_INR; simpl; rewrite IHm; ring]. Qed.

  Lemma total_pos l f : l <> [] -> (forall a, 0 < f a) -> 0 < total l f.
  Proof.
    intros N P. induction l as [| a [| b l] IH]; [easy | simpl; specialize (P a); lra |].
    apply Rplus_lt_0_compat; [apply P | now apply IH].
  Qed.
End Totals.

Lemma total_seq n f : total (seq 0 n) f = sum n f.
Proof. induction n; [easy |]. rewrite seq_S, total_app, IHn. simpl. ring. Qed.

(** * Inner products and scores *)

Lemma dot_ext d x x' y y' : same_vector d x x' -> same_vector d y y' -> dot d x y = dot d x' y'.
Proof. intros X Y. apply sum_ext. intros. now rewrite X, Y. Qed.

Lemma dot_comm d x y : dot d x y = dot d y x.
Proof. apply sum_ext. intros. ring. Qed.

Lemma dot_add_l d x y z : dot d (add x y) z = dot d x z + dot d y z.
Proof. unfold dot, add. induction d; simpl; lra. Qed.

Lemma dot_sub_l d x y z : dot d (sub x y) z = dot d x z - dot d y z.
Proof. unfold dot, sub. induction d; simpl; lra. Qed.

Lemma dot_scale_l d c x z : dot d (scale c x) z = c * dot d x z.
Proof. unfold dot, scale. induction d; simpl; lra. Qed.

Lemma dot_add_r d x y z : dot d z (add x y) = dot d z x + dot d z y.
Proof. rewrite !(dot_comm d z). apply dot_add_l. Qed.

Lemma dot_sub_r d x y z : dot d z (sub x y) = dot d z x - dot d z y.
Proof. rewrite !(dot_comm d z). apply dot_sub_l. Qed.

Lemma dot_scale_r d c x z : dot d z (scale c x) = c * dot d z x.
Proof. rewrite !(dot_comm d z). apply dot_scale_l. Qed.

Lemma dot_zero_r d x y : same_vector d y zero -> dot d x y = 0.
Proof. intros Z. apply sum_zero. intros. rewrite Z by assumption. apply Rmult_0_r. Qed.

Lemma dot_e_l d i x : (i < d)%nat -> dot d (e i) x = x i.
Proof.
  intros I. unfold dot, e. rewrite (sum_single _ _ i I), Nat.eqb_refl; [ring |].
  intros k _ K. destruct (Nat.eqb_spec k i); [easy | ring].
Qed.

Lemma dot_e_r d i x : (i < d)%nat -> dot d x (e i) = x i.
Proof. rewrite dot_comm. apply dot_e_l. Qed.

Definition transpose (W : matrix) : matrix := fun i j => W j i.

(** xᵀ(Ay) = (Aᵀx)ᵀy, for A of any shape. *)
Lemma dot_adjoint n m (A : matrix) x y :
  dot n x (fun i => dot m (A i) y) = dot m (fun k => dot n x (fun i => A i k)) y.
Proof.
  unfold dot. erewrite sum_ext by (intros; symmetry; apply sum_scale). rewrite sum_swap.
  apply sum_ext. intros. rewrite Rmult_comm, <- sum_scale. apply sum_ext. intros. ring.
Qed.

Lemma score_transpose d W x y : score d W x y = score d (transpose W) y x.
Proof.
  unfold score. rewrite dot_adjoint, dot_comm. apply dot_ext; [easy |]. intros i _. apply dot_comm.
Qed.

Lemma score_ext d W W' x y : same_matrix d W W' -> score d W x y = score d W' x y.
Proof. intros E. apply dot_ext; [easy |]. intros i I. apply dot_ext; [now apply E | easy]. Qed.

Lemma score_add_l d W x y q : score d W (add x y) q = score d W x q + score d W y q.
Proof. apply dot_add_l. Qed.

Lemma score_scale_l d W c x q : score d W (scale c x) q = c * score d W x q.
Proof. apply dot_scale_l. Qed.

Lemma score_add_r d W x y u : score d W u (add x y) = score d W u x + score d W u y.
Proof. rewrite !(score_transpose d W). apply score_add_l. Qed.

Lemma score_scale_r d W c x u : score d W u (scale c x) = c * score d W u x.
Proof. rewrite !(score_transpose d W). apply score_scale_l. Qed.

Lemma score_e d W i j : (i < d)%nat -> (j < d)%nat -> score d W (e i) (e j) = W i j.
Proof. intros. unfold score. now rewrite dot_e_l, dot_e_r. Qed.

#[export] Hint Rewrite dot_add_l dot_sub_l dot_scale_l dot_add_r dot_sub_r dot_scale_r
  score_add_l score_scale_l score_add_r score_scale_r : linear.
#[export] Hint Rewrite dot_e_l dot_e_r score_e using assumption : linear.

Lemma nonzero_or_zero d x : nonzero d x \/ same_vector d x zero.
Proof.
  destruct (classic (nonzero d x)) as [| N]; [now left | right].
  intros i I. apply NNPP. intros Z. apply N. now exists i.
Qed.

(** * Bases *)

Lemma standard_basis d : is_basis d e.
Proof. intros x Zero i I. now rewrite <- Zero, dot_e_l. Qed.

Lemma basis_determines d u x y : is_basis d u ->
  (forall i, (i < d)%nat -> dot d (u i) x = dot d (u i) y) -> same_vector d x y.
Proof.
  intros Basis Same k K. apply Rminus_diag_uniq, (Basis (sub x y)); [| easy].
  intros i I. rewrite dot_sub_r. now apply Rminus_diag_eq, Same.
Qed.

Lemma bases_determine d u q W W' : is_basis d u -> is_basis d q ->
  (forall i j, (i < d)%nat -> (j < d)%nat -> score d W (u i) (q j) = score d W' (u i) (q j)) ->
  same_matrix d W W'.
Proof.
  intros U Q Same k K. apply (basis_determines d q _ _ Q). intros j J. rewrite !(dot_comm d (q j)).
  apply (basis_determines d u (fun k => dot d (W k) (q j)) (fun k => dot d (W' k) (q j)) U);
    [| easy].
  intros i I. now apply Same.
Qed.
