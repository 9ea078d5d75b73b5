(** A matrix M attains its largest value xᵀMy over unit vectors, at a pair of singular vectors.

    The proof needs no compactness. Let λ be the supremum of ‖My‖²/‖y‖². If λI − MᵀM had an
    inverse, then its quadratic form would be at least a multiple of ‖y‖², and λ could be lowered.
    So λ is an eigenvalue of MᵀM. *)

From AttentionClaims Require Export Orthonormal.
From AttentionClaims Require Import LowerBound.

(** * Linear equations *)

Lemma wide_matrix_has_kernel m n (A : matrix) :
  (m < n)%nat -> exists x, nonzero n x /\ orthogonal_to n m A x.
Proof.
  intros Wide. destruct (underdetermined n (map A (seq 0 m))) as (x & Nonzero & Solves).
  - now rewrite length_map, length_seq.
  - exists x. split; [easy |]. intros l L. apply Solves, in_map, in_seq. lia.
Qed.

Definition singular d (B : matrix) := exists y, nonzero d y /\ orthogonal_to d d B y.

(** By = t·z is d equations in d + 1 unknowns, and a solution with t = 0 makes B singular. *)
Lemma regular_is_onto d B z : ~ singular d B -> exists y, same_vector d (times d B y) z.
Proof.
  intros Regular.
  destruct (wide_matrix_has_kernel d (S d) (fun l => update (B l) d (- z l)))
    as (y & (i & I & Entry) & Solves); [lia |].
  assert (Equation : forall l, (l < d)%nat -> dot d (B l) y = y d * z l).
  { intros l L%Solves. rewrite dot_comm, dot_update, dot_comm in L. lra. }
  destruct (Req_dec (y d) 0) as [Zero | Nonzero].
  - elim Regular. exists y. split.
    + exists i. assert (i <> d) by congruence. split; [lia | easy].
    + intros l L. rewrite Equation, Zero by easy. ring.
  - exists (scale (/ y d) y). intros l L. unfold times.
    rewrite dot_scale_r, Equation by easy. now field.
Qed.

(** * A regular, positive semidefinite form is at least a multiple of ‖x‖² *)

