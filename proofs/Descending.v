(** Inequalities for a descending sequence, such as that of the singular values. *)

From AttentionClaims Require Export SingularValues.
From AttentionClaims Require Import LowerBound.

Lemma sum_longer n m s : (forall i, 0 <= s i) -> (n <= m)%nat -> sum n s <= sum m s.
Proof. intros Nonneg. induction 1 as [| m _ IH]; simpl; [| specialize (Nonneg m)]; lra. Qed.

Lemma sum_past_end n m s : zero_from n s -> (n <= m)%nat -> sum m s = sum n s.
Proof. intros End. induction 1 as [| m Past IH]; simpl; [| rewrite (End m Past)]; lra. Qed.

Lemma descending_nonneg s : descending s -> forall i, 0 <= s i.
Proof. intros Descending i. now apply (Descending i i). Qed.

Lemma sum_at_least n s c : (forall i, (i < n)%nat -> c <= s i) -> INR n * c <= sum n s.
Proof. rewrite <- sum_const. apply sum_le. Qed.

(** Weights in [0, 2] that add up to at most 2r gain most on the first r terms. *)
Lemma weights_gain_most_first d r s c : descending s -> (r <= d)%nat ->
  (forall i, (i < d)%nat -> 0 <= c i <= 2) -> sum d c <= 2 * INR r ->
  sum d (fun i => s i * c i) <= 2 * sum r s.
Proof.
  intros Descending Room Weights Total.
  assert (Early : sum r (fun i => s i * c i) <= sum r (fun i => s r * c i + 2 * (s i + - s r))).
  { apply sum_le. intros i I.
    assert (0 <= s r <= s i) by (apply Descending; lia).
    assert (0 <= c i <= 2) by (apply Weights; lia). nra. }
  assert (Late : sum (d - r) (fun i => s (r + i)%nat * c (r + i)%nat) <=
                 sum (d - r) (fun i => s r * c (r + i)%nat)).
  { apply sum_le. intros i I. apply Rmult_le_compat_r; [apply Weights | apply Descending]; lia. }
  rewrite sum_add, !sum_scale, sum_add, sum_const in Early. rewrite sum_scale in Late.
  replace d with (r + (d - r))%nat in Total |- * by lia. rewrite sum_split in Total |- *.
  pose proof (descending_nonneg s Descending r). nra.
Qed.

(** * Blocks of n terms *)

Definition block {A} n j (s : nat -> A) : nat -> A := fun i => s (j * n + i)%nat.

(** √n·‖s‖ is at most the geometric mean of n·s_0 and Σ s_i, and so at most their average. *)
Lemma norm_of_descending n s : descending s ->
  sqrt (INR n) * norm n s <= (INR n * s O + sum n s) / 2.
Proof.
  intros Descending. pose proof (descending_nonneg s Descending) as Nonneg.
  assert (Squares : dot n s s <= s O * sum n s).
  { rewrite <- sum_scale. apply sum_le. intros i _.
    apply Rmult_le_compat_r; [easy | apply Descending; lia]. }
  pose proof (pos_INR n). pose proof (Nonneg O). pose proof (sum_nonneg n s Nonneg).
  unfold norm. rewrite <- sqrt_mult_alt by easy. apply sqrt_at_most; [nra |].
  apply Rle_trans with (INR n * (s O * sum n s)); [now apply Rmult_le_compat_l |].
  pose proof (Rle_0_sqr (INR n * s O - sum n s)) as Square. unfold Rsqr in Square. lra.
Qed.

(** A block's first term is at most the mean of the block before it, so these bounds telescope. *)
Lemma later_blocks n s count : descending s ->
  sqrt (INR n) * sum count (fun j => norm n (block n (S j) s)) + INR n * s (S count * n)%nat / 2 <=
  INR n * s n / 2 + sum (S count * n) s - sum n s.
Proof.
  intros Descending. induction count as [| j IH].
  - rewrite Nat.mul_1_l. simpl. lra.
  - assert (Norm : sqrt (INR n) * norm n (block n (S j) s) <=
                   (INR n * block n (S j) s O + sum n (block n (S j) s)) / 2).
    { apply norm_of_descending. intros i i' Order. apply Descending. lia. }
    assert (Next : INR n * s (S j * n + n)%nat <= sum n (block n (S j) s)).
    { apply sum_at_least. intros i I. apply Descending. lia. }
    rewrite (Nat.mul_succ_l (S j)), sum_split. cbn [sum]. unfold block in *.
    rewrite Nat.add_0_r in Norm. lra.
Qed.

Lemma sum_le_norm r s : sum r s <= sqrt (INR r) * norm r s.
Proof.
  replace (sum r s) with (dot r (fun _ => 1) s) by (apply sum_ext; intros; ring).
  replace (INR r) with (dot r (fun _ => 1) (fun _ => 1)) by (unfold dot; rewrite sum_const; ring).
  apply (Rle_trans _ _ _ (Rle_abs _)), cauchy_schwarz.
Qed.

(** If the first r terms hold half of the sum, then the first block of kr terms is at least √k
    times as long as all the others together. This is where k ≥ 2 is needed. *)
Lemma first_block_dominates k r s count : descending s -> (2 <= k)%nat -> (1 <= r)%nat ->
  sum (S count * (k * r)) s <= 2 * sum r s ->
  sqrt (INR k) * sum count (fun j => norm (k * r) (block (k * r) (S j) s)) <= norm (k * r) s.
Proof.
  intros Descending K Rank Half. set (n := (k * r)%nat) in *.
  pose proof (descending_nonneg s Descending) as Nonneg.
  assert (Long : (2 * r <= n)%nat) by (now apply Nat.mul_le_mono_r).
  assert (Middle : INR n * s n / 2 <= sum n s - sum r s).
  { assert (INR (n - r) * s n <= sum (n - r) (fun i => s (r + i)%nat)) as Floor
      by (apply sum_at_least; intros; apply Descending; lia).
    rewrite minus_INR in Floor by lia. replace n with (r + (n - r))%nat at 3 by lia.
    rewrite sum_split. apply le_INR in Long. rewrite mult_INR in Long. simpl in Long.
    specialize (Nonneg n). nra. }
  assert (Later : sqrt (INR n) * sum count (fun j => norm n (block n (S j) s)) <= sum r s).
  { pose proof (later_blocks n s count Descending).
    pose proof (Rmult_le_pos _ _ (pos_INR n) (Nonneg (S count * n)%nat)). lra. }
  assert (First : norm r s <= norm n s) by (apply sqrt_le_1_alt, sum_longer; [intros; nra | lia]).
  apply (Rle_trans _ (norm r s)); [| easy].
  apply (Rmult_le_reg_l (sqrt (INR r))); [now apply sqrt_lt_R0, lt_0_INR |].
  rewrite <- Rmult_assoc, <- sqrt_mult_alt, <- mult_INR, Nat.mul_comm by apply pos_INR.
  exact (Rle_trans _ _ _ Later (sum_le_norm r s)).
Qed.
