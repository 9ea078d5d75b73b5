(** The core of paper B: n poles cannot cancel at n samples, so 2H samples determine H poles. *)

From AttentionClaims Require Export Vectors.

Definition positive (pairs : list (R * R)) := forall p, In p pairs -> 0 < fst p.

(** The total of the c at the pole r. *)
Definition residue (r : R) (pairs : list (R * R)) : R :=
  total pairs (fun p => if Req_EM_T (fst p) r then snd p else 0).

(** Multiplying by (r + m) and taking a divided difference at m = n removes the pole r. *)
Definition remove_pole r n (pairs : list (R * R)) :=
  map (fun p => (fst p, snd p * (r - fst p) / (fst p + INR n))) pairs.

Lemma remove_pole_sample r n m pairs : positive pairs ->
  sample (remove_pole r n pairs) m * (INR n - INR m) =
  (r + INR m) * sample pairs m - (r + INR n) * sample pairs n.
Proof.
  induction pairs as [| p pairs IH]; intros P; simpl; [ring |].
  rewrite Rmult_plus_distr_r, IH by (intros q Q; apply P; now right).
  pose proof (P p (or_introl eq_refl)). pose proof (pos_INR m). pose proof (pos_INR n). field. lra.
Qed.

Lemma remove_pole_residue r n s pairs :
  residue s (remove_pole r n pairs) = (r - s) / (s + INR n) * residue s pairs.
Proof.
  unfold residue, remove_pole. rewrite total_map, <- total_scale.
  apply total_ext. intros p _. simpl.
  destruct Req_EM_T as [-> |]; unfold Rdiv; ring.
Qed.

Lemma residue_absent r pairs : ~ In r (map fst pairs) -> residue r pairs = 0.
Proof.
  intros Absent. apply total_zero. intros p P. destruct Req_EM_T as [<- |]; [| easy].
  elim Absent. now apply in_map.
Qed.

(** Where no other pole has a residue, the samples are those of the pole r alone. *)
Lemma sample_without_residues r m pairs : (forall s, s <> r -> residue s pairs = 0) ->
  sample pairs m = residue r pairs * r / (r + INR m).
Proof.
  intros Only. set (poles := nodup Req_EM_T (r :: map fst pairs)).
  assert (Pick : forall (l : list R) s f, NoDup l -> In s l ->
    (forall t, t <> s -> f t = 0) -> total l f = f s).
  { intros l s f Distinct (a & b & ->)%in_split Zero. apply NoDup_remove_2 in Distinct.
    rewrite in_app_iff in Distinct. rewrite total_app. simpl.
    rewrite !total_zero; [ring | |]; intros t T; apply Zero; intros ->; tauto. }
  transitivity (total poles (fun s => residue s pairs * s / (s + INR m))).
  - assert (Covers : incl (map fst pairs) poles) by (intros s S; apply nodup_In; now right).
    assert (Distinct : NoDup poles) by apply NoDup_nodup. clearbody poles. clear Only.
    induction pairs as [| p pairs IH]; simpl.
    + rewrite total_zero; [easy | intros; unfold Rdiv; ring].
    + apply incl_cons_inv in Covers as [Here Rest]. rewrite (IH Rest).
      pose (own s := (if Req_EM_T (fst p) s then snd p else 0) * s / (s + INR m)).
      replace (snd p * fst p / _) with (total poles own).
      * rewrite <- total_add. apply total_ext. intros. unfold own, Rdiv. ring.
      * rewrite (Pick _ (fst p)); try easy; intros; unfold own; destruct Req_EM_T;
          congruence || lra.
  - apply (Pick poles r (fun s => residue s pairs * s / (s + INR m)));
      [apply NoDup_nodup | apply nodup_In; now left |].
    intros s S. rewrite Only by easy. lra.
Qed.

(** By induction: removing the first pole, at the cost of one sample, shows that no other pole
    has a residue. The sample at m = 1 then shows that the first has none either. *)
Lemma no_cancellation n : forall pairs, (length pairs <= n)%nat -> positive pairs ->
  (forall m, (1 <= m <= n)%nat -> sample pairs m = 0) -> forall s, residue s pairs = 0.
