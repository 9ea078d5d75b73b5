(** Decoding is stable. Take H true pairs, of a score t and a residue c, and H rival pairs whose 2H
    samples are near the true ones. Then the rival pairs are near the true pairs, in some order.

    The samples measure Σ c·f(t) for the functions f(t) = eᵗ/(eᵗ + m). Combining them gives a test
    function f with up to 2H - 1 roots of our choice. Roots at all scores but one or two leave an
    equation about those alone. *)

From AttentionClaims Require Export Matching Norms SmallNoise.

Definition sorted H (t : nat -> R) := forall h g, (h <= g < H)%nat -> t h <= t g.

(** * Test functions *)

(** As a function of t this is 0 at the root. Its divisor keeps it bounded wherever the root is. *)
Definition factor (root t : R) : R := (exp root - exp t) / (1 + exp root).

Lemma factor_increasing t root root' : root < root' -> factor root t < factor root' t.
Proof.
  intros Less%exp_increasing. pose proof (exp_pos t). pose proof (exp_pos root).
  replace (factor root' t) with (factor root t +
    (1 + exp t) * (exp root' - exp root) / ((1 + exp root) * (1 + exp root')))
    by (unfold factor; field; lra).
  assert (0 < (1 + exp t) * (exp root' - exp root) / ((1 + exp root) * (1 + exp root')))
    by (apply Rdiv_lt_0_compat; nra). lra.
Qed.

Lemma factor_at_root t : factor t t = 0.
Proof. unfold factor, Rdiv. ring. Qed.

Lemma factor_away t gap : 0 < gap ->
  exists least, 0 < least /\ forall root, gap < Rabs (root - t) -> least <= Rabs (factor root t).
Proof.
  intros Positive. pose proof (factor_at_root t) as Zero.
  pose proof (factor_increasing t t (t + gap) ltac:(lra)) as Above.
  pose proof (factor_increasing t (t - gap) t ltac:(lra)) as Below.
  exists (Rmin (factor (t + gap) t) (- factor (t - gap) t)). split; [apply Rmin_pos; lra |].
  intros root Far. assert (t + gap < root \/ root < t - gap) as [Right | Left] by (split_Rabs; lra).
  - apply (factor_increasing t) in Right. rewrite Rabs_right by lra.
    apply (Rle_trans _ _ _ (Rmin_l _ _)). lra.
  - apply (factor_increasing t) in Left. rewrite Rabs_left by lra.
    apply (Rle_trans _ _ _ (Rmin_r _ _)). lra.
Qed.

Definition kernel (m : nat) (t : R) : R := exp t / (exp t + INR m).

Lemma pole_positive t m : 0 < exp t + INR m.
Proof. pose proof (exp_pos t). pose proof (pos_INR m). lra. Qed.

