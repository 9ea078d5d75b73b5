(** The answers to the schedule determine the heads: each probe is decoded, and the bridges carry
    the heads' labels from the first probe to all the others. *)

From AttentionClaims Require Export Description GeneralPosition Learners.

(** * The schedule *)

Lemma schedule_length d H u q :
  (1 <= d)%nat -> length (schedule d H u q) = (4 * H * d^2 - 2 * H + 1)%nat.
Proof.
  intros D. unfold schedule, probes, bridges. cbn [length].
  repeat rewrite ?length_map, ?length_app, ?length_prod, ?length_seq.
  destruct d as [| d]; [lia |]. rewrite Nat.pow_2_r. replace (S d - 1)%nat with d by lia. lia.
Qed.

Lemma schedule_is_short d H u q : Forall (tokens (2 * H + 1)) (schedule d H u q).
Proof.
  unfold tokens. constructor; [simpl; lia |]. apply Forall_map, Forall_forall.
  intros [p m] [_ M%in_seq]%in_prod_iff. cbn [repeated length]. rewrite repeat_length. lia.
Qed.

Lemma grid_in_probes d u q i j : (i < d)%nat -> (j < d)%nat -> In (u i, q j) (probes d u q).
Proof.
  intros. apply in_or_app. left. apply in_map_iff. exists (i, j).
  split; [easy | apply in_prod; apply in_seq; lia].
Qed.

Lemma repeated_in_schedule d H u q p m : In p (probes d u q) -> (1 <= m <= 2 * H)%nat ->
  In (repeated (fst p) (snd p) m) (schedule d H u q).
Proof.
  intros Probe M. right. apply in_map_iff. exists (p, m).
  split; [easy |]. apply in_prod; [easy | apply in_seq; lia].
Qed.

Lemma bridge_in_probes d u q p p' p'' : In (p, p', p'') (bridges d u q) -> In p'' (probes d u q).
Proof. intros Bridge. apply in_or_app. right. exact (in_map snd _ _ Bridge). Qed.

(** Bridges lead from the first probe down the first column of the grid, and from there along each
    row. So what is true of the first probe, and crosses every bridge, is true of the whole grid. *)
Lemma bridges_reach_grid d u q (P : vector * vector -> Prop) : P (u O, q O) ->
  (forall p p' p'', In (p, p', p'') (bridges d u q) ->
     In p (probes d u q) -> In p' (probes d u q) -> P p -> P p') ->
  forall i j, (i < d)%nat -> (j < d)%nat -> P (u i, q j).
Proof.
  intros First Crosses i j I J.
  assert (Column : P (u i, q O)).
  { destruct (Nat.eq_dec i O) as [-> | Later]; [easy |].
    apply (Crosses (u O, q O) _ (add (u O) (u i), q O)); [| apply grid_in_probes; lia .. | easy].
    apply in_or_app. left. apply in_map_iff. exists i. split; [easy | apply in_seq; lia]. }
  destruct (Nat.eq_dec j O) as [-> | Later]; [easy |].
  apply (Crosses (u i, q O) _ (u i, add (q O) (q j))); [| apply grid_in_probes; lia .. | easy].
  apply in_or_app. right. apply in_map_iff. exists (i, j).
  split; [easy | apply in_prod; apply in_seq; lia].
Qed.

Lemma bridge_adds d u q p p' p'' W : In (p, p', p'') (bridges d u q) ->
  score d W (fst p) (snd p) + score d W (fst p') (snd p') = score d W (fst p'') (snd p'').
Proof.
  intros Bridge. apply in_app_or in Bridge as [BetweenU | BetweenQ].
  - apply in_map_iff in BetweenU as (i & Same & _). injection Same as <- <- <-.
    symmetry. apply score_add_l.
  - apply in_map_iff in BetweenQ as ([i j] & Same & _). injection Same as <- <- <-.
    symmetry. apply score_add_r.
Qed.

Definition total_v (heads : list head) : vector := fun i => total heads (fun h => v_of h i).

Lemma dot_total_v d heads x : dot d x (total_v heads) = total heads (fun h => dot d x (v_of h)).
Proof.
  induction heads as [| h heads IH]; [now apply dot_zero_r |].
  simpl. rewrite <- IH. apply dot_add_r.
Qed.

