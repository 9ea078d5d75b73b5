(** The rules of "almost all". What always holds, holds almost surely. So does whatever follows
    from finitely many things that hold almost surely. What holds almost surely has a witness. *)

From AttentionClaims Require Export Vectors.

(** * Each "almost all" of the specification is a filter *)

Class Filter {A} (almost_all : (A -> Prop) -> Prop) : Prop := {
  surely : forall P : A -> Prop, (forall a, P a) -> almost_all P;
  almost_combine : forall P Q Goal : A -> Prop,
    almost_all P -> almost_all Q -> (forall a, P a -> Q a -> Goal a) -> almost_all Goal }.

Section Rules.
  Context {A} {almost_all : (A -> Prop) -> Prop} {Laws : Filter almost_all}.

  Lemma almost_weaken {P Q : A -> Prop} : almost_all P -> (forall a, P a -> Q a) -> almost_all Q.
  Proof. intros Often Implies. apply (almost_combine P P); auto. Qed.

  Lemma almost_both {P Q : A -> Prop} :
    almost_all P -> almost_all Q -> almost_all (fun a => P a /\ Q a).
  Proof. intros OftenP OftenQ. now apply (almost_combine P Q). Qed.

  Lemma almost_each {I} (l : list I) (P : I -> A -> Prop) :
    (forall i, In i l -> almost_all (P i)) -> almost_all (fun a => forall i, In i l -> P i a).
  Proof.
    induction l as [| first l IH]; intros Each; [now apply surely |].
    specialize (IH ltac:(auto using in_cons)).
    apply (almost_combine _ _ _ (Each first (in_eq _ _)) IH).
    intros a First Rest i [<- | Member]; auto.
  Qed.

  Lemma almost_each_below n (P : nat -> A -> Prop) :
    (forall i, (i < n)%nat -> almost_all (P i)) ->
    almost_all (fun a => forall i, (i < n)%nat -> P i a).
  Proof.
    intros Each. eapply almost_weaken.
    - apply (almost_each (seq 0 n) P). intros i I%in_seq. apply Each. lia.
    - intros a All i I. apply All, in_seq. lia.
  Qed.
End Rules.

#[export] Instance finitely_many_filter : Filter all_but_finitely_many.
Proof.
  split.
  - intros P All. now exists [].
  - intros P Q Goal [bad OffBad] [bad' OffBad'] Implies. exists (bad ++ bad').
    intros t Off. apply Implies; [apply OffBad | apply OffBad']; auto using in_or_app.
Qed.

#[export] Instance in_turn_filter {A} almost_all (unused : A) n :
  Filter almost_all -> Filter (in_turn almost_all unused n).
Proof.
  intros Laws. induction n as [| n IH]; [split; simpl; eauto |].
  split; simpl.
  - intros P All. apply surely. intros a. now apply surely.
  - intros P Q Goal OftenP OftenQ Implies. apply (almost_combine _ _ _ OftenP OftenQ).
    intros a RestP RestQ. apply (almost_combine _ _ _ RestP RestQ). auto.
Qed.

#[export] Instance vector_filter d : Filter (almost_every_vector d).
Proof. apply in_turn_filter, finitely_many_filter. Qed.

#[export] Instance vectors_filter d m : Filter (almost_all_vectors d m).
Proof. apply in_turn_filter, vector_filter. Qed.

(** The same rules, for properties of both u and q. *)
Section Probes.
  Variable d : nat.
  Implicit Types P Q Goal : matrix -> matrix -> Prop.

  Lemma probes_surely P : (forall u q, P u q) -> almost_all_probes d P.
  Proof. unfold almost_all_probes. intros All. apply surely. intros u. now apply surely. Qed.

  Lemma probes_weaken {P Q} :
    almost_all_probes d P -> (forall u q, P u q -> Q u q) -> almost_all_probes d Q.
  Proof.
    unfold almost_all_probes. intros Often Implies. apply (almost_weaken Often).
    intros u Rest. apply (almost_weaken Rest), Implies.
  Qed.

  Lemma probes_both {P Q} : almost_all_probes d P -> almost_all_probes d Q ->
    almost_all_probes d (fun u q => P u q /\ Q u q).
  Proof.
    unfold almost_all_probes. intros OftenP OftenQ. apply (almost_combine _ _ _ OftenP OftenQ).
    intros u. apply almost_both.
  Qed.

  Lemma probes_each {I} (l : list I) (P : I -> matrix -> matrix -> Prop) :
    (forall i, In i l -> almost_all_probes d (P i)) ->
    almost_all_probes d (fun u q => forall i, In i l -> P i u q).
  Proof.
    unfold almost_all_probes. intros Each. apply (almost_weaken (almost_each l _ Each)).
    intros u. apply (almost_each l (fun i => P i u)).
  Qed.

  Lemma probes_apart {U Q : matrix -> Prop} :
    almost_all_vectors d d U -> almost_all_vectors d d Q ->
    almost_all_probes d (fun u q => U u /\ Q q).
  Proof.
    unfold almost_all_probes. intros OftenU OftenQ. apply (almost_weaken OftenU).
    intros u Holds. now apply (almost_weaken OftenQ).
  Qed.
End Probes.
Arguments probes_weaken {d P Q}.
Arguments probes_both {d P Q}.
Arguments probes_apart {d U Q}.

(** * What holds almost surely has a witness *)

Definition proper {A} (almost_all : (A -> Prop) -> Prop) := forall P, almost_all P -> exists a, P a.

Lemma below_maximum l t : In t l -> t <= fold_right Rmax 0 l.
Proof.
  induction l as [| a l IH]; [easy |]. intros [-> | Later]; simpl; [apply Rmax_l |].
  apply (Rle_trans _ _ _ (IH Later)), Rmax_r.
Qed.

Lemma finitely_many_proper : proper all_but_finitely_many.
Proof.
  intros P [bad OffBad]. exists (fold_right Rmax 0 bad + 1).
  apply OffBad. intros Listed%below_maximum. lra.
Qed.

Lemma in_turn_proper {A} almost_all (unused : A) n :
  proper almost_all -> proper (in_turn almost_all unused n).
Proof.
  intros Proper. induction n as [| n IH]; intros P Often; simpl in Often; [eauto |].
  destruct (Proper _ Often) as [a Rest]. destruct (IH _ Rest) as [rest Holds]. eauto.
Qed.

Lemma probes_exist d P : almost_all_probes d P -> exists u q, P u q.
Proof.
  assert (Proper : proper (almost_all_vectors d d))
    by apply in_turn_proper, in_turn_proper, finitely_many_proper.
  intros Often. destruct (Proper _ Often) as [u Rest]. exists u. exact (Proper _ Rest).
Qed.

(** * One vector of several *)

Lemma vectors_step d m (P : matrix -> Prop) :
  almost_every_vector d (fun a => almost_all_vectors d m (fun rest => P (prepend a rest))) ->
  almost_all_vectors d (S m) P.
Proof. easy. Qed.

Lemma one_of_the_vectors d (P : vector -> Prop) m : almost_every_vector d P ->
  forall i, (i < m)%nat -> almost_all_vectors d m (fun a => P (a i)).
Proof.
  intros Often. induction m as [| m IH]; intros [| i] I; try lia; apply vectors_step; simpl.
  - apply (almost_weaken Often). intros a Holds. now apply surely.
  - apply surely. intros _. apply IH. lia.
Qed.
