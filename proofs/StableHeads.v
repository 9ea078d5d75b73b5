(** A rival model whose answers are near the true ones has heads near the true heads. Sorting both
    models aligns their heads at the first probe, and the bridges keep them aligned at the others.
    Each decoding is then off by O(τ), and W and v are linear in the decodings. *)

From AttentionClaims Require Export MultiHeadRecovery StableDecoding.

(** * The schedule, with every last token asked alone *)

Definition stable_schedule d H u q : list query := schedule d H u q ++
  map (fun j => [q j]) (seq 1 (d - 1)) ++ map (fun j => [add (q O) (q j)]) (seq 1 (d - 1)).

Lemma stable_schedule_length d H u q : (1 <= d)%nat ->
  length (stable_schedule d H u q) = (4 * H * d^2 - 2 * H + 2 * d - 1)%nat.
Proof.
  intros D. unfold stable_schedule.
  rewrite !length_app, !length_map, length_seq, schedule_length by easy. lia.
Qed.

Lemma stable_schedule_is_short d H u q : Forall (tokens (2 * H + 1)) (stable_schedule d H u q).
Proof.
  apply Forall_app. split; [apply schedule_is_short |].
  apply Forall_app. split; apply Forall_map, Forall_forall; unfold tokens; simpl; lia.
Qed.

Lemma last_token_asked d H u q p : In p (probes d u q) -> In [snd p] (stable_schedule d H u q).
Proof.
  assert (Single : forall j, (j < d)%nat -> In [q j] (stable_schedule d H u q)).
  { intros [| j] J; [now left |]. apply in_or_app. right. apply in_or_app. left.
    apply (in_map (fun j => [q j])), in_seq. lia. }
  unfold probes, bridges. rewrite map_app, !map_map, !in_app_iff, !in_map_iff.
  intros [Grid | [BetweenU | BetweenQ]].
  - destruct Grid as ([i j] & <- & [_ J%in_seq]%in_prod_iff). apply Single. lia.
  - destruct BetweenU as (i & <- & _). now left.
  - destruct BetweenQ as ([i j] & <- & [_ J]%in_prod_iff). do 2 (apply in_or_app; right).
    now apply (in_map (fun j => [add (q O) (q j)])).
Qed.

(** * A model as H numbered heads *)

Lemma sum_sub n f g : sum n (fun i => f i - g i) = sum n f - sum n g.
Proof. induction n; simpl; lra. Qed.

Definition listed H (model : nat -> head) : list head := map model (seq 0 H).
Definition scores d (model : nat -> head) (p : vector * vector) (h : nat) : R :=
  score d (W_of (model h)) (fst p) (snd p).
Definition residues d (model : nat -> head) (p : vector * vector) (h : nat) : R :=
  dot d (fst p) (v_of (model h)).

Lemma in_listed H model h : (h < H)%nat -> In (model h) (listed H model).
Proof. intros Range. apply in_map, in_seq. lia. Qed.

