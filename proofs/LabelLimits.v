(** What labels cannot give: the length of v, or its direction to every accuracy from a fixed count.

    A learner that asks for at most m labels has at most 2^m outputs, and finitely many outputs
    cannot be near every point of an arc. *)

From AttentionClaims Require Export Identities Norms.

Theorem labels_hide_scale_holds : labels_hide_scale.
Proof.
  intros d W v c X Positive. unfold labels_of. rewrite attention_scale.
  destruct Rle_dec, Rle_dec; nra.
Qed.

Example labels_hide_scale_instance : satisfiable labels_hide_scale.
Proof. exists 2%nat, example_W, example_v, 2, [e 0]. split; [lra | easy]. Qed.

(** Every output that L can reach with at most [most] labels. *)
Fixpoint outputs {A} (most : nat) (L : learner A) : list A :=
  match L, most with
  | Return a, _ => [a]
  | Ask _ _, O => []
  | Ask _ next, S m => outputs m (next 1) ++ outputs m (next (-1))
  end.

Lemma outputs_are_few {A} most (L : learner A) : (length (outputs most L) <= 2^most)%nat.
Proof.
  revert L. induction most as [| m IH]; intros [a | X next]; simpl; try lia.
  - pose proof (Nat.pow_nonzero 2 m). lia.
  - rewrite length_app. pose proof (IH (next 1)). pose proof (IH (next (-1))). lia.
Qed.

Lemma outputs_are_all {A} f most (L : learner A) : (length (queries (labels_of f) L) <= most)%nat ->
  In (output (labels_of f) L) (outputs most L).
Proof.
  revert L. induction most as [| m IH]; intros [a | X next]; simpl; auto; [lia |].
  intros Few%le_S_n%IH. apply in_or_app.
  assert (Label : labels_of f X = 1 \/ labels_of f X = -1)
    by (unfold labels_of; destruct Rle_dec; auto).
  destruct Label as [Label | Label]; rewrite Label in *; auto.
Qed.

(** To avoid each point in turn, keep the outer quarter of the interval that is further from it. *)
Lemma points_leave_a_gap n : forall width, 0 < width -> exists gap, 0 < gap /\
  forall points low, (length points <= n)%nat ->
  exists x, low <= x <= low + width /\ forall p, In p points -> gap <= Rabs (p - x).
Proof.
  induction n as [| n IH]; intros width Width.
  { exists 1. split; [lra |]. intros [| p rest] low Few; [| easy].
    exists low. split; [lra | easy]. }
  destruct (IH (width / 4)) as (gap & Gap & Avoids); [lra |].
  exists (Rmin gap (width / 4)). split; [apply Rmin_pos; lra |].
  intros [| p rest] low Few; [exists low; split; [lra | easy] |].
  set (quarter := if Rle_dec p (low + width / 2) then low + 3/4 * width else low).
  destruct (Avoids rest quarter (le_S_n _ _ Few)) as (x & Inside & Far).
  exists x. unfold quarter in Inside. split; [destruct Rle_dec; lra |]. intros q [<- | Other].
  - apply (Rle_trans _ _ _ (Rmin_r _ _)). unfold Rabs. destruct Rle_dec, Rcase_abs; lra.
  - apply (Rle_trans _ _ _ (Rmin_l _ _)), Far, Other.
Qed.

Theorem no_fixed_count_of_labels_holds : no_fixed_count_of_labels.
Proof.
  intros most. destruct (points_leave_a_gap (2^most) (1/4)) as (gap & Gap & Avoids); [lra |].
  exists (gap / 2). split; [lra |]. intros L.
  destruct (Avoids (map (fun h => v_of h O) (outputs most L)) (1/2)) as (x & Inside & Far).
  { rewrite length_map. apply outputs_are_few. }
  assert (Rest : 1/2 * (1/2) <= 1 - x * x) by nra.
  set (v := vector_of [x; sqrt (1 - x * x)]). exists v. repeat split.
  - rewrite <- sqrt_1. unfold norm. f_equal. cbv [dot sum v vector_of nth].
    rewrite sqrt_sqrt; lra.
  - apply Inside.
  - apply (Rle_trans _ _ _ (Rle_abs _)), abs_le_sqrt, Rest.
  - intros oracle Reached%outputs_are_all. apply (in_map (fun h => v_of h O)), Far in Reached.
    apply Rlt_le_trans with gap; [lra |]. apply (Rle_trans _ _ _ Reached).
    apply (entry_le_norm 2 (sub (v_of (output oracle L)) v) 0). lia.
Qed.

Example no_fixed_count_of_labels_instance : satisfiable no_fixed_count_of_labels.
Proof. now exists 144%nat. Qed.
