(** A query of two tokens is one linear measurement of W, and fewer than d² leave W a direction
    in which to move unseen. *)

From AttentionClaims Require Export ExactRecovery.

Definition update (x : vector) (n : nat) (value : R) : vector :=
  fun i => if i =? n then value else x i.

Lemma dot_update n a x value : dot (S n) a (update x n value) = dot n a x + a n * value.
Proof.
  unfold dot, update. simpl. rewrite Nat.eqb_refl. f_equal.
  apply sum_ext. intros i I. destruct (Nat.eqb_spec i n); [lia | easy].
Qed.

(** Gaussian elimination: fewer equations than unknowns have a solution other than 0. *)
Lemma underdetermined n : forall rows, (length rows < n)%nat ->
  exists x, nonzero n x /\ forall a, In a rows -> dot n a x = 0.
Proof.
  induction n as [| n IH]; intros rows Few; [lia |].
  destruct (classic (exists p, In p rows /\ p n <> 0)) as [(p & Pivot & N) | None].
  - apply in_split in Pivot as (before & after & ->).
    set (eliminate a := sub a (scale (a n / p n) p)).
    destruct (IH (map eliminate (before ++ after))) as (x & (i & I & Xi) & Solves).
    { rewrite length_map. rewrite length_app in *. simpl in Few. lia. }
    exists (update x n (- dot n p x / p n)). split.
    + exists i. unfold update. destruct (Nat.eqb_spec i n); [lia | auto].
    + intros a [-> | Other]%in_elt_inv; rewrite dot_update; [now field |].
      specialize (Solves _ (in_map eliminate _ _ Other)). unfold eliminate in Solves.
      autorewrite with linear in Solves. lra.
  - exists (e n). split.
    + exists n. unfold e. rewrite Nat.eqb_refl. split; [lia | lra].
    + intros a A. rewrite dot_e_r by lia. apply NNPP. eauto.
Qed.

(** * A matrix as a vector of d² entries *)

Lemma sum_split n m f : sum (n + m) f = sum n f + sum m (fun j => f (n + j)%nat).
Proof. induction m; [rewrite Nat.add_0_r | rewrite Nat.add_succ_r]; simpl; lra. Qed.

Lemma sum_blocks n d f : sum (n * d) f = sum n (fun i => sum d (fun j => f (i * d + j)%nat)).
Proof. induction n; [easy |]. now rewrite Nat.mul_succ_l, sum_split, IHn. Qed.

Definition unflatten d (x : vector) : matrix := fun i j => x (i * d + j)%nat.
Definition outer d (u q : vector) : vector := fun k => u (k / d)%nat * q (k mod d)%nat.

Lemma score_unflatten d x u q : score d (unflatten d x) u q = dot (d * d) (outer d u q) x.
Proof.
  unfold score, dot, outer, unflatten. rewrite sum_blocks. apply sum_ext. intros i I.
  rewrite <- sum_scale. apply sum_ext. intros j J.
  rewrite <- (Nat.div_unique (i * d + j) d i j), <- (Nat.mod_unique (i * d + j) d i j) by lia. ring.
Qed.

(** * What a query sees of W *)

Definition measurement d (X : query) : vector :=
  outer d (sub (hd zero X) (last X zero)) (last X zero).
Definition moved d (W : matrix) (x : vector) : matrix := fun i => add (W i) (unflatten d x i).

Lemma unseen_move d W v X x : tokens 2 X -> dot (d * d) (measurement d X) x = 0 ->
  attention d (moved d W x) v X = attention d W v X.
Proof.
  intros [(y & ->) | (u & q & ->)]%short_query Unseen; [now rewrite !one_token |].
  unfold measurement in Unseen. rewrite <- score_unflatten in Unseen. cbn [probe hd last] in Unseen.
  replace (sub (add q u) q) with u in Unseen by (extensionality i; unfold add, sub; ring).
  rewrite !two_tokens. do 3 f_equal. rewrite <- (Rplus_0_r (score d W _ _)), <- Unseen.
  unfold score. rewrite <- dot_add_r. apply dot_ext; [easy |]. intros i _. apply dot_add_l.
Qed.

(** With fewer queries, W and a moved W get the same answers, and so the same output. *)
Theorem query_lower_bound_holds : query_lower_bound.
Proof.
  intros d L v _ Learns W. rewrite Nat.pow_2_r. apply Nat.nlt_ge. intros Few.
  destruct (Learns W) as [Short Finds].
  destruct (underdetermined (d * d) (map (measurement d) (queries (attention d W v) L)))
    as (x & (k & K & Moves) & Unseen); [now rewrite length_map |].
  destruct (Learns (moved d W x)) as [_ Finds'].
  destruct (same_answers L (attention d W v) (attention d (moved d W x) v)) as [Same _].
  { rewrite Forall_forall in *. auto using unseen_move, in_map. }
  assert (D : d <> O) by (intros ->; easy).
  pose proof (Nat.mod_upper_bound k d D) as J.
  assert (I : (k / d < d)%nat) by (pose proof (Nat.div_mod k d D); nia).
  specialize (Finds' _ I _ J). rewrite Same, (Finds _ I _ J) in Finds'.
  unfold moved, add, unflatten in Finds'.
  rewrite Nat.mul_comm, <- Nat.div_mod in Finds' by easy. lra.
Qed.

Example query_lower_bound_instance : satisfiable query_lower_bound.
Proof.
  exists 2%nat, (exact_learner 2), example_v. pose proof example_v_nonzero.
  split; [easy | split; [| now exists example_W]].
  split; [apply exact_learner_cost | now apply exact_learner_correct].
Qed.
