(** Almost all probes are in general position. Apart from being bases, they need only keep finitely
    many numbers xᵀDy from 0, where D is a difference of two heads' W. Almost every x has xᵀD ≠ 0,
    and then almost every y has xᵀDy ≠ 0. *)

From AttentionClaims Require Export CanonicalForm RandomVectors.

(** * Heads with distinct W *)

Lemma same_W_same_head d heads a b :
  NoDupA (same_W d) heads -> In a heads -> In b heads -> same_W d a b -> a = b.
Proof.
  induction 1 as [| h rest New _ IH]; [easy |]. rewrite InA_alt in New.
  intros [-> | A] [-> | B] Same; auto; elim New; [now exists b | exists a].
  split; [now apply same_matrix_sym | easy].
Qed.

Lemma decodable_if d heads x y : NoDupA (same_W d) heads ->
  (forall a b, In a heads -> In b heads ->
     score d (W_of a) x y = score d (W_of b) x y -> same_W d a b) ->
  (forall a, In a heads -> dot d x (v_of a) <> 0) -> decodable (decoding d heads x y).
Proof.
  intros Distinct Apart Visible. unfold decoding. split.
  - rewrite map_map. clear Visible.
    induction Distinct as [| h rest New _ IH]; constructor; [| auto using in_cons].
    intros (g & Same%exp_inv & G)%in_map_iff. apply New, InA_alt. eauto 6 using in_cons, in_eq.
  - apply Forall_map, Forall_forall. split; [apply exp_pos | now apply Visible].
Qed.

