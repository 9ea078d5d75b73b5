(** Each of the indices below H [matches] some partner, which is below H too. *)

From AttentionClaims Require Export Vectors.

(** If no two indices share a partner, every index is a partner. *)
Lemma pigeonhole H (matches : nat -> nat -> Prop) :
  (forall i, (i < H)%nat -> exists j, (j < H)%nat /\ matches i j) ->
  (forall i i' j, (i < H)%nat -> (i' < H)%nat -> matches i j -> matches i' j -> i = i') ->
  forall j, (j < H)%nat -> exists i, (i < H)%nat /\ matches i j.
Proof.
  intros Total Injective.
  assert (Partners : forall n, (n <= H)%nat -> exists taken, NoDup taken /\ length taken = n /\
    forall j, In j taken -> (j < H)%nat /\ exists i, (i < n)%nat /\ matches i j).
  { induction n as [| n IH]; intros N; [exists []; now split; [constructor |] |].
    destruct (IH ltac:(lia)) as (taken & Distinct & Count & Each).
    destruct (Total n N) as (j & J & Match). exists (j :: taken). split; [| split].
    - constructor; [| easy]. intros (_ & i & I & Match')%Each.
      enough (i = n) by lia. apply (Injective i n j); (assumption || lia).
    - simpl. congruence.
    - intros k [<- | Earlier]; [eauto |]. destruct (Each k Earlier) as (K & i & I & Match').
      split; [easy |]. exists i. auto. }
  destruct (Partners H (le_n H)) as (taken & Distinct & Count & Each). intros j J.
  apply Each, (NoDup_length_incl (l' := seq 0 H) Distinct).
  - rewrite length_seq. lia.
  - intros k [K _]%Each. apply in_seq. lia.
  - apply in_seq. lia.
Qed.

(** If partners increase with the index, each index is its own partner. *)
Lemma increasing_match H (matches : nat -> nat -> Prop) :
  (forall i, (i < H)%nat -> exists j, (j < H)%nat /\ matches i j) ->
  (forall i j j', (S i < H)%nat -> (j < H)%nat ->
     matches i j -> matches (S i) j' -> (j < j')%nat) ->
  forall i, (i < H)%nat -> matches i i.
Proof.
  intros Total Increasing.
  assert (Above : forall i j, (i < H)%nat -> matches i j -> (i <= j)%nat).
  { induction i as [| i IH]; intros j I Match; [lia |].
    destruct (Total i ltac:(lia)) as (before & Before & Match').
    specialize (IH before ltac:(lia) Match').
    specialize (Increasing i before j I Before Match' Match). lia. }
  assert (Below : forall later i j,
    S (i + later) = H -> (j < H)%nat -> matches i j -> (j <= i)%nat).
  { induction later as [| later IH]; intros i j I J Match; [lia |].
    destruct (Total (S i) ltac:(lia)) as (after & After & Match').
    specialize (IH (S i) after ltac:(lia) After Match').
    specialize (Increasing i j after ltac:(lia) J Match Match'). lia. }
  intros i I. destruct (Total i I) as (j & J & Match).
  specialize (Above i j I Match). specialize (Below (H - S i)%nat i j ltac:(lia) J Match).
  now replace j with i in Match by lia.
Qed.
