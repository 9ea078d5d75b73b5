(** Calculating with O(τ), so that a proof need not carry its constants. A trial x is anything that
    comes with a level of noise. A quantity f x is [near] the number a if it is a + O(noise x). *)

From AttentionClaims Require Export AlmostAll.

Section Trials.
  Context {Trial : Type} (noise : Trial -> R).

  (** P holds of every trial whose noise is small enough. *)
  Definition eventually (P : Trial -> Prop) :=
    exists limit, 0 < limit /\ forall x, 0 <= noise x < limit -> P x.
  Definition tends (f : Trial -> R) (a : R) :=
    forall eps, 0 < eps -> eventually (fun x => Rabs (f x - a) < eps).
  Definition near (f : Trial -> R) (a : R) :=
    exists C, eventually (fun x => Rabs (f x - a) <= C * noise x).

  #[export] Instance eventually_filter : Filter eventually.
  Proof.
    split.
    - intros P All. exists 1. split; [lra | auto].
    - intros P Q Goal (limit & Positive & BelowP) (limit' & Positive' & BelowQ) Implies.
      exists (Rmin limit limit'). split; [now apply Rmin_pos |]. intros x Small.
      pose proof (Rmin_l limit limit'). pose proof (Rmin_r limit limit').
      apply Implies; [apply BelowP | apply BelowQ]; lra.
  Qed.

  Lemma noise_vanishes C eps : 0 < eps -> eventually (fun x => C * noise x < eps).
  Proof.
    intros Positive. pose proof (Rabs_pos C). pose proof (Rle_abs C).
    exists (eps / (Rabs C + 1)). split; [apply Rdiv_lt_0_compat; lra |]. intros x [Least Most].
    replace eps with (eps / (Rabs C + 1) * (Rabs C + 1)) by (field; lra). nra.
  Qed.

  Lemma near_tends {f a} : near f a -> tends f a.
  Proof.
    intros [C Bound] eps Positive.
    apply (almost_combine _ _ _ Bound (noise_vanishes C eps Positive)). intros. lra.
  Qed.

  (** The rule behind most others: g is off by at most a multiple of what f is off by. *)
  Lemma near_dominated {f a} g b K : near f a -> 0 <= K ->
    eventually (fun x => Rabs (g x - b) <= K * Rabs (f x - a)) -> near g b.
  Proof.
    intros [C Bound] Nonnegative Dominates. exists (K * C).
    apply (almost_combine _ _ _ Bound Dominates). intros. nra.
  Qed.

  Lemma near_ext {f a} g b : near f a -> (forall x, g x - b = f x - a) -> near g b.
  Proof.
    intros Near Same. apply (near_dominated g b 1 Near); [lra |].
    apply surely. intros x. rewrite Same. lra.
  Qed.

  Lemma near_const a : near (fun _ => a) a.
  Proof. exists 0. apply surely. intros x. rewrite Rminus_diag_eq, Rabs_R0 by easy. lra. Qed.

  Lemma near_add f g a b : near f a -> near g b -> near (fun x => f x + g x) (a + b).
  Proof.
    intros [C BoundF] [C' BoundG]. exists (C + C'). apply (almost_combine _ _ _ BoundF BoundG).
    intros x. split_Rabs; lra.
  Qed.

  Lemma near_bounded_factor f g K :
    near f 0 -> eventually (fun x => Rabs (g x) <= K) -> near (fun x => g x * f x) 0.
  Proof.
    intros Near Bounded. apply (near_dominated _ _ (Rabs K) Near (Rabs_pos K)).
    apply (almost_weaken Bounded). intros x Bound. rewrite !Rminus_0_r, Rabs_mult.
    pose proof (Rabs_pos (f x)). pose proof (Rle_abs K). nra.
  Qed.

  Lemma near_mul f g a b : near f a -> near g b -> near (fun x => f x * g x) (a * b).
  Proof.
    intros NearF NearG.
    assert (First : near (fun x => g x * (f x - a)) 0).
    { apply (near_bounded_factor _ _ (Rabs b + 1)); [apply (near_ext _ _ NearF); intros; ring |].
      apply (almost_weaken (near_tends NearG 1 Rlt_0_1)). intros x. split_Rabs; lra. }
    assert (Second : near (fun x => a * (g x - b)) 0).
    { apply (near_bounded_factor _ _ (Rabs a)); [apply (near_ext _ _ NearG); intros; ring |].
      apply surely. intros. lra. }
    apply (near_ext _ _ (near_add _ _ _ _ First Second)). intros. ring.
  Qed.

  Lemma near_sub f g a b : near f a -> near g b -> near (fun x => f x - g x) (a - b).
  Proof.
    intros NearF NearG.
    apply (near_ext _ _ (near_add _ _ _ _ NearF (near_mul _ _ _ _ (near_const (-1)) NearG))).
    intros. ring.
  Qed.

  Lemma near_sum n (f : Trial -> nat -> R) a :
    (forall i, (i < n)%nat -> near (fun x => f x i) (a i)) -> near (fun x => sum n (f x)) (sum n a).
  Proof.
    induction n as [| n IH]; intros Each; simpl; [apply near_const |].
    apply near_add; [apply IH |]; auto.
  Qed.

  (** Close to a, a function's difference quotients are within 1 of its slope. *)
  Lemma near_smooth (g : R -> R) f a :
    derivable_pt g a -> near f a -> near (fun x => g (f x)) (g a).
  Proof.
    intros [slope Derivative] Near. destruct (Derivative 1 Rlt_0_1) as [radius Quotient].
    pose proof (Rabs_pos slope). apply (near_dominated _ _ (Rabs slope + 1) Near); [lra |].
    apply (almost_weaken (near_tends Near radius (cond_pos radius))). intros x Close.
    destruct (Req_dec (f x) a) as [-> | Moved]; [rewrite !Rminus_diag_eq, Rabs_R0 by easy; lra |].
    specialize (Quotient (f x - a) ltac:(lra) Close). rewrite Rplus_minus in Quotient.
    replace (g (f x) - g a) with ((g (f x) - g a) / (f x - a) * (f x - a)) by (field; lra).
    rewrite Rabs_mult. apply Rmult_le_compat_r; [apply Rabs_pos |].
    pose proof (Rabs_triang_inv ((g (f x) - g a) / (f x - a)) slope). lra.
  Qed.

  Lemma near_exp f a : near f a -> near (fun x => exp (f x)) (exp a).
  Proof. apply near_smooth, derivable_pt_exp. Qed.

  Lemma near_exponent f a : near (fun x => exp (f x)) (exp a) -> near f a.
  Proof.
    intros Near. apply (near_smooth ln) in Near.
    - apply (near_ext _ _ Near). intros x. now rewrite !ln_exp.
    - exists (/ exp a). apply derivable_pt_lim_ln, exp_pos.
  Qed.

  Lemma near_div f g a b : near f a -> near g b -> b <> 0 -> near (fun x => f x / g x) (a / b).
  Proof.
    intros NearF NearG Nonzero. apply near_mul, (near_smooth Rinv); try assumption.
    exact (derivable_pt_inv id b Nonzero (derivable_pt_id b)).
  Qed.

  Lemma near_cancel f g a b : near (fun x => f x * g x) (a * b) -> near g b -> b <> 0 -> near f a.
  Proof.
    intros Product NearG Nonzero.
    apply (near_dominated _ _ 1 (near_div _ _ _ _ Product NearG Nonzero)); [lra |].
    apply (almost_weaken (near_tends NearG _ (Rabs_pos_lt b Nonzero))). intros x Close.
    assert (g x <> 0) by (split_Rabs; lra).
    replace (f x * g x / g x - a * b / b) with (f x - a) by now field. lra.
  Qed.

  (** P holds of a trial and any error from C·noise up, for one C. As this is a filter, finitely
      many quantities can share their constant. *)
  Definition at_order (P : Trial * R -> Prop) :=
    exists C, 0 <= C /\ eventually (fun x => forall error, C * noise x <= error -> P (x, error)).

  Lemma noise_nonnegative : eventually (fun x => 0 <= noise x).
  Proof. exists 1. split; [lra | easy]. Qed.

  #[export] Instance at_order_filter : Filter at_order.
  Proof.
    split.
    - intros P All. exists 0. split; [lra | now apply surely].
    - intros P Q Goal (C & Nonnegative & FromP) (C' & Nonnegative' & FromQ) Implies.
      exists (C + C'). split; [lra |].
      apply (almost_combine _ _ _ (almost_both FromP FromQ) noise_nonnegative).
      intros x [HoldsP HoldsQ] Noise error Large. apply Implies; [apply HoldsP | apply HoldsQ]; nra.
  Qed.

  Lemma near_at_order {f a} : near f a -> at_order (fun p => Rabs (f (fst p) - a) <= snd p).
  Proof.
    intros [C Bound]. exists (Rabs C). split; [apply Rabs_pos |]. pose proof (Rle_abs C).
    apply (almost_combine _ _ _ Bound noise_nonnegative). simpl. intros. nra.
  Qed.
End Trials.

(** Of finitely many numbers, only 0 is smaller than a small enough gap. *)
Lemma gap_exists n (f : nat -> nat -> R) eps : 0 < eps -> exists gap, 0 < gap < eps /\
  forall i j, (i < n)%nat -> (j < n)%nat -> Rabs (f i j) < 3 * gap -> f i j = 0.
Proof.
  intros Positive.
  assert (Small : eventually (fun gap => gap) (fun gap =>
    forall i, (i < n)%nat -> forall j, (j < n)%nat -> Rabs (f i j) < 3 * gap -> f i j = 0)).
  { apply almost_each_below. intros i _. apply almost_each_below. intros j _.
    destruct (Req_dec (f i j) 0) as [| Nonzero]; [now apply surely |].
    apply (almost_weaken (noise_vanishes _ 3 _ (Rabs_pos_lt _ Nonzero))). intros. lra. }
  destruct Small as (limit & Positive' & Small). exists (Rmin limit eps / 2).
  pose proof (Rmin_l limit eps). pose proof (Rmin_r limit eps).
  pose proof (Rmin_pos limit eps Positive' Positive).
  split; [lra |]. intros i j I J. apply Small; (assumption || lra).
Qed.
