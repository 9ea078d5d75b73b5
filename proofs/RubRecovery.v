(** Paper A, v1 Theorem 5.1, given RUB.

    Let M have the projections of W, and no larger a nuclear norm. Then the first r singular values
    of the error M − W hold at least half of their sum. So the error's first kr terms outweigh the
    others, yet the two parts have opposite projections. RUB allows that only if the error is 0. *)

From AttentionClaims Require Export Mirsky.
From AttentionClaims Require Import LowerBound.

(** * Cutting a matrix into pieces of rank n *)

Definition piece n j s u v : matrix := outer_sum n (block n j s) (block n j u) (block n j v).

Section Pieces.
  Context {d M s u v} (Svd : is_svd d M s u v) (End : zero_from d s) (n : nat).

  Lemma frobenius_of_piece j : frobenius d (piece n j s u v) = norm n (block n j s).
  Proof.
    destruct Svd as (U & V & _). unfold frobenius, norm, piece. f_equal.
    rewrite inner_with_outer_sum. apply sum_ext. intros l L. rewrite score_outer_sum. unfold block.
    destruct (Nat.le_gt_cases d (j * n + l)) as [->%End | Within]; [ring |].
    rewrite (sum_single _ _ l L).
    - rewrite (member_is_unit U), (member_is_unit V) by easy. ring.
    - intros i _ Other. destruct (Nat.le_gt_cases d (j * n + i)) as [->%End | Within']; [ring |].
      rewrite U by easy. destruct (Nat.eqb_spec (j * n + l) (j * n + i)); [lia | ring].
  Qed.

  Lemma sum_of_pieces count x y : (d <= count * n)%nat ->
    score d M x y = sum count (fun j => score d (piece n j s u v) x y).
  Proof.
    intros Enough. rewrite (svd_score Svd), <- (sum_past_end d (count * n)), sum_blocks; [| | easy].
    - apply sum_ext. intros j _. symmetry. apply score_outer_sum.
    - intros l ->%End. ring.
  Qed.
End Pieces.

(** * What RUB forbids *)

(** Of vectors that add up to 0, the first is no larger than the others together. *)
Lemma mean_size_of_first m count (y : nat -> vector) :
  (forall l, (l < m)%nat -> sum (S count) (fun j => y j l) = 0) ->
  mean_size m (y O) <= sum count (fun j => mean_size m (y (S j))).
Proof.
  intros Cancel. unfold mean_size, Rdiv.
  erewrite (sum_ext count) by (intros; apply Rmult_comm).
  rewrite sum_scale, sum_swap, Rmult_comm. apply Rmult_le_compat_l.
  { destruct (pos_INR m) as [?%Rinv_0_lt_compat | <-]; [| rewrite Rinv_0]; lra. }
  apply sum_le. intros l L%Cancel. rewrite (sum_split 1 count) in L. simpl in L.
  replace (y O l) with (- sum count (fun j => y (S j) l)) by lra. rewrite Rabs_Ropp. clear L Cancel.
  induction count as [| j IH]; simpl; [rewrite Rabs_R0; lra |].
  apply (Rle_trans _ _ _ (Rabs_triang _ _)). lra.
Qed.

Section Recovery.
  Context {d r m a b k C1 C2} (K : (2 <= k)%nat) (Positive : 0 < C1)
    (Ratio : C2 / C1 < sqrt (INR k)) (Rub : has_rub d m a b (k * r) C1 C2).

  (** If the projections of E are 0, and its first r singular values hold at least half of their
      sum, then those values are 0. *)
  Lemma null_space_property E s u v : is_svd d E s u v -> descending s -> zero_from d s ->
    same_vector m (projections d a b E) zero -> sum d s <= 2 * sum r s -> sum r s <= 0.
  Proof.
    intros Svd Descending End Unseen Half.
    destruct (Nat.eq_0_gt_0_cases r) as [-> | Rank]; [simpl; lra |].
    set (n := (k * r)%nat) in *. assert (Long : (r <= n /\ d <= S d * n)%nat) by (unfold n; nia).
    set (later := sum d (fun j => norm n (block n (S j) s))).
    set (size j := mean_size m (projections d a b (piece n j s u v))).
    assert (Bounds : forall j, C1 * norm n (block n j s) <= size j <= C2 * norm n (block n j s)).
    { intros j. rewrite <- (frobenius_of_piece Svd End). apply Rub, rank_of_outer_sum. }
    assert (Balance : C1 * norm n s <= C2 * later).
    { apply (Rle_trans _ (size O)); [apply (Bounds O) |].
      apply (Rle_trans _ (sum d (fun j => size (S j)))).
      - apply (mean_size_of_first m d (fun j => projections d a b (piece n j s u v))).
        intros l L. unfold projections. rewrite <- (sum_of_pieces Svd End) by easy.
        now apply Unseen.
      - unfold later. rewrite <- sum_scale. apply sum_le. intros j _. apply Bounds. }
    assert (Dominates : sqrt (INR k) * later <= norm n s).
    { apply first_block_dominates; try easy. now rewrite (sum_past_end d). }
    assert (Margin : C2 < sqrt (INR k) * C1).
    { replace C2 with (C2 / C1 * C1) by (field; lra). now apply Rmult_lt_compat_r. }
    assert (Later : 0 <= later) by (apply sum_nonneg; intros; apply norm_nonneg).
    assert (No_later : later = 0) by nra.
    assert (No_first : norm n s = 0) by (pose proof (norm_nonneg n s); nra).
    apply Req_le, sum_zero. intros i I. apply (norm_zero_iff n s); [easy | lia].
  Qed.

  (** A rival has the projections of W, and no larger a nuclear norm. Only W itself is one. *)
  Lemma no_rival W M N_W N_M : rank_at_most d r W ->
    same_vector m (projections d a b M) (projections d a b W) ->
    has_nuclear_norm d W N_W -> has_nuclear_norm d M N_M -> N_M <= N_W -> same_matrix d M W.
  Proof.
    intros Rank Feasible Norm_W Norm_M Rival.
    destruct (svd_exists d (difference M W)) as (s & p & q & Svd & Descending & End).
    pose proof (mirsky d r W M N_W N_M s p q Rank Norm_W Norm_M Svd Descending) as Mirsky.
    assert (Half : sum d s <= 2 * sum r s) by lra.
    assert (Nothing : sum r s <= 0).
    { apply (null_space_property _ s p q Svd); try easy. intros l L. unfold projections.
      rewrite score_difference. now apply Rminus_diag_eq, Feasible. }
    intros i I j J. apply Rminus_diag_uniq. destruct Svd as (_ & _ & _ & Terms).
    etransitivity; [now apply Terms |]. apply sum_zero. intros l L.
    pose proof (descending_nonneg s Descending) as Nonneg.
    replace (s l) with 0; [ring |].
    pose proof (term_le_sum d s l Nonneg L). specialize (Nonneg l). lra.
  Qed.
End Recovery.

Theorem rub_recovery_holds : rub_recovery.
Proof.
  intros d r m a b k C1 C2 W K Positive Ratio Rub Rank M.
  pose proof (no_rival K Positive Ratio Rub W) as No_rival.
  destruct (nuclear_norm_exists d W) as [N_W Norm_W]. split.
  - (* W is feasible, so a minimiser is a rival. *)
    intros [Feasible Least]. destruct (nuclear_norm_exists d M) as [N_M Norm_M].
    apply (No_rival M N_W N_M); try easy. now apply (Least W).
  - (* A feasible matrix of smaller norm would be a rival, and so W itself. *)
    intros Same. split; [intros l _; now apply score_ext |]. intros M' N N' Feasible Norm Norm'.
    rewrite (nuclear_norm_unique d M W N N_W) by easy.
    destruct (Rle_or_lt N_W N') as [| Smaller%Rlt_le]; [easy |].
    apply Req_le_sym, (nuclear_norm_unique d M' W); try easy. now apply (No_rival M' N_W N').
Qed.

(** * An instance: the four entries of a 2 × 2 matrix *)

Definition entry_row (l : nat) : vector := e (l / 2).
Definition entry_column (l : nat) : vector := e (l mod 2).

(** In four dimensions, ‖x‖₂ ≤ ‖x‖₁ ≤ 2‖x‖₂. *)
Lemma entries_have_rub order : has_rub 2 4 entry_row entry_column order (1/4) (1/2).
Proof.
  intros M _. set (x l := Rabs (M (l / 2)%nat (l mod 2)%nat)).
  assert (Mean : mean_size 4 (projections 2 entry_row entry_column M) = sum 4 x / 4).
  { unfold mean_size, projections, entry_row, entry_column. cbn [sum].
    rewrite !score_e by (cbn; lia). unfold x. simpl. field. }
  assert (Frobenius : frobenius 2 M = norm 4 x).
  { unfold frobenius, norm, dot, x. f_equal. simpl.
    rewrite <- !Rabs_mult, !Rabs_pos_eq by apply Rle_0_sqr. ring. }
  assert (Nonneg : forall l, 0 <= x l) by (intros; apply Rabs_pos).
  assert (Lower : norm 4 x <= sum 4 x).
  { apply sqrt_at_most; [now apply sum_nonneg |]. rewrite <- sum_scale. apply sum_le.
    intros l L. apply Rmult_le_compat_r; [easy | now apply term_le_sum]. }
  pose proof (sum_le_norm 4 x) as Upper.
  replace (INR 4) with (2 * 2) in Upper by (simpl; ring). rewrite sqrt_square in Upper by lra.
  rewrite Mean, Frobenius. lra.
Qed.

Lemma entries_ratio : (1/2) / (1/4) < sqrt (INR 5).
Proof.
  replace (1/2 / (1/4)) with (sqrt (2 * 2)) by (rewrite sqrt_square; lra).
  apply sqrt_lt_1_alt. simpl. lra.
Qed.

Lemma example_W_rank : rank_at_most 2 1 example_W.
Proof.
  (* It is e_0 e_1ᵀ, entry by entry. *)
  exists e, (fun j _ => e 1 j). intros i I j J.
  assert (i = 0 \/ i = 1)%nat as [-> | ->] by lia.
  all: assert (j = 0 \/ j = 1)%nat as [-> | ->] by lia.
  all: cbn; lra.
Qed.

Example rub_recovery_instance : satisfiable rub_recovery.
Proof.
  exists 2%nat, 1%nat, 4%nat, entry_row, entry_column, 5%nat, (1/4), (1/2), example_W.
  split; [lia | split; [lra |]].
  split; [apply entries_ratio | split; [apply entries_have_rub |]].
  split; [apply example_W_rank | now exists example_W].
Qed.
