(** Naming heads that a property determines. The reals are complete, so "the largest x with P x"
    is a function, and no axiom of choice is needed. It is a definition, and not an algorithm. *)

From AttentionClaims Require Export CanonicalForm.

Definition decide (P : Prop) : {P} + {~ P} :=
  match ClassicalDedekindReals.sig_not_dec P with
  | left yes => left (NNPP P yes)
  | right no => right no
  end.

Definition maximum (P : R -> Prop) : R :=
  match decide (bound P /\ exists x, P x) with
  | left (conj bounded inhabited) => proj1_sig (completeness P bounded inhabited)
  | right _ => 0
  end.

Lemma maximum_is (P : R -> Prop) x : P x -> is_upper_bound P x -> maximum P = x.
Proof.
  intros Member Upper. unfold maximum. destruct decide as [[bounded inhabited] | no].
  - destruct completeness as [m [Above Least]]. apply Rle_antisym; simpl; auto.
  - elim no. split; now exists x.
Qed.

Lemma list_maximum (l : list R) : l <> [] -> exists x, In x l /\ forall y, In y l -> y <= x.
Proof.
  induction l as [| a [| b l] IH]; [easy | | ]; intros _.
  - exists a. simpl. split; [auto | intros; lra].
  - destruct IH as (x & Member & Upper); [easy |]. destruct (Rle_dec a x); [exists x | exists a].
    + split; [now right | intros y [<- | ?%Upper]; lra].
    + split; [now left | intros y [<- | ?%Upper]; lra].
Qed.

(** The members of a set of at most n reals. *)
Fixpoint members (n : nat) (P : R -> Prop) : list R :=
  match n with
  | O => []
  | S k => if decide (exists x, P x)
           then maximum P :: members k (fun x => P x /\ x <> maximum P) else []
  end.

Lemma members_are n : forall P l, (length l <= n)%nat -> (forall x, P x <-> In x l) ->
  NoDup (members n P) /\ forall x, In x (members n P) <-> P x.
Proof.
  induction n as [| n IH]; intros P l Few Same; simpl.
  - destruct l; [| easy]. split; [constructor | intros x; now rewrite Same].
  - destruct decide as [[a A%Same] | Empty].
    2: { split; [constructor |]. intros x. split; [easy |].
         intros Member. elim Empty. now exists x. }
    (* Take out the largest member, and list the others by induction. *)
    destruct (list_maximum l) as (top & Top & Upper); [now intros -> |].
    rewrite (maximum_is P top); [| now apply Same | intros y ?%Same; auto].
    destruct (IH (fun x => P x /\ x <> top) (remove Req_EM_T top l)) as [Distinct Rest].
    + pose proof (remove_length_lt Req_EM_T l top Top). lia.
    + intros x. rewrite Same. split; [intros []; now apply in_in_remove | apply in_remove].
    + split.
      * constructor; [now rewrite Rest | exact Distinct].
      * intros x. simpl. rewrite Rest.
        destruct (Req_dec x top) as [-> |]; [rewrite Same; tauto | intuition congruence].
Qed.

Lemma distinct_keys_injective {A B} (key : A -> B) l a b :
  NoDup (map key l) -> In a l -> In b l -> key a = key b -> a = b.
Proof.
  induction l as [| c l IH]; [easy |]. inversion_clear 1 as [| ? ? New Distinct].
  intros [-> | Later_a] [-> | Later_b] Same.
  - reflexivity.
  - elim New. rewrite Same. now apply in_map.
  - elim New. rewrite <- Same. now apply in_map.
  - now apply IH.
Qed.

Section Heads.
  (** [key] is a number that tells apart the heads of any model that [fits]. *)
  Variables (d H : nat) (key : head -> R) (fits : list head -> Prop).

  Let has s h := exists heads, fits heads /\ In h heads /\ key h = s.
  Let entry s (get : head -> R) := maximum (fun x => exists h, has s h /\ x = get h).
  Let head_at s :=
    Head (fun i j => entry s (fun h => W_of h i j)) (fun i => entry s (fun h => v_of h i)).
  Definition the_heads : list head := map head_at (members H (fun s => exists h, has s h)).

  Variable truth : list head.
  Hypotheses (Fits : fits truth) (Few : (length truth <= H)%nat) (Distinct : NoDup (map key truth))
    (Key : forall h g, same_head d h g -> key h = key g)
    (Unique : forall heads h, fits heads -> In h heads -> InA (same_head d) h truth).

  Lemma distinct_keys heads : NoDup (map key heads) -> NoDupA (same_head d) heads.
  Proof.
    induction heads; [constructor |]. inversion_clear 1 as [| ? ? New]. constructor; [| auto].
    intros (g & Same%Key & Member)%InA_alt. apply New. rewrite Same. now apply in_map.
  Qed.

  Lemma entry_is h get :
    In h truth -> (forall g, same_head d g h -> get g = get h) -> entry (key h) get = get h.
  Proof.
    intros Member Respects. apply maximum_is; [exists h; split; [now exists truth | easy] |].
    intros x (g & (heads & Fits' & Member' & Keyed) & ->). apply Req_le, Respects.
    destruct (proj1 (InA_alt _ _ _) (Unique _ _ Fits' Member')) as (k & Same & Member'').
    rewrite (distinct_keys_injective key truth h k); try easy. rewrite <- Keyed. now apply Key.
  Qed.

  Lemma head_at_key h : In h truth -> same_head d (head_at (key h)) h.
  Proof.
    intros Member. split; [intros i I j J | intros i I].
    - apply (entry_is h (fun h => W_of h i j) Member). intros g [Same _]. now apply Same.
    - apply (entry_is h (fun h => v_of h i) Member). intros g [_ Same]. now apply Same.
  Qed.

  Lemma keys_are s : (exists h, has s h) <-> In s (map key truth).
  Proof.
    rewrite in_map_iff. split.
    - intros (h & heads & Fits' & Member & <-).
      destruct (proj1 (InA_alt _ _ _) (Unique _ _ Fits' Member)) as (k & Same%Key & ?).
      now exists k.
    - intros (h & <- & Member). now exists h, truth.
  Qed.

  Lemma the_heads_are_true : same_up_to_order d the_heads truth.
  Proof.
    destruct (members_are H _ (map key truth) ltac:(now rewrite length_map) keys_are)
      as [Once Keys].
    unfold the_heads. set (keys := members H _) in *.
    assert (Origin : forall s, In s keys -> exists h, key h = s /\ In h truth)
      by now intros s ?%Keys%keys_are%in_map_iff.
    apply mutually_included; try apply distinct_keys; try easy.
    - rewrite map_map, (map_ext_in _ (fun s => s)), map_id; [easy |].
      intros s (h & <- & Member)%Origin. now apply Key, head_at_key.
    - intros g (s & <- & (h & <- & Member)%Origin)%in_map_iff.
      apply InA_alt. eauto using head_at_key.
    - intros h Member. apply InA_alt. exists (head_at (key h)).
      split; [symmetry; now apply head_at_key |].
      now apply in_map, Keys, keys_are, in_map.
  Qed.
End Heads.