(** * The difference of two heads' scores, as a linear form in either token *)

Definition gap_column (a b : head) (l : nat) : vector := fun k => W_of a k l - W_of b k l.
Definition gap_row d (a b : head) (x : vector) : vector := fun l => dot d x (gap_column a b l).

Lemma score_gap d a b x y :
  score d (W_of a) x y - score d (W_of b) x y = dot d y (gap_row d a b x).
Proof.
  rewrite !(score_transpose d (W_of _)). unfold score. rewrite <- dot_sub_r.
  apply dot_ext; [easy |]. intros l _. unfold sub at 1. rewrite <- dot_sub_l. apply dot_comm.
Qed.

Lemma same_W_or_gap d a b : same_W d a b \/ exists l, (l < d)%nat /\ nonzero d (gap_column a b l).
Proof.
  destruct (classic (same_W d a b)) as [| Different]; [now left | right].
  apply NNPP. intros NoGap. apply Different. intros k K l L. apply NNPP. intros Unequal.
  apply NoGap. exists l. split; [easy |]. exists k. split; [easy | unfold gap_column; lra].
Qed.

(** * Each probe can be decoded *)

(** A token, made of the random vectors, that almost surely misses any hyperplane through 0. *)
Definition random_token d (token : matrix -> vector) :=
  forall w, nonzero d w -> almost_all_vectors d d (fun u => dot d (token u) w <> 0).

Lemma single_token d i : (i < d)%nat -> random_token d (fun u => u i).
Proof. intros I w. now apply vector_meets. Qed.

Lemma bridge_token d i : (0 < i < d)%nat -> random_token d (fun u => add (u O) (u i)).
Proof.
  intros I w Nonzero. apply (almost_weaken (two_vectors_meet d d i w w I (or_introl Nonzero))).
  intros u. now rewrite dot_add_l.
Qed.

Lemma scores_apart d x y a b : random_token d x -> random_token d y -> almost_all_probes d
  (fun u q => score d (W_of a) (x u) (y q) = score d (W_of b) (x u) (y q) -> same_W d a b).
Proof.
  intros RandomX RandomY. destruct (same_W_or_gap d a b) as [| (l & L & Gap)].
  - now apply probes_surely.
  - apply (almost_weaken (RandomX _ Gap)). intros u Seen.
    apply (almost_weaken (RandomY (gap_row d a b (x u)) ltac:(now exists l))).
    intros q. rewrite <- score_gap. lra.
Qed.

(** * Across a bridge, only a head's own scores add up *)

(** Whatever the third head c is, two heads with different W cannot both have its W. *)
Lemma gap_from_third d a b c : same_W d a b \/
  exists l, (l < d)%nat /\ (nonzero d (gap_column a c l) \/ nonzero d (gap_column b c l)).
Proof.
  destruct (same_W_or_gap d a c) as [SameA | (l & L & Gap)]; [| eauto].
  destruct (same_W_or_gap d b c) as [SameB | (l & L & Gap)]; [left | eauto].
  now apply (same_matrix_trans d _ (W_of c)); [| apply same_matrix_sym].
Qed.

(** At a bridge, a's score at one end and b's at the other add up to c's on the bridge. *)
Definition adds_up d (a b c : head) bridge :=
  let s h (p : vector * vector) := score d (W_of h) (fst p) (snd p) in
  let '(p, p', p'') := bridge in s a p + s b p' = s c p''.

Lemma bridge_between_u d i a b c : (0 < i < d)%nat -> almost_all_probes d (fun u q =>
  adds_up d a b c ((u O, q O), (u i, q O), (add (u O) (u i), q O)) -> same_W d a b).
Proof.
  intros I. destruct (gap_from_third d a b c) as [| (l & L & Gap)]; [now apply probes_surely |].
  apply (almost_weaken (two_vectors_meet d d i _ _ I Gap)). intros u Seen.
  assert (Row : nonzero d (add (gap_row d a c (u O)) (gap_row d b c (u i)))) by now exists l.
  apply (almost_weaken (vector_meets d d O _ ltac:(lia) Row)).
  intros q. simpl. rewrite dot_add_r, <- !score_gap, score_add_l. lra.
Qed.

Lemma bridge_between_q d i j a b c : (i < d)%nat -> (0 < j < d)%nat ->
  almost_all_probes d (fun u q =>
    adds_up d a b c ((u i, q O), (u i, q j), (u i, add (q O) (q j))) -> same_W d a b).
Proof.
  intros I J. destruct (gap_from_third d a b c) as [| (l & L & Gap)]; [now apply probes_surely |].
  assert (Rows : almost_all_vectors d d
    (fun u => nonzero d (gap_row d a c (u i)) \/ nonzero d (gap_row d b c (u i)))).
  { destruct Gap as [Gap | Gap]; apply (almost_weaken (vector_meets d d i _ I Gap));
      [left | right]; now exists l. }
  apply (almost_weaken Rows). intros u Row.
  apply (almost_weaken (two_vectors_meet d d j _ _ J Row)).
  intros q. simpl. rewrite <- !score_gap, score_add_r. lra.
Qed.

(** * All the conditions together *)

Lemma probes_map d {I T} (l : list I) (item : matrix -> matrix -> I -> T) (P : T -> Prop) :
  (forall i, In i l -> almost_all_probes d (fun u q => P (item u q i))) ->
  almost_all_probes d (fun u q => Forall P (map (item u q) l)).
Proof.
  intros Each. apply (probes_weaken (probes_each d l _ Each)).
  intros u q All. now apply Forall_map, Forall_forall.
Qed.

Lemma each_bridge d (P : _ -> Prop) :
  (forall i, (0 < i < d)%nat -> almost_all_probes d
     (fun u q => P ((u O, q O), (u i, q O), (add (u O) (u i), q O)))) ->
  (forall i j, (i < d)%nat -> (0 < j < d)%nat -> almost_all_probes d
     (fun u q => P ((u i, q O), (u i, q j), (u i, add (q O) (q j))))) ->
  almost_all_probes d (fun u q => Forall P (bridges d u q)).
Proof.
  intros BetweenU BetweenQ. eapply probes_weaken; [| intros u q; apply Forall_app].
  apply probes_both; apply probes_map.
  - intros i I%in_seq. apply BetweenU. lia.
  - intros [i j] [I%in_seq J%in_seq]%in_prod_iff. apply BetweenQ; lia.
Qed.

Lemma each_probe d (P : vector * vector -> Prop) :
  (forall x y, random_token d x -> random_token d y ->
     almost_all_probes d (fun u q => P (x u, y q))) ->
  almost_all_probes d (fun u q => Forall P (probes d u q)).
Proof.
  intros Each. eapply probes_weaken; [| intros u q; apply Forall_app]. apply probes_both.
  - apply probes_map. intros [i j] [I%in_seq J%in_seq]%in_prod_iff.
    apply (Each (fun u => u i) (fun q => q j)); apply single_token; lia.
  - eapply probes_weaken; [| intros u q; apply Forall_map]. apply each_bridge.
    + intros i I. exact (Each _ _ (bridge_token d i I) (single_token d O ltac:(lia))).
    + intros i j I J. exact (Each _ _ (single_token d i I) (bridge_token d j J)).
Qed.

Section Heads.
  Variables (d : nat) (heads : list head).
  Hypotheses (Distinct : NoDupA (same_W d) heads)
    (Nonzero : forall h, In h heads -> nonzero d (v_of h)).

  Lemma probes_decodable : almost_all_probes d
    (fun u q => Forall (fun p => decodable (decoding d heads (fst p) (snd p))) (probes d u q)).
  Proof.
    apply each_probe. intros x y RandomX RandomY.
    assert (Apart : almost_all_probes d (fun u q => forall a, In a heads -> forall b, In b heads ->
      score d (W_of a) (x u) (y q) = score d (W_of b) (x u) (y q) -> same_W d a b)).
    { apply probes_each. intros a _. apply probes_each. intros b _. now apply scores_apart. }
    assert (Visible : almost_all_probes d
      (fun u _ => forall a, In a heads -> dot d (x u) (v_of a) <> 0)).
    { apply probes_each. intros a A. apply (almost_weaken (RandomX _ (Nonzero a A))).
      intros u Meets. now apply surely. }
    apply (probes_weaken (probes_both Apart Visible)). intros u q []. apply decodable_if; auto.
  Qed.

  Lemma bridges_unambiguous : almost_all_probes d (fun u q =>
    forall a, In a heads -> forall b, In b heads -> forall c, In c heads ->
    Forall (fun bridge => adds_up d a b c bridge -> same_W d a b) (bridges d u q)).
  Proof.
    apply probes_each. intros a _. apply probes_each. intros b _. apply probes_each. intros c _.
    apply each_bridge; auto using bridge_between_u, bridge_between_q.
  Qed.

  Lemma general_position_almost_surely :
    almost_all_probes d (fun u q => general_position d u q heads).
  Proof.
    pose proof (probes_apart (basis_almost_surely d) (basis_almost_surely d)) as Bases.
    apply (probes_weaken (probes_both Bases (probes_both probes_decodable bridges_unambiguous))).
    intros u q ([BasisU BasisQ] & Decodable & Unambiguous). rewrite Forall_forall in Decodable.
    do 3 (split; [assumption |]). intros p p' p'' a b c Bridge A B C Adds.
    specialize (Unambiguous a A b B c C). rewrite Forall_forall in Unambiguous.
    exact (same_W_same_head d heads a b Distinct A B (Unambiguous _ Bridge Adds)).
  Qed.
End Heads.

Lemma canonical_in_general_position d heads :
  almost_all_probes d (fun u q => general_position d u q (canonical d heads)).
Proof.
  apply general_position_almost_surely; [apply canonical_distinct |]. intros h Member.
  destruct (nonzero_or_zero d (v_of h)); [easy | now elim (canonical_nonzero d heads h)].
Qed.

Theorem general_position_exists_holds : general_position_exists.
Proof. intros d heads. apply (probes_exist d), canonical_in_general_position. Qed.

Example general_position_exists_instance : satisfiable general_position_exists.
Proof. now exists 2%nat, [Head example_W example_v; Head e (e 0)]. Qed.