Lemma Forall2_listed H (related : head -> head -> Prop) model model' :
  (forall h, (h < H)%nat -> related (model h) (model' h)) ->
  Forall2 related (listed H model) (listed H model').
Proof.
  unfold listed. induction H as [| H IH]; intros Each; [constructor |].
  rewrite seq_S, !map_app. apply Forall2_app; simpl; auto.
Qed.

Lemma sample_of_listed d H model p m : (1 <= m)%nat ->
  sum H (fun h => residues d model p h * kernel m (scores d model p h)) =
  multi_head d (listed H model) (repeated (fst p) (snd p) m) -
  multi_head d (listed H model) [snd p].
Proof.
  intros M. rewrite <- sample_from_answers by easy. unfold sample, decoding, listed.
  rewrite !total_map, total_seq. apply sum_ext. intros h _. symmetry. apply Rmult_assoc.
Qed.

Section Rivals.
  Context {Trial : Type} (noise : Trial -> R).
  Notation near := (near noise).
  Variables (d H : nat) (u q : nat -> vector) (truth : nat -> head) (rival : Trial -> nat -> head).
  Hypotheses (D : (1 <= d)%nat) (General : general_position d u q (listed H truth))
    (SpansU : spans d d e u) (SpansQ : spans d d e q)
    (Sorted : sorted H (scores d truth (u O, q O)))
    (Sorted' : forall x, sorted H (scores d (rival x) (u O, q O)))
    (Answers : forall X, In X (stable_schedule d H u q) ->
       near (fun x => multi_head d (listed H (rival x)) X) (multi_head d (listed H truth) X)).

  Lemma probe_fits p : In p (probes d u q) ->
    samples_fit noise H (scores d truth p) (residues d truth p)
      (fun x => scores d (rival x) p) (fun x => residues d (rival x) p).
  Proof.
    intros Probe. destruct General as (_ & _ & Decodable & _).
    destruct (Decodable p Probe) as [Distinct Visible]. split.
    - intros h g Hh Hg Same. unfold decoding, listed in Distinct. rewrite !map_map in Distinct.
      apply (distinct_keys_injective _ _ h g Distinct); [apply in_seq; lia .. |].
      exact (f_equal exp Same).
    - intros h Range. unfold decoding in Visible. rewrite Forall_map, Forall_forall in Visible.
      now apply Visible, in_listed.
    - intros m M. pose proof (repeated_in_schedule d H u q p m Probe M) as Asked.
      pose proof (Answers _ (in_or_app _ _ _ (or_introl Asked))) as Repeated.
      pose proof (Answers _ (last_token_asked d H u q p Probe)) as Alone.
      apply (near_ext _ _ _ (near_sub _ _ _ _ _ Repeated Alone)). intros x.
      rewrite <- !sample_of_listed by lia. unfold mismatch. rewrite sum_sub. ring.
  Qed.

  Let aligned_at p := aligned noise H (scores d truth p) (fun x => scores d (rival x) p).

  (** Rival head h is close to true heads h, b and c at the three probes of the bridge. Its own
      scores add up, so theirs nearly do, and so exactly. Hence b is h. *)
  Lemma aligned_across_bridge p p' p'' : In (p, p', p'') (bridges d u q) ->
    In p' (probes d u q) -> aligned_at p -> aligned_at p'.
  Proof.
    intros Bridge Probe Aligned h Range eps Positive.
    set (excess b c := scores d truth p h + scores d truth p' b - scores d truth p'' c).
    destruct (gap_exists H excess eps Positive) as (gap & [Gap Small] & Exact).
    pose proof (probe_fits p'' (bridge_in_probes _ _ _ _ _ _ Bridge)) as Fit''.
    pose proof (rival_has_true _ _ _ _ _ _ (probe_fits p' Probe) gap h Gap Range) as Second.
    pose proof (rival_has_true _ _ _ _ _ _ Fit'' gap h Gap Range) as Third.
    apply (almost_combine _ _ _ (Aligned h Range gap Gap) (almost_both Second Third)).
    intros x CloseH [(b & B & CloseB) (c & C & CloseC)].
    assert (Adds : scores d (rival x) p h + scores d (rival x) p' h = scores d (rival x) p'' h)
      by now apply (bridge_adds d u q).
    assert (Same : truth h = truth b).
    { destruct General as (_ & _ & _ & Unambiguous).
      apply (Unambiguous p p' p'' _ _ (truth c) Bridge); [now apply in_listed .. |].
      apply Rminus_diag_uniq, (Exact b c B C). unfold excess. split_Rabs; lra. }
    unfold scores in *. rewrite Same. lra.
  Qed.

  Lemma grid_aligned i j : (i < d)%nat -> (j < d)%nat -> aligned_at (u i, q j).
  Proof.
    apply bridges_reach_grid; [| eauto using aligned_across_bridge].
    exact (sorted_aligned _ _ _ _ _ _ (probe_fits _ (grid_in_probes d u q O O D D)) Sorted Sorted').
  Qed.

  Lemma near_coordinates basis (f : Trial -> vector) a : spans d d e basis ->
    (forall i, (i < d)%nat -> near (fun x => dot d (basis i) (f x)) (dot d (basis i) a)) ->
    forall k, (k < d)%nat -> near (fun x => f x k) (a k).
  Proof.
    intros Spans Each k K. destruct (spans_coordinates d basis k Spans K) as [c Coordinate].
    eapply near_ext; [apply (near_sum _ d (fun x i => c i * dot d (basis i) (f x))) |].
    - intros i I. exact (near_mul _ _ _ _ _ (near_const _ (c i)) (Each i I)).
    - intros x. now rewrite (Coordinate (f x)), (Coordinate a).
  Qed.

  Lemma v_near h k : (h < H)%nat -> (k < d)%nat ->
    near (fun x => v_of (rival x h) k) (v_of (truth h) k).
  Proof.
    intros Range. apply (near_coordinates u _ _ SpansU). intros i I.
    exact (residue_near _ _ _ _ _ _ (probe_fits _ (grid_in_probes d u q i O I D))
      (grid_aligned i O I D) h Range).
  Qed.

  Lemma W_near h k l : (h < H)%nat -> (k < d)%nat -> (l < d)%nat ->
    near (fun x => W_of (rival x h) k l) (W_of (truth h) k l).
  Proof.
    intros Range K. revert l.
    apply (near_coordinates q (fun x => W_of (rival x h) k) _ SpansQ). intros j J.
    apply (near_ext _ (f := fun x => dot d (W_of (rival x h) k) (q j))
      (a := dot d (W_of (truth h) k) (q j))); [| intros x; now rewrite !(dot_comm d (q j))].
    apply (near_coordinates u (fun x k => dot d (W_of (rival x h) k) (q j))
      (fun k => dot d (W_of (truth h) k) (q j)) SpansU); [| easy]. intros i I.
    exact (score_near _ _ _ _ _ _ (probe_fits _ (grid_in_probes d u q i j I J))
      (grid_aligned i j I J) h Range).
  Qed.
End Rivals.
