(** Paper B's stability theorem. Every sorted model that fits the noisy answers is within O(τ) of
    the truth. The learner does not know τ, so it takes each entry from the models that fit best.
    Like the learner for exact answers, it is a definition, and not an algorithm. *)

From AttentionClaims Require Export StableHeads.

(** * Estimating a number from the models that fit best *)

Lemma maximum_between (P : R -> Prop) low high :
  P low -> is_upper_bound P high -> low <= maximum P <= high.
Proof.
  intros Member Upper. unfold maximum. destruct decide as [[bounded inhabited] | no].
  - destruct completeness as [m [Above Least]]. simpl. auto.
  - elim no. split; [now exists high | now exists low].
Qed.

Section BestFit.
  Context {Model : Type} (fits : R -> Model -> Prop) (entry : Model -> R).

  (** The largest value that some fitting model reaches, at every tolerance at which any fits. *)
  Definition best_fit : R := maximum (fun value =>
    forall tau, (exists m, fits tau m) -> exists m, fits tau m /\ value <= entry m).

  Lemma best_fit_close truth tau error :
    (forall m small large, small <= large -> fits small m -> fits large m) -> fits tau truth ->
    (forall m, fits tau m -> Rabs (entry m - entry truth) <= error) ->
    Rabs (best_fit - entry truth) <= error.
  Proof.
    intros Loosen Fits Close.
    enough (entry truth - error <= best_fit <= entry truth + error) by (apply Rabs_between; lra).
    apply maximum_between.
    - intros other [m Fits']. destruct (Rle_dec tau other) as [Looser | Tighter].
      + exists truth. split; [eauto |]. apply Close, Rabs_between in Fits. lra.
      + exists m. split; [easy |]. apply (Loosen m other tau) in Fits'; [| lra].
        apply Close, Rabs_between in Fits'. lra.
    - intros value Reached. destruct (Reached tau) as (m & Error%Close%Rabs_between & Below);
        [now exists truth | lra].
  Qed.
End BestFit.

(** * The learner *)

Definition fits d H u q (answers : list R) (tau : R) (model : nat -> head) :=
  sorted H (scores d model (u O, q O)) /\
  Forall2 (fun X y => Rabs (y - multi_head d (listed H model) X) <= tau)
          (stable_schedule d H u q) answers.

Definition stable_learner d H u q : learner (list head) :=
  answers <- ask_all (stable_schedule d H u q) ;;
  let estimate := best_fit (fits d H u q answers) in
  Return (listed H (fun h => Head (fun i j => estimate (fun m => W_of (m h) i j))
                                  (fun i => estimate (fun m => v_of (m h) i)))).

Lemma stable_learner_cost oracle d H u q : (1 <= d)%nat ->
  asks oracle (stable_learner d H u q) (4 * H * d^2 - 2 * H + 2 * d - 1) (tokens (2 * H + 1)).
Proof.
  intros D. apply asks_then_return. unfold asks. rewrite (proj1 (ask_all_runs _ _)).
  auto using stable_schedule_length, stable_schedule_is_short.
Qed.

Lemma Forall2_image {A B} (related : A -> B -> Prop) f l :
  Forall2 related l (map f l) <-> forall a, In a l -> related a (f a).
Proof.
  rewrite <- Forall_forall. split.
  - induction l; inversion_clear 1; auto.
  - induction 1; simpl; auto.
Qed.

(** * One constant for all rivals and all entries *)

Section Truth.
  Variables (d H : nat) (u q : nat -> vector) (truth : nat -> head).
  Hypotheses (D : (1 <= d)%nat) (General : general_position d u q (listed H truth))
    (SpansU : spans d d e u) (SpansQ : spans d d e q)
    (Sorted : sorted H (scores d truth (u O, q O))).

  (** Two models within τ of the same answers are within 2τ of each other. *)
  Record rival := Rival {
    noise_of : R;
    model_of : nat -> head;
    rival_sorted : sorted H (scores d model_of (u O, q O));
    rival_answers : forall X, In X (stable_schedule d H u q) ->
      Rabs (multi_head d (listed H model_of) X - multi_head d (listed H truth) X) <= 2 * noise_of }.

  Definition entries_within error (h g : head) := forall i, (i < d)%nat ->
    Rabs (v_of h i - v_of g i) <= error /\
    forall j, (j < d)%nat -> Rabs (W_of h i j - W_of g i j) <= error.

  Lemma rivals_are_close : at_order noise_of
    (fun p => forall h, (h < H)%nat -> entries_within (snd p) (model_of (fst p) h) (truth h)).
  Proof.
    assert (Answers : forall X, In X (stable_schedule d H u q) ->
      near noise_of (fun x => multi_head d (listed H (model_of x)) X)
                    (multi_head d (listed H truth) X)).
    { intros X Asked. exists 2. apply surely. intros x. now apply rival_answers. }
    pose proof (v_near _ d H u q truth model_of D General SpansU Sorted rival_sorted Answers) as V.
    pose proof (W_near _ d H u q truth model_of D General SpansU SpansQ Sorted rival_sorted Answers)
      as W.
    apply almost_each_below. intros h Range. apply almost_each_below. intros i I.
    apply almost_both.
    - exact (near_at_order _ (V h i Range I)).
    - apply almost_each_below. intros j J. exact (near_at_order _ (W h i j Range I J)).
  Qed.

  Lemma close_entries error h g : 0 <= error -> entries_within error h g ->
    close d (INR d * error) (INR d * error) h (W_of g) (v_of g).
  Proof.
    intros Nonnegative Entries. split.
    - apply frobenius_le_entries; [easy |]. intros i j I. now apply Entries.
    - apply (Rle_trans _ (sqrt (INR d) * error)); [apply norm_le_entries; [easy | apply Entries] |].
      apply Rmult_le_compat_r; [easy |]. pose proof (le_INR 1 d D) as AtLeast. simpl in AtLeast.
      apply sqrt_at_most; nra.
  Qed.

  Lemma stable_learner_correct : exists C tau_0, 0 < tau_0 /\ forall tau oracle, tau < tau_0 ->
    within tau (tokens (2 * H + 1)) oracle (multi_head d (listed H truth)) ->
    Forall2 (fun found h => close d (C * tau) (C * tau) found (W_of h) (v_of h))
            (output oracle (stable_learner d H u q)) (listed H truth).
  Proof.
    destruct rivals_are_close as (C & Nonnegative & tau_0 & Positive & Close).
    exists (INR d * C), tau_0. split; [easy |]. intros tau oracle Small Within.
    unfold stable_learner. rewrite output_bind, (proj2 (ask_all_runs _ _)). cbn [output].
    set (fit := fits d H u q _).
    assert (Asked : forall X, In X (stable_schedule d H u q) ->
      Rabs (oracle X - multi_head d (listed H truth) X) <= tau).
    { apply Forall_forall. exact (Forall_impl _ Within (stable_schedule_is_short d H u q)). }
    assert (Tau : 0 <= tau) by exact (Rle_trans _ _ _ (Rabs_pos _) (Asked _ (in_eq _ _))).
    assert (Fits : fit tau truth) by (split; [easy | now apply Forall2_image]).
    assert (Loosen : forall m small large, small <= large -> fit small m -> fit large m).
    { unfold fit, fits. intros m small large Looser. rewrite !Forall2_image.
      intros [Sorted' Each]. split; [easy |]. intros X Error%Each. lra. }
    assert (Entries : forall m, fit tau m ->
      forall h, (h < H)%nat -> entries_within (C * tau) (m h) (truth h)).
    { intros m [Sorted' Each]. rewrite Forall2_image in Each.
      unshelve refine (Close (Rival tau m Sorted' _) (conj Tau Small) _ (Rle_refl _)).
      intros X Member. specialize (Each X Member). specialize (Asked X Member). split_Rabs; lra. }
    apply Forall2_listed. intros h Range. rewrite Rmult_assoc. apply close_entries; [nra |].
    intros i I. split; [| intros j J].
    - apply (best_fit_close fit (fun m => v_of (m h) i) truth tau _ Loosen Fits).
      intros m Fits'. now apply Entries.
    - apply (best_fit_close fit (fun m => W_of (m h) i j) truth tau _ Loosen Fits).
      intros m Fits'. now apply Entries.
  Qed.
End Truth.

(** * Sorting the true heads *)

Lemma sort_heads (key : head -> R) H : forall heads, length heads = H ->
  exists model, Permutation heads (listed H model) /\ sorted H (fun h => key (model h)).
Proof.
  induction H as [| H IH]; intros heads Count.
  { destruct heads; [| easy]. exists (fun _ => flat 0). now split. }
  destruct (list_maximum (map key heads)) as (top & Member & Largest); [now destruct heads |].
  apply in_map_iff in Member as (last & <- & (before & after & ->)%in_split).
  destruct (IH (before ++ after)) as (model & Reorders & Sorted).
  { rewrite length_app in *. simpl in Count. lia. }
  exists (fun h => if h =? H then last else model h). split.
  - unfold listed. rewrite seq_S, map_app, (map_ext_in _ model).
    + simpl. rewrite Nat.eqb_refl. apply Permutation_elt. now rewrite app_nil_r.
    + intros h Range%in_seq. destruct (Nat.eqb_spec h H); [lia | easy].
  - intros h g Order. destruct (Nat.eqb_spec h H), (Nat.eqb_spec g H); try lia; [lra | |].
    + apply Largest, in_map. rewrite <- Permutation_middle, Reorders. right. apply in_listed. lia.
    + apply Sorted. lia.
Qed.

Lemma general_position_reordered d u q heads others :
  Permutation heads others -> general_position d u q heads -> general_position d u q others.
Proof.
  intros Reorders (BasisU & BasisQ & Decodable & Unambiguous). do 2 (split; [easy |]). split.
  - intros p Probe%Decodable. unfold decodable, decoding in *. now rewrite <- Reorders.
  - intros p p' p'' a b c. rewrite <- Reorders. apply Unambiguous.
Qed.

Theorem multi_head_stability_holds : multi_head_stability.
Proof.
  intros d H D. exists (stable_learner d H). intros heads Count.
  pose proof (spans_almost_surely d d d e (le_n d)) as Spans.
  apply (probes_weaken
    (probes_both (canonical_in_general_position d heads) (probes_apart Spans Spans))).
  intros u q (General & SpansU & SpansQ).
  destruct (sort_heads (fun h => score d (W_of h) (u O) (q O)) H _ Count)
    as (truth & Reorders & Sorted).
  apply (general_position_reordered d u q _ _ Reorders) in General.
  destruct (stable_learner_correct d H u q truth D General SpansU SpansQ Sorted)
    as (C & tau_0 & Positive & Stable).
  exists C, tau_0. split; [easy |]. intros tau oracle Small Within.
  split; [now apply stable_learner_cost |]. exists (listed H truth). split; [easy |].
  apply Stable; [easy |]. intros X Allowed. unfold multi_head.
  rewrite <- (total_permutation _ _ _ Reorders). fold (multi_head d (canonical d heads) X).
  rewrite canonical_same_function. now apply Within.
Qed.

Example multi_head_stability_instance : satisfiable multi_head_stability.
Proof.
  exists 2%nat, 2%nat. split; [lia |]. intros _.
  exists [flat 0; flat 1]. unfold has_exactly. now rewrite flat_canonical.
Qed.