Section Decoding.
  Context {Trial : Type} (noise : Trial -> R).
  Notation near := (near noise).
  Notation eventually := (eventually noise).

  (** Each root may depend on the trial, and uses up one sample. *)
  Fixpoint test (roots : list (Trial -> R)) (x : Trial) (t : R) : R :=
    match roots with
    | [] => kernel 1 t
    | root :: rest => factor (root x) t / (exp t + INR (2 + length rest)) * test rest x t
    end.

  Lemma test_at_root roots root x : In root roots -> test roots x (root x) = 0.
  Proof.
    induction roots as [| first rest IH]; [easy |]. cbn [test]. intros [-> | Later].
    - rewrite factor_at_root. unfold Rdiv. ring.
    - rewrite IH by easy. ring.
  Qed.

  Lemma test_away roots t gap : 0 < gap -> exists least, 0 < least /\ forall x,
    (forall root, In root roots -> gap < Rabs (root x - t)) -> least <= Rabs (test roots x t).
  Proof.
    intros Positive. induction roots as [| root rest (least & Least & IH)]; cbn [test].
    - exists (kernel 1 t).
      split; [apply Rdiv_lt_0_compat; [apply exp_pos | apply pole_positive] | auto using Rle_abs].
    - destruct (factor_away t gap Positive) as (least' & Least' & Away).
      pose proof (Rinv_0_lt_compat _ (pole_positive t (2 + length rest))) as Scale. unfold Rdiv.
      set (scale := / _) in *. exists (least' * scale * least).
      split; [now repeat apply Rmult_lt_0_compat |]. intros x Far.
      rewrite !Rabs_mult, (Rabs_pos_eq scale) by lra.
      apply Rmult_le_compat; [nra | lra | | auto using in_cons].
      apply Rmult_le_compat_r; [lra | auto using in_eq].
  Qed.

  Lemma test_near roots t : (forall root, In root roots -> exists r, near root r /\ r <> t) ->
    exists value, value <> 0 /\ forall y, near y t -> near (fun x => test roots x (y x)) value.
  Proof.
    assert (Pole : forall y m, near y t -> near (fun x => exp (y x) + INR m) (exp t + INR m))
      by auto using near_add, near_exp, near_const.
    assert (PoleNonzero : forall m, exp t + INR m <> 0)
      by (intros; apply Rgt_not_eq, pole_positive).
    induction roots as [| root rest IH]; intros Each; cbn [test].
    - exists (kernel 1 t). split; [| unfold kernel; auto using near_div, near_exp].
      apply Rgt_not_eq, Rdiv_lt_0_compat; [apply exp_pos | apply pole_positive].
    - destruct IH as (value & Nonzero & Rest); [auto using in_cons |].
      destruct (Each root (in_eq _ _)) as (r & Root & Other). pose proof (exp_pos r).
      exists (factor r t / (exp t + INR (2 + length rest)) * value). unfold factor. split.
      + assert (exp r <> exp t) by now intros Same%exp_inv.
        repeat apply Rmult_integral_contrapositive_currified; try apply Rinv_neq_0_compat;
          auto; lra.
      + intros y Near. apply near_mul, Rest, Near. apply near_div; auto.
        apply near_div; auto using near_sub, near_add, near_exp, near_const. lra.
  Qed.

  (** * What the samples say *)

  Variables (H : nat) (t c : nat -> R) (t' c' : Trial -> nat -> R).

  Definition mismatch (x : Trial) (f : R -> R) : R :=
    sum H (fun h => c' x h * f (t' x h) - c h * f (t h)).

  Record samples_fit : Prop := {
    scores_differ : forall h g, (h < H)%nat -> (g < H)%nat -> t h = t g -> h = g;
    residues_nonzero : forall h, (h < H)%nat -> c h <> 0;
    samples_near : forall m, (1 <= m <= 2 * H)%nat -> near (fun x => mismatch x (kernel m)) 0 }.
  Hypothesis Fit : samples_fit.

  Lemma mismatch_combination x a b f g goal : (forall s, goal s = a * f s + b * g s) ->
    mismatch x goal = a * mismatch x f + b * mismatch x g.
  Proof.
    intros Combination. unfold mismatch. rewrite <- !sum_scale, <- sum_add.
    apply sum_ext. intros h _. rewrite !Combination. ring.
  Qed.

  Lemma coefficient_bounded root m f : near f 0 ->
    near (fun x => (exp (root x) + INR m) / (1 + exp (root x)) * f x) 0.
  Proof.
    intros Near. apply (near_bounded_factor _ _ _ (1 + INR m) Near), surely. intros x.
    pose proof (exp_pos (root x)). pose proof (pos_INR m).
    rewrite Rabs_pos_eq; [apply div_le | apply le_div]; nra.
  Qed.

  (** A divided difference between the last sample and each earlier one brings in a root. *)
  Lemma weighted_test roots : forall weight : Trial -> R -> R,
    (forall m, (1 <= m <= 1 + length roots)%nat ->
       near (fun x => mismatch x (fun s => weight x s * kernel m s)) 0) ->
    near (fun x => mismatch x (fun s => weight x s * test roots x s)) 0.
  Proof.
    induction roots as [| root rest IH]; intros weight Small; [apply Small; simpl; lia |].
    cbn [test]. set (n := (2 + length rest)%nat).
    eapply near_ext; [apply (IH (fun x s => weight x s * (factor (root x) s / (exp s + INR n)))) |].
    2: { intros x. cbv beta. do 2 f_equal. extensionality s. ring. }
    intros m M. assert (INR m < INR n) by (apply lt_INR; lia).
    pose proof (coefficient_bounded root m _ (Small m ltac:(simpl; lia))) as Earlier.
    pose proof (coefficient_bounded root n _ (Small n ltac:(simpl; lia))) as Last.
    pose proof (near_sub _ _ _ _ _ Earlier Last) as Difference.
    apply (near_ext _ _ _ (near_mul _ _ _ _ _ (near_const _ (/ (INR n - INR m))) Difference)).
    intros x. set (share k := (exp (root x) + INR k) / (1 + exp (root x)) / (INR n - INR m)).
    rewrite (mismatch_combination x (share m) (- share n)
      (fun s => weight x s * kernel m s) (fun s => weight x s * kernel n s)).
    - unfold share, Rdiv. ring.
    - intros s. pose proof (pole_positive s m). pose proof (pole_positive s n).
      pose proof (exp_pos (root x)). unfold share, factor, kernel. field. lra.
  Qed.

  (** The true and the rival scores of every pair but the i-th. *)
  Definition other_scores (i : nat) : list (Trial -> R) :=
    let others := remove Nat.eq_dec i (seq 0 H) in
    map (fun h _ => t h) others ++ map (fun h x => t' x h) others.

  Lemma in_other_scores i root : In root (other_scores i) <->
    exists h, ((h < H)%nat /\ h <> i) /\ (root = (fun _ => t h) \/ root = (fun x => t' x h)).
  Proof.
    unfold other_scores. rewrite in_app_iff, !in_map_iff. split.
    - intros [(h & <- & Other) | (h & <- & Other)];
        apply in_remove in Other as [Range%in_seq Other]; exists h; (split; [lia | auto]).
    - intros (h & [Range Other] & [-> | ->]); [left | right]; exists h;
        (split; [easy | apply in_in_remove, in_seq; lia]).
  Qed.

  Lemma other_scores_length i : (i < H)%nat -> (2 + length (other_scores i) <= 2 * H)%nat.
  Proof.
    intros I.
    pose proof (remove_length_lt Nat.eq_dec (seq 0 H) i ltac:(apply in_seq; lia)) as Fewer.
    unfold other_scores. rewrite length_seq in Fewer. rewrite length_app, !length_map. lia.
  Qed.

  Lemma isolate i roots :
    (i < H)%nat -> (length roots < 2 * H)%nat -> incl (other_scores i) roots ->
    near (fun x => c' x i * test roots x (t' x i) - c i * test roots x (t i)) 0.
  Proof.
    intros I Few Covers. eapply near_ext; [apply (weighted_test roots (fun _ _ => 1)) |].
    - intros m M. apply (near_ext _ _ _ (samples_near Fit m ltac:(lia))).
      intros x. do 2 f_equal. extensionality s. ring.
    - intros x. unfold mismatch. rewrite (sum_single _ _ i I); [ring |]. intros h Range Other.
      rewrite (test_at_root roots (fun _ => t h)), (test_at_root roots (fun x => t' x h));
        [ring | apply Covers, in_other_scores; eauto ..].
  Qed.

  (** With a root at every rival score, the test is nearly 0 at the true score. *)
  Lemma nearly_a_root i : (i < H)%nat ->
    near (fun x => test ((fun x => t' x i) :: other_scores i) x (t i)) 0.
  Proof.
    intros I. set (roots := _ :: _). pose proof (residues_nonzero Fit i I).
    apply (near_cancel _ _ (fun _ => - c i) _ (- c i)); [| apply near_const | lra].
    apply (near_ext _ _ _
      (isolate i roots I (other_scores_length i I) (incl_tl _ (incl_refl _)))).
    intros x. rewrite (test_at_root roots (fun x => t' x i) x (in_eq _ _)). ring.
  Qed.

  (** * The rival scores tend to the true ones *)

  Lemma scores_separated eps : 0 < eps -> exists gap, 0 < gap < eps /\
    forall h g, (h < H)%nat -> (g < H)%nat -> h <> g -> 3 * gap <= Rabs (t h - t g).
  Proof.
    intros Positive.
    destruct (gap_exists H (fun h g => t h - t g) eps Positive) as (gap & Gap & Zero).
    exists gap. split; [easy |]. intros h g Hh Hg Other.
    apply Rnot_lt_le. intros Close%Zero; try easy.
    apply Other, (scores_differ Fit); (assumption || lra).
  Qed.

  Lemma true_has_rival eps : 0 < eps -> eventually (fun x =>
    forall i, (i < H)%nat -> exists j, (j < H)%nat /\ Rabs (t' x j - t i) < eps).
  Proof.
    intros Positive. destruct (scores_separated eps Positive) as (gap & Gap & Separated).
    apply almost_each_below. intros i I.
    destruct (test_away ((fun x => t' x i) :: other_scores i) (t i) gap) as (least & Least & Away);
      [easy |].
    apply (almost_weaken (near_tends _ (nearly_a_root i I) least Least)). intros x Small.
    rewrite Rminus_0_r in Small. apply NNPP. intros None. apply (Rlt_not_le _ _ Small), Away.
    assert (Far : forall j, (j < H)%nat -> gap < Rabs (t' x j - t i)).
    { intros j J. apply Rnot_le_lt. intros Close. apply None. exists j. split; [easy | lra]. }
    intros root [<- | (h & [Range Other] & [-> | ->])%in_other_scores]; auto.
    specialize (Separated h i Range I Other). lra.
  Qed.

  Lemma rival_has_true eps j : 0 < eps -> (j < H)%nat ->
    eventually (fun x => exists i, (i < H)%nat /\ Rabs (t' x j - t i) < eps).
  Proof.
    intros Positive J. destruct (scores_separated eps Positive) as (gap & Gap & Separated).
    apply (almost_weaken (true_has_rival gap (proj1 Gap))). intros x Total.
    destruct (pigeonhole H _ Total) with (j := j) as (i & I & Close); [| easy |].
    - intros i i' k I I' Close Close'. apply NNPP. intros Other.
      specialize (Separated i i' I I' Other). split_Rabs; lra.
    - exists i. split; [easy | lra].
  Qed.

  (** The rival pairs stand in the order of the true ones. *)
  Definition aligned := forall h, (h < H)%nat -> tends noise (fun x => t' x h) (t h).

  Lemma sorted_aligned : sorted H t -> (forall x, sorted H (t' x)) -> aligned.
  Proof.
    intros Sorted Sorted' h Range eps Positive.
    destruct (scores_separated eps Positive) as (gap & Gap & Separated).
    apply (almost_weaken (true_has_rival gap (proj1 Gap))). intros x Total.
    apply (Rlt_trans _ gap); [| easy]. apply (increasing_match H _ Total); [| easy].
    intros i j j' I J Close Close'. apply Nat.nle_gt. intros Reversed.
    specialize (Sorted i (S i) ltac:(lia)). specialize (Sorted' x j' j ltac:(lia)).
    specialize (Separated (S i) i I ltac:(lia) ltac:(lia)). split_Rabs; lra.
  Qed.

  (** * Once aligned, the pairs are off by O(τ) *)

  Hypothesis Aligned : aligned.

  (** Of the factors of [nearly_a_root], all but the first stay away from 0. *)
  Lemma factor_near i : (i < H)%nat -> near (fun x => factor (t' x i) (t i)) 0.
  Proof.
    intros I. destruct (scores_separated 1 Rlt_0_1) as (gap & [Gap _] & Separated).
    destruct (test_away (other_scores i) (t i) gap Gap) as (least & Least & Away).
    pose proof (nearly_a_root i I) as Product. cbn [test] in Product.
    pose proof (pole_positive (t i) (2 + length (other_scores i))) as Pole.
    set (pole := exp _ + _) in *.
    apply (near_dominated _ _ _ (pole / least) Product); [apply le_div; lra |].
    apply (almost_weaken (almost_each_below H _ (fun h Range => Aligned h Range gap Gap))).
    intros x Close. assert (Rest : least <= Rabs (test (other_scores i) x (t i))).
    { apply Away. intros root (h & [Range Other] & Root)%in_other_scores.
      specialize (Separated h i Range I Other). specialize (Close h Range).
      destruct Root as [-> | ->]; split_Rabs; lra. }
    rewrite !Rminus_0_r. set (first := factor _ _). set (rest := test _ _ _) in *.
    replace (first / pole * rest) with (/ pole * first * rest) by (field; lra).
    rewrite !Rabs_mult, (Rabs_pos_eq (/ pole)) by now apply Rlt_le, Rinv_0_lt_compat.
    replace (pole / least * _) with (Rabs first * Rabs rest / least) by (field; lra).
    apply le_div; [easy |]. apply Rmult_le_compat_l; [apply Rabs_pos | easy].
  Qed.

  Lemma score_near i : (i < H)%nat -> near (fun x => t' x i) (t i).
  Proof.
    intros I. pose proof (factor_near i I) as Factor. apply near_exponent.
    apply (near_cancel _ _ (fun x => 1 - factor (t' x i) (t i)) _ (1 - 0));
      [| auto using near_sub, near_const | lra].
    apply (near_ext _ _ _ Factor). intros x. pose proof (exp_pos (t' x i)).
    unfold factor. field. lra.
  Qed.

  (** The test has nearly one value, which is not 0, at the true score and at its rival. *)
  Lemma residue_near i : (i < H)%nat -> near (fun x => c' x i) (c i).
  Proof.
    intros I. destruct (test_near (other_scores i) (t i)) as (value & Nonzero & Test).
    { intros root (h & [Range Other] & Root)%in_other_scores. exists (t h). split.
      - destruct Root as [-> | ->]; auto using near_const, score_near.
      - intros Same%(scores_differ Fit); easy. }
    pose proof (other_scores_length i I).
    pose proof (isolate i (other_scores i) I ltac:(lia) (incl_refl _)) as Difference.
    pose proof (near_mul _ _ _ _ _ (near_const _ (c i)) (Test _ (near_const _ (t i)))) as Truth.
    refine (near_cancel _ _ _ _ _ _ (Test _ (score_near i I)) Nonzero).
    apply (near_ext _ _ _ (near_add _ _ _ _ _ Difference Truth)). intros. ring.
  Qed.
End Decoding.