Section Form.
  Variables (d : nat) (B : matrix).
  Hypotheses (Symmetric : forall x y, score d B x y = score d B y x)
    (Semidefinite : forall x, 0 <= score d B x x) (Regular : ~ singular d B).

  (** If By = e_i, then x_i = xᵀBy. Expand the form at x − t·y, with t = x_i/(yᵀBy + 1). *)
  Lemma form_bounds_entry i :
    (i < d)%nat -> exists C, 0 < C /\ forall x, x i * x i <= C * score d B x x.
  Proof.
    intros I. destruct (regular_is_onto d B (e i) Regular) as [y Y].
    pose proof (Semidefinite y) as At_y. exists (score d B y y + 1). split; [lra |]. intros x.
    assert (Entry : score d B x y = x i) by (rewrite <- (dot_e_r d i x I); now apply dot_ext).
    set (t := x i / (score d B y y + 1)).
    assert (T : x i = t * (score d B y y + 1)) by (unfold t; field; lra).
    pose proof (Semidefinite (add x (scale (- t) y))) as Square.
    rewrite score_add_l, !score_add_r, !score_scale_l, !score_scale_r in Square.
    rewrite (Symmetric y x), Entry, T in Square.
    assert (t * x i <= score d B x x) by (rewrite T; nra).
    rewrite T at 1. nra.
  Qed.

  Lemma form_bounds_norm n :
    (n <= d)%nat -> exists C, 0 < C /\ forall x, dot n x x <= C * score d B x x.
  Proof.
    induction n as [| n IH]; intros Within.
    - exists 1. split; [lra |]. intros x. rewrite Rmult_1_l. apply Semidefinite.
    - destruct IH as (C & ? & Earlier); [lia |].
      destruct (form_bounds_entry n Within) as (C' & ? & Last).
      exists (C + C'). split; [lra |]. intros x.
      rewrite Rmult_plus_distr_r. now apply Rplus_le_compat; [apply Earlier |].
  Qed.
End Form.

(** * The largest eigenvalue of MᵀM *)

Section Largest.
  Variables (d : nat) (M : matrix).

  (** ‖My‖², and its ratios to ‖y‖². *)
  Let stretch y := dot d (times d M y) (times d M y).
  Let is_ratio t := exists y, nonzero d y /\ stretch y = t * dot d y y.

  Lemma has_ratio y : nonzero d y -> exists t, is_ratio t /\ stretch y = t * dot d y y.
  Proof.
    intros Y. pose proof (dot_self_pos d y Y). exists (stretch y / dot d y y).
    split; [exists y; split; [easy |] |]; field; lra.
  Qed.

  Lemma ratios_bounded : bound is_ratio.
  Proof.
    exists (sum d (fun i => dot d (M i) (M i))). intros t (y & Y%dot_self_pos & Ratio).
    apply (Rmult_le_reg_l (dot d y y)); [easy |]. rewrite Rmult_comm, <- Ratio, <- sum_scale.
    apply sum_le. intros i _. unfold times. rewrite <- !norm_square.
    pose proof (cauchy_schwarz d (M i) y) as Bound. apply Rabs_between in Bound. nra.
  Qed.

  (** The matrix λI − MᵀM. *)
  Let slack lambda : matrix := fun i => sub (scale lambda (e i)) (combination d (transpose M i) M).

  Lemma score_slack lambda x y :
    score d (slack lambda) x y = lambda * dot d x y - dot d (times d M x) (times d M y).
  Proof.
    rewrite <- dot_combination, <- dot_scale_r, <- dot_sub_r. apply dot_ext; [easy |]. intros i I.
    unfold slack. rewrite dot_sub_l, dot_scale_l, dot_e_l by easy.
    now rewrite dot_comm, dot_combination, dot_comm.
  Qed.

  Lemma largest_eigenvalue : (0 < d)%nat -> exists lambda v, is_unit d v /\
    (forall y, dot d (times d M y) (times d M y) <= lambda * dot d y y) /\
    (forall y, dot d (times d M y) (times d M v) = lambda * dot d y v).
  Proof.
    intros D. destruct (completeness is_ratio ratios_bounded) as (lambda & Upper & Least).
    { destruct (has_ratio (fun _ => 1)) as (t & ? & _); [| now exists t].
      exists O. split; [easy | lra]. }
    assert (Bound : forall y, stretch y <= lambda * dot d y y).
    { intros y. destruct (nonzero_or_zero d y) as [(t & T%Upper & ->)%has_ratio | Zero].
      - apply Rmult_le_compat_r; [apply dot_self_nonneg | easy].
      - unfold stretch. rewrite !dot_zero_r; [lra | easy |]. intros i _. now apply dot_zero_r. }
    assert (Singular : singular d (slack lambda)).
    { apply NNPP. intros Regular.
      destruct (form_bounds_norm d (slack lambda)) with (n := d) as (C & Positive & Coercive);
        [| | easy | easy |].
      - (* The form is symmetric, *)
        intros x y. now rewrite !score_slack, (dot_comm d x), (dot_comm d (times d M x)).
      - (* and semidefinite. *)
        intros y. rewrite score_slack. specialize (Bound y). unfold stretch in Bound. lra.
      - (* So it is at least ‖y‖²/C, and λ − 1/C bounds the ratios too. *)
        enough (lambda <= lambda - / C) by (apply Rinv_0_lt_compat in Positive; lra).
        apply Least. intros t (y & Y%dot_self_pos & Ratio). specialize (Coercive y).
        rewrite score_slack in Coercive. fold (stretch y) in Coercive. rewrite Ratio in Coercive.
        enough (1 / C <= lambda - t) by lra. apply div_le; [easy | nra]. }
    destruct Singular as (v & [c Unit]%unit_multiple & Kernel). exists lambda, (scale c v).
    split; [easy | split; [easy |]]. intros y. symmetry. apply Rminus_diag_uniq.
    rewrite <- score_slack, score_scale_r. unfold score. rewrite (dot_zero_r d y _ Kernel). ring.
  Qed.
End Largest.

(** * The largest singular value *)

(** Mv = s·u and Mᵀu = s·v, for unit vectors u and v, and no others give xᵀMy more than s. *)
Record is_top_pair d (M : matrix) (s : R) (u v : vector) : Prop := {
  top_left_unit : is_unit d u;
  top_right_unit : is_unit d v;
  top_left : forall y, score d M u y = s * dot d v y;
  top_right : forall x, score d M x v = s * dot d u x;
  top_largest : forall x y, is_unit d x -> is_unit d y -> score d M x y <= s
}.

(** Take s = √λ and u = Mv/s. *)
Lemma top_pair_exists d M : (0 < d)%nat ->
  (forall x y, score d M x y = 0) \/ exists s u v, 0 < s /\ is_top_pair d M s u v.
Proof.
  intros D. destruct (largest_eigenvalue d M D) as (lambda & v & V & Bound & Eigen).
  set (s := norm d (times d M v)).
  assert (Square : lambda = s * s) by (unfold s; rewrite norm_square, Eigen, V; ring).
  assert (Nonneg : 0 <= s) by apply norm_nonneg.
  assert (Stretch : forall y, norm d (times d M y) <= s * norm d y).
  { intros y. pose proof (norm_nonneg d y). apply sqrt_at_most; [nra |].
    rewrite <- Rmult_assoc, (Rmult_comm _ s), <- Rmult_assoc, <- Square, Rmult_assoc, norm_square.
    apply Bound. }
  destruct Nonneg as [Positive | Zero]; [right | left].
  - exists s, (scale (/ s) (times d M v)), v. split; [easy | split].
    + unfold is_unit. rewrite dot_scale_l, dot_scale_r, Eigen, V, Square. field. lra.
    + exact V.
    + intros y. change (score d M ?x y) with (dot d x (times d M y)).
      rewrite dot_scale_l, dot_comm, Eigen, Square, dot_comm. field. lra.
    + intros x. change (score d M x v) with (dot d x (times d M v)).
      rewrite dot_scale_l, dot_comm. field. lra.
    + intros x y X Y. specialize (Stretch y). unfold norm at 2 in Stretch.
      apply (Rle_trans _ _ _ (Rle_abs _)), (Rle_trans _ _ _ (cauchy_schwarz d x (times d M y))).
      unfold norm at 1. rewrite X, Y, sqrt_1 in *. lra.
  - intros x y. apply dot_zero_r, (norm_zero_iff d (times d M y)).
    pose proof (norm_nonneg d (times d M y)). specialize (Stretch y). nra.
Qed.