Lemma total_permutation {A} (l l' : list A) f : Permutation l l' -> total l f = total l' f.
Proof. induction 1; simpl; lra. Qed.

(** * Two models with the same answers *)

Section SameAnswers.
  Variables (d H : nat) (u q : nat -> vector) (heads others : list head).
  Hypotheses (D : (1 <= d)%nat) (Few : (length heads <= H)%nat) (Few' : (length others <= H)%nat)
    (General : general_position d u q heads) (General' : general_position d u q others)
    (Answers : forall X, In X (schedule d H u q) -> multi_head d heads X = multi_head d others X).

  Lemma decodings_agree_given_base p : In p (probes d u q) ->
    multi_head d heads [snd p] = multi_head d others [snd p] ->
    Permutation (decoding d heads (fst p) (snd p)) (decoding d others (fst p) (snd p)).
  Proof.
    intros Probe Base. apply (samples_determine_decoding_holds H).
    - now apply General.
    - now apply General'.
    - unfold decoding. now rewrite length_map.
    - unfold decoding. now rewrite length_map.
    - intros m M. rewrite !sample_from_answers by lia.
      now rewrite Base, Answers by now apply repeated_in_schedule.
  Qed.

  (** The residues at q_0 give Σ v_h, and so the answer to every one-token query. *)
  Lemma decodings_agree p : In p (probes d u q) ->
    Permutation (decoding d heads (fst p) (snd p)) (decoding d others (fst p) (snd p)).
  Proof.
    intros Probe. apply (decodings_agree_given_base p Probe).
    rewrite !multi_head_one_token, <- !dot_total_v. apply dot_ext; [easy |].
    apply (basis_determines d u); [apply General |]. intros i I. rewrite !dot_total_v.
    pose proof (decodings_agree_given_base _ (grid_in_probes d u q i O I D)
      (Answers _ (or_introl eq_refl))) as Same.
    apply (total_permutation _ _ snd) in Same.
    unfold decoding in Same. now rewrite !total_map in Same.
  Qed.

  Let alike g h (p : vector * vector) :=
    score d (W_of g) (fst p) (snd p) = score d (W_of h) (fst p) (snd p) /\
    dot d (fst p) (v_of g) = dot d (fst p) (v_of h).

  (** At each probe, a head of one model looks like some head of the other. *)
  Lemma partner g p : In g others -> In p (probes d u q) -> exists h, In h heads /\ alike g h p.
  Proof.
    intros Member Probe.
    set (pair h := (exp (score d (W_of h) (fst p) (snd p)), dot d (fst p) (v_of h))).
    assert (Listed : In (pair g) (map pair heads)).
    { apply (Permutation_in _ (Permutation_sym (decodings_agree p Probe))).
      now apply (in_map pair). }
    apply in_map_iff in Listed as (h & Same & Member'). injection Same as Score Value.
    apply exp_inv in Score. now exists h.
  Qed.

  (** g's scores add across a bridge, so its partners' do, and they are one head. *)
  Lemma across_bridge g h p p' p'' : In g others -> In h heads ->
    In (p, p', p'') (bridges d u q) -> In p' (probes d u q) -> alike g h p -> alike g h p'.
  Proof.
    intros G Member Bridge Probe [Score _]. destruct (partner g p' G Probe) as (b & B & Alike).
    destruct (partner g p'' G (bridge_in_probes _ _ _ _ _ _ Bridge)) as (c & C & [Score'' _]).
    destruct General as (_ & _ & _ & Unambiguous).
    enough (h = b) by now subst. apply (Unambiguous p p' p'' h b c); try easy.
    rewrite <- Score, <- Score'', <- (proj1 Alike). now apply (bridge_adds d u q).
  Qed.

  Lemma answers_determine_heads g : In g others -> InA (same_head d) g heads.
  Proof.
    intros G. destruct (partner g _ G (grid_in_probes d u q O O D D)) as (h & Member & First).
    assert (Grid : forall i j, (i < d)%nat -> (j < d)%nat -> alike g h (u i, q j)).
    { apply bridges_reach_grid; [exact First |]. intros p p' p'' Bridge _.
      now apply (across_bridge g h p p' p''). }
    apply InA_alt. exists h. repeat split; [| | easy].
    - apply (bases_determine d u q); [apply General .. |]. intros i j I J. apply (Grid i j I J).
    - apply (basis_determines d u); [apply General |]. intros i I. apply (Grid i O I D).
  Qed.
End SameAnswers.

(** * The learner asks the schedule, and returns the heads that fit the answers *)

Fixpoint ask_all (l : list query) : learner (list R) :=
  match l with
  | [] => Return []
  | X :: rest => y <- ask X ;; ys <- ask_all rest ;; Return (y :: ys)
  end.

Lemma ask_all_runs oracle l :
  queries oracle (ask_all l) = l /\ output oracle (ask_all l) = map oracle l.
Proof.
  induction l as [| X l [Queries Output]]; [easy |]. simpl.
  rewrite queries_bind, output_bind, Queries, Output. simpl. now rewrite app_nil_r.
Qed.

Definition multi_head_learner d H u q : learner (list head) :=
  answers <- ask_all (schedule d H u q) ;;
  Return (the_heads H (fun h => exp (score d (W_of h) (u O) (q O))) (fun heads =>
    (length heads <= H)%nat /\ general_position d u q heads /\
    map (multi_head d heads) (schedule d H u q) = answers)).

Lemma multi_head_learner_queries oracle d H u q :
  queries oracle (multi_head_learner d H u q) = schedule d H u q.
Proof.
  unfold multi_head_learner. rewrite queries_bind, app_nil_r. apply ask_all_runs.
Qed.

Lemma multi_head_learner_cost oracle d H u q : (1 <= d)%nat ->
  asks oracle (multi_head_learner d H u q) (4 * H * d^2 - 2 * H + 1) (tokens (2 * H + 1)).
Proof.
  intros D. unfold asks. rewrite multi_head_learner_queries.
  auto using schedule_length, schedule_is_short.
Qed.

Lemma multi_head_learner_correct oracle d H u q heads :
  (1 <= d)%nat -> (length heads <= H)%nat -> general_position d u q heads ->
  (forall X, multi_head d heads X = oracle X) ->
  same_up_to_order d (output oracle (multi_head_learner d H u q)) heads.
Proof.
  intros D Few General Oracle. unfold multi_head_learner. rewrite output_bind.
  destruct (ask_all_runs oracle (schedule d H u q)) as [_ ->]. apply the_heads_are_true.
  - auto using map_ext.
  - exact Few.
  - destruct General as (_ & _ & Decodable & _).
    destruct (Decodable _ (grid_in_probes d u q O O D D)) as [Distinct _].
    unfold decoding in Distinct. now rewrite map_map in Distinct.
  - intros h g [Same _]. f_equal. now apply score_ext.
  - intros others g (Few' & General' & Answers). apply (answers_determine_heads d H u q); try easy.
    intros X Asked. rewrite Oracle. symmetry. now apply (ext_in_map Answers).
Qed.

Theorem multi_head_recovery_holds : multi_head_recovery.
Proof.
  intros d H u q D. exists (multi_head_learner d H u q). intros heads Few General.
  auto using multi_head_learner_cost, multi_head_learner_queries, multi_head_learner_correct,
    canonical_same_function.
Qed.

Theorem multi_head_recovery_almost_surely_holds : multi_head_recovery_almost_surely.
Proof.
  intros d H D. exists (multi_head_learner d H). intros heads Few.
  apply (probes_weaken (canonical_in_general_position d heads)). intros u q General.
  auto 7 using multi_head_learner_cost, multi_head_learner_queries, multi_head_learner_correct,
    canonical_same_function.
Qed.

(** * Two heads with equal v, for which the standard bases are in general position *)

Definition flat (c : R) : head := Head (fun _ _ => c) (fun _ => 1).

Lemma flat_canonical : canonical 2 [flat 0; flat 1] = [flat 1; flat 0].
Proof.
  unfold canonical. simpl. destruct Req_EM_T as [Same%distance_zero_iff | _].
  - specialize (Same O Nat.lt_0_2 O Nat.lt_0_2). simpl in Same. lra.
  - simpl. destruct Req_EM_T as [Zero%norm_zero_iff |]; [| easy].
    specialize (Zero O Nat.lt_0_2). unfold zero in Zero. lra.
Qed.

Example multi_head_recovery_instance : satisfiable multi_head_recovery.
Proof.
  exists 2%nat, 3%nat, e, e. split; [lia |]. intros _.
  exists [flat 0; flat 1]. rewrite flat_canonical.
  split; [simpl; lia | split; [| easy]]. do 2 (split; [apply standard_basis |]). split.
  - (* Every token has entries with a positive sum, so the scores differ and the values show. *)
    intros [x y] Probe. assert (0 < x 0%nat + x 1%nat /\ 0 < y 0%nat + y 1%nat) as [X Y].
    { repeat destruct Probe as [[= <- <-] | Probe]; try easy; unfold add; cbn; lra. }
    split; repeat constructor; try apply exp_pos; try easy; try (cbn; lra).
    intros [Same%exp_inv | []]. cbn in Same. nra.
  - (* A score is 0 or 1 at the ends of a bridge, and 0 or 2 on it. *)
    intros p p' p'' a b c Bridge A B C.
    assert (Scores : forall k, score 2 (W_of (flat k)) (fst p) (snd p) = k /\
      score 2 (W_of (flat k)) (fst p') (snd p') = k /\
      score 2 (W_of (flat k)) (fst p'') (snd p'') = 2 * k).
    { intros k. repeat destruct Bridge as [[= <- <- <-] | Bridge]; try easy; unfold add; cbn; lra. }
    pose proof (Scores 0). pose proof (Scores 1).
    destruct A as [<- | [<- | []]], B as [<- | [<- | []]]; try reflexivity.
    all: destruct C as [<- | [<- | []]]; lra.
Qed.

Example multi_head_recovery_almost_surely_instance : satisfiable multi_head_recovery_almost_surely.
Proof.
  exists 2%nat, 3%nat. split; [lia |]. intros _.
  exists [flat 0; flat 1]. rewrite flat_canonical. simpl. auto.
Qed.
