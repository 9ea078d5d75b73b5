(** Almost every vector misses a given hyperplane. So almost all probes meet v, and are bases. *)

From AttentionClaims Require Export AlmostAll.

(** * Hyperplanes *)

Lemma sum_first n f : sum (S n) f = f O + sum n (fun i => f (S i)).
Proof. induction n; simpl in *; lra. Qed.

(** The last coordinate at which w is not 0 has only one value to avoid. *)
Lemma misses_hyperplane d : forall w c, nonzero d w ->
  almost_every_vector d (fun x => dot d x w <> c).
Proof.
  induction d as [| d IH]; intros w c (i & I & Nonzero); [lia |].
  set (later k := w (S k)).
  assert (Split : forall t x, dot (S d) (prepend t x) w = t * w O + dot d x later)
    by (intros; apply sum_first).
  change (all_but_finitely_many
    (fun t => almost_every_vector d (fun x => dot (S d) (prepend t x) w <> c))).
  destruct (nonzero_or_zero d later) as [Later | Zero].
  - apply surely. intros t. apply (almost_weaken (IH later (c - t * w O) Later)).
    intros x Misses. rewrite Split. lra.
  - destruct i as [| i]; [| elim Nonzero; apply Zero; lia].
    exists [c / w O]. intros t Other. apply surely. intros x.
    rewrite Split, dot_zero_r by easy. intros <-. apply Other. left. now field.
Qed.

Lemma vector_meets d m i w : (i < m)%nat -> nonzero d w ->
  almost_all_vectors d m (fun a => dot d (a i) w <> 0).
Proof.
  intros I Nonzero. exact (one_of_the_vectors d _ m (misses_hyperplane d w 0 Nonzero) i I).
Qed.

Lemma two_vectors_meet d m i w w' : (0 < i < m)%nat -> nonzero d w \/ nonzero d w' ->
  almost_all_vectors d m (fun a => dot d (a O) w + dot d (a i) w' <> 0).
Proof.
  intros I Either. destruct (nonzero_or_zero d w') as [Second | Zero].
  - destruct m as [| m], i as [| i]; try lia. apply vectors_step, surely. intros first. simpl.
    apply (one_of_the_vectors d (fun x => dot d first w + dot d x w' <> 0)); [| lia].
    apply (almost_weaken (misses_hyperplane d w' (- dot d first w) Second)). intros. lra.
  - destruct Either as [First | (k & K & Nonzero)]; [| now elim Nonzero; apply Zero].
    apply (almost_weaken (vector_meets d m O w ltac:(lia) First)).
    intros a Meets. rewrite (dot_zero_r d _ w' Zero). lra.
Qed.

Theorem probes_meet_v_almost_surely_holds : probes_meet_v_almost_surely.
Proof. intros d m v Nonzero. apply almost_each_below. intros k K. now apply vector_meets. Qed.

Example probes_meet_v_almost_surely_instance : satisfiable probes_meet_v_almost_surely.
Proof. exists 2%nat, 3%nat, example_v. auto using example_v_nonzero. Qed.

(** * Almost all vectors span *)

(** As far as the r forms a_i can tell, every x is a combination of q_0, …, q_(r-1). *)
Definition spans d r (a q : nat -> vector) := forall x, exists c, forall i, (i < r)%nat ->
  dot d (a i) x = sum r (fun k => c k * dot d (a i) (q k)).

(** Gaussian elimination. Unless a_0 is 0, almost every q_0 is a pivot for it. Subtract multiples
    of a_0 so that the other forms are 0 at q_0, and match those with the other q. *)
Lemma spans_almost_surely d r : forall m a, (r <= m)%nat -> almost_all_vectors d m (spans d r a).
Proof.
  induction r as [| r IH]; intros m a Enough.
  { apply surely. intros q x. now exists zero. }
  destruct m as [| m]; [lia |]. apply vectors_step.
  destruct (nonzero_or_zero d (a O)) as [Nonzero | Zero].
  - apply (almost_weaken (misses_hyperplane d _ 0 Nonzero)). intros q0 Pivot.
    rewrite dot_comm in Pivot. set (ratio i := dot d (a (S i)) q0 / dot d (a O) q0).
    apply (almost_weaken (IH m (fun i => sub (a (S i)) (scale (ratio i) (a O))) ltac:(lia))).
    intros q Spans x. destruct (Spans x) as [c Matches].
    set (reached i := sum r (fun k => c k * dot d (a i) (q k))).
    exists (prepend ((dot d (a O) x - reached O) / dot d (a O) q0) c).
    intros i I. rewrite sum_first. simpl. fold (reached i). destruct i as [| i]; [now field |].
    assert (Eliminated :
      dot d (a (S i)) x - ratio i * dot d (a O) x = reached (S i) + - ratio i * reached O).
    { rewrite <- dot_scale_l, <- dot_sub_l, Matches by lia. unfold reached.
      rewrite <- sum_scale, <- sum_add. apply sum_ext. intros.
      rewrite dot_sub_l, dot_scale_l. ring. }
    unfold ratio in Eliminated. lra.
  - apply surely. intros q0. apply (almost_weaken (IH m (fun i => a (S i)) ltac:(lia))).
    intros q Spans x. destruct (Spans x) as [c Matches]. exists (prepend 0 c).
    intros [| i] I.
    + rewrite sum_zero; intros; rewrite dot_comm, dot_zero_r by easy; ring.
    + rewrite sum_first, Matches by lia. simpl. ring.
Qed.

(** Each coordinate of x is a fixed combination of the numbers q_k·x. *)
Lemma spans_coordinates d q i : spans d d e q -> (i < d)%nat ->
  exists c, forall x, x i = dot d c (fun k => dot d (q k) x).
Proof.
  intros Spans I. destruct (Spans (e i)) as [c Matches]. exists c. intros x.
  rewrite dot_adjoint, <- (dot_e_l d i x I). apply dot_ext; [| easy]. intros j J.
  rewrite <- (dot_e_l d j (e i) J), Matches by easy. apply sum_ext. intros. now rewrite dot_e_l.
Qed.

Lemma basis_almost_surely d : almost_all_vectors d d (is_basis d).
Proof.
  apply (almost_weaken (spans_almost_surely d d d e (le_n d))). intros q Spans x Orthogonal i I.
  destruct (spans_coordinates d q i Spans I) as [c ->]. now apply dot_zero_r.
Qed.