Proof.
  induction n as [| n IH]; intros [| [r c] rest] Few P Zero; try easy.
  assert (Others : forall s, s <> r -> residue s ((r, c) :: rest) = 0).
  { intros s Other. simpl. destruct Req_EM_T; [congruence |]. rewrite Rplus_0_l.
    destruct (classic (In s (map fst rest)))
      as [(p & <- & Member)%in_map_iff |]; [| now apply residue_absent].
    apply (Rmult_eq_reg_l ((r - fst p) / (fst p + INR (S n)))).
    2: { pose proof (P p (or_intror Member)). pose proof (pos_INR (S n)).
         apply Rmult_integral_contrapositive_currified; [| apply Rinv_neq_0_compat]; lra. }
    rewrite Rmult_0_r, <- remove_pole_residue. apply IH.
    - unfold remove_pole. rewrite length_map. simpl in Few. lia.
    - intros ? (q & <- & Q)%in_map_iff. apply (P q). now right.
    - intros m M. pose proof (remove_pole_sample r (S n) m _ P) as Removed.
      rewrite !Zero in Removed by lia. assert (INR m < INR (S n)) by (apply lt_INR; lia).
      cbn [remove_pole map sample total fold_right fst snd] in Removed.
      rewrite (Rminus_diag_eq r r) in Removed by easy.
      apply (Rmult_eq_reg_r (INR (S n) - INR m)); [| lra]. unfold sample, total, remove_pole. lra. }
  intros s. destruct (Req_dec s r) as [-> |]; [| now apply Others].
  specialize (Zero 1%nat ltac:(lia)). rewrite (sample_without_residues r _ _ Others) in Zero.
  pose proof (P _ (or_introl eq_refl)) as Pr. change (0 < r) in Pr. change (INR 1) with 1 in Zero.
  apply (Rmult_eq_reg_r (r / (r + 1))); [lra | apply Rgt_not_eq, Rdiv_lt_0_compat; lra].
Qed.

(** The difference of the two sums vanishes at n samples. *)
Lemma samples_determine_residues n pairs others :
  (length pairs + length others <= n)%nat -> positive pairs -> positive others ->
  (forall m, (1 <= m <= n)%nat -> sample pairs m = sample others m) ->
  forall s, residue s pairs = residue s others.
Proof.
  intros Few P P' Same s. set (negated := map (fun p => (fst p, -1 * snd p)) others).
  assert (Zero : residue s (pairs ++ negated) = 0).
  { apply (no_cancellation n).
    - unfold negated. now rewrite length_app, length_map.
    - intros p [| (q & <- & Q)%in_map_iff]%in_app_or; [auto | exact (P' q Q)].
    - intros m M. specialize (Same m M). unfold sample, negated in *.
      rewrite total_app, total_map, Same, <- total_add. apply total_zero. intros. simpl. lra. }
  apply (Rplus_eq_reg_r (residue s negated)). unfold residue, negated in *.
  rewrite <- total_app, Zero, total_map, <- total_add, total_zero; [easy |].
  intros. simpl. destruct Req_EM_T; ring.
Qed.

Lemma decodable_positive pairs : decodable pairs -> positive pairs.
Proof. intros [_ Each] p. rewrite Forall_forall in Each. apply Each. Qed.

Lemma residue_member r c pairs : NoDup (map fst pairs) -> In (r, c) pairs -> residue r pairs = c.
Proof.
  intros Distinct (a & b & ->)%in_split.
  rewrite map_app in Distinct. apply NoDup_remove_2 in Distinct.
  rewrite in_app_iff in Distinct. unfold residue. rewrite total_app. simpl.
  fold (residue r a) (residue r b).
  rewrite !residue_absent by tauto. destruct Req_EM_T; [ring | easy].
Qed.

Lemma same_residues_incl pairs others : decodable pairs -> decodable others ->
  (forall s, residue s pairs = residue s others) -> incl pairs others.
Proof.
  intros [Distinct Each] [Distinct' _] Same [r c] Member. specialize (Same r).
  rewrite (residue_member r c pairs) in Same by easy.
  destruct (classic (In r (map fst others))) as [([r' c'] & <- & Member')%in_map_iff | Absent].
  - rewrite (residue_member _ c') in Same by easy. now subst.
  - rewrite residue_absent in Same by easy.
    rewrite Forall_forall in Each. now destruct (Each _ Member).
Qed.

Theorem samples_determine_decoding_holds : samples_determine_decoding.
Proof.
  intros H pairs others D D' Few Few' Same.
  assert (forall s, residue s pairs = residue s others).
  { apply (samples_determine_residues (2 * H)); auto using decodable_positive. lia. }
  apply NoDup_Permutation; [apply (NoDup_map_inv fst), D | apply (NoDup_map_inv fst), D' |].
  split; apply same_residues_incl; auto.
Qed.

Example samples_determine_decoding_instance : satisfiable samples_determine_decoding.
Proof.
  exists 2%nat, [(1, 3); (2, -1)], [(2, -1); (1, 3)].
  repeat split; auto; try (repeat constructor; simpl; lra). intros. simpl. ring.
Qed.
