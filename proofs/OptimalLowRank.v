(** A head of rank at most r, from d + r(2d - r) queries. The scores u_iᵀWq_j form a table whose
    first r columns almost surely span the others. Gaussian elimination fills in such a table from
    those columns and r rows, and the table determines W. *)

From AttentionClaims Require Export Description ExactRecovery RandomVectors.

(** * Filling in a table *)

Definition first_columns_span n r (T : matrix) := forall j, (j < n)%nat ->
  exists c, forall i, (i < n)%nat -> T i j = sum r (fun k => c k * T i k).

(** Row p leaves a table of n + 1 rows, and the last row takes its place. *)
Definition old_row (n p i : nat) : nat := if i =? p then n else i.
Definition new_row (n p i : nat) : nat := if i =? n then p else i.

(** Read a table of size n, where [read i j] reads one entry. Each of r steps reads the first
    column and a pivot row p. It subtracts from every row the multiple of row p that clears the
    first column, and goes on with the smaller table that is left. After r steps that table is 0. *)
Fixpoint skeleton (r n : nat) (read : nat -> nat -> learner R) : learner matrix :=
  match r, n with
  | S r, S n =>
      column <- for_each 0 (S n) (fun i => read i O) ;;
      let p := pivot (S n) column in
      row <- for_each 0 n (fun j => read p (S j)) ;;
      let removed i j := column i / column p * row j in
      rest <- skeleton r n (fun i j =>
        entry <- read (old_row n p i) (S j) ;; Return (entry - removed (old_row n p i) j)) ;;
      Return (fun i => prepend (column i)
        (fun j => if i =? p then row j else rest (new_row n p i) j + removed i j))
  | _, _ => Return (fun _ => zero)
  end.

Lemma skeleton_cost oracle allowed r : forall n read, (r <= n)%nat ->
  (forall i j, asks oracle (read i j) 1 allowed) ->
  asks oracle (skeleton r n read) (r * (2 * n - r)) allowed.
Proof.
  induction r as [| r IH]; intros n read Fits Single; [apply asks_return |].
  destruct n as [| n]; [lia |].
  replace (S r * (2 * S n - S r))%nat with (S n * 1 + (n * 1 + r * (2 * n - r)))%nat by nia.
  cbn [skeleton]. do 2 (apply asks_bind; [now apply asks_for_each_alike |]).
  apply asks_then_return, IH; [lia |]. intros i j. apply asks_then_return, Single.
Qed.

Lemma pivot_in_range n column : (pivot (S n) column < S n)%nat.
Proof.
  enough (AtMost : forall m, (pivot m column <= m - 1)%nat) by (specialize (AtMost (S n)); lia).
  induction m; simpl; [| destruct Req_EM_T]; lia.
Qed.

(** This covers a column of zeros, as where the rank is below r: every multiple is then 0. *)
Lemma pivot_clears n column i : (i < n)%nat ->
  column i / column (pivot n column) * column (pivot n column) = column i.
Proof.
  intros I. destruct (nonzero_or_zero n column) as [Nonzero | Zero].
  - field. now apply pivot_nonzero.
  - rewrite (Zero i I). unfold zero, Rdiv. ring.
Qed.

Lemma old_row_in_range n p i : (i < n)%nat -> (old_row n p i < S n)%nat.
Proof. unfold old_row. destruct (i =? p); lia. Qed.

Lemma row_survives n p i : (p < S n)%nat -> (i < S n)%nat -> i <> p ->
  (new_row n p i < n)%nat /\ old_row n p (new_row n p i) = i.
Proof.
  intros P I Other. unfold old_row, new_row. destruct (Nat.eqb_spec i n).
  - rewrite Nat.eqb_refl. lia.
  - destruct (Nat.eqb_spec i p); lia.
Qed.

(** Row operations keep the relations between columns, and the cleared column drops out of them. *)
Lemma elimination_keeps_span n r T p (multiple : nat -> R) :
  first_columns_span (S n) (S r) T -> (p < S n)%nat ->
  (forall i, (i < S n)%nat -> multiple i * T p O = T i O) ->
  first_columns_span n r
    (fun i j => T (old_row n p i) (S j) - multiple (old_row n p i) * T p (S j)).
Proof.
  intros Spans P Clears j J. destruct (Spans (S j) ltac:(lia)) as [c Combination].
  exists (fun k => c (S k)). intros i I%(old_row_in_range n p). set (old := old_row n p i) in *.
  rewrite (sum_ext r _ (fun k => c (S k) * T old (S k) + - multiple old * (c (S k) * T p (S k))))
    by (intros; ring).
  rewrite sum_add, sum_scale, (Combination old I), (Combination p P), !sum_first, <- (Clears old I).
  ring.
Qed.

Lemma skeleton_correct oracle r : forall n read T, first_columns_span n r T ->
  same_matrix n (fun i j => output oracle (read i j)) T ->
  same_matrix n (output oracle (skeleton r n read)) T.
Proof.
  induction r as [| r IH]; intros n read T Spans Reads i I j J.
  { destruct (Spans j J) as [c ->]; easy. }
  destruct n as [| n]; [lia |]. cbn [skeleton]. rewrite !output_bind. cbn [output].
  set (column := output oracle (for_each 0 (S n) _)). set (p := pivot (S n) column).
  set (row := output oracle (for_each 0 n _)).
  assert (P : (p < S n)%nat) by apply pivot_in_range.
  assert (Column : forall i, (i < S n)%nat -> column i = T i O).
  { intros k K. unfold column. rewrite output_for_each by easy. apply Reads; lia. }
  assert (Row : forall j, (j < n)%nat -> row j = T p (S j)).
  { intros k K. unfold row. rewrite output_for_each by easy. apply Reads; lia. }
  assert (Clears : forall i, (i < S n)%nat -> column i / column p * T p O = T i O).
  { intros k K. rewrite <- !Column by easy. now apply pivot_clears. }
  destruct j as [| j]; cbn [prepend]; [now apply Column |].
  destruct (Nat.eqb_spec i p) as [-> | Other]; [apply Row; lia |].
  destruct (row_survives n p i P I Other) as [New Back].
  rewrite (IH n _ _ (elimination_keeps_span n r T p _ Spans P Clears)); [| | easy | lia].
  - rewrite Back, Row by lia. ring.
  - intros k K%(old_row_in_range n p) l L. rewrite output_bind. cbn [output].
    now rewrite (Reads _ K (S l)), Row by lia.
Qed.

(** * The table of scores *)

(** W is KQᵀ, and Qᵀ has r rows. Each Qᵀq_j is a combination of the first r, and so is Wq_j. *)
Lemma scores_span_almost_surely d r W u : (r <= d)%nat -> rank_at_most d r W ->
  almost_all_vectors d d (fun q => first_columns_span d r (fun i j => score d W (u i) (q j))).
Proof.
  intros Fits (K & Q & Factors).
  assert (Score : forall x y,
    score d W x y = dot r (fun l => dot d x (fun i => K i l)) (fun l => dot d (transpose Q l) y)).
  { intros x y. rewrite (score_ext d _ _ x y Factors), <- dot_adjoint. apply dot_ext; [easy |].
    intros i _. now rewrite (dot_adjoint r d (transpose Q)). }
  apply (almost_weaken (spans_almost_surely d r d (transpose Q) Fits)). intros q Spans j _.
  destruct (Spans (q j)) as [c Matches]. exists c. intros i _.
  rewrite Score, (dot_ext r _ _ _ (fun l => dot r (fun k => dot d (transpose Q l) (q k)) c)
    (fun _ _ => eq_refl)).
  - rewrite dot_adjoint, dot_comm. apply sum_ext. intros k _. now rewrite Score.
  - intros l L. rewrite (dot_comm r). now apply Matches.
Qed.

(** The solution W of the linear equations u_iᵀWq_j = T_ij. *)
Definition from_scores d (u q : nat -> vector) (T : matrix) : matrix := fun k l =>
  maximum (fun x => exists W, same_matrix d T (fun i j => score d W (u i) (q j)) /\ x = W k l).

Lemma from_scores_exact d u q T W : is_basis d u -> is_basis d q ->
  same_matrix d T (fun i j => score d W (u i) (q j)) -> same_matrix d (from_scores d u q T) W.
Proof.
  intros BasisU BasisQ Solves k K l L. apply maximum_is; [now exists W |].
  intros x (W' & Solves' & ->). apply Req_le, (bases_determine d u q); try easy.
  intros i j I J. now rewrite <- (Solves i I j J), (Solves' i I j J).
Qed.

(** * The learner *)

Definition optimal_learner d r (u q : nat -> vector) : learner head :=
  v <- read_values d ;;
  T <- skeleton r d (fun i j =>
    y <- ask (probe (u i) (q j)) ;; Return (read_score d v (u i) (q j) y)) ;;
  Return (Head (from_scores d u q T) v).

Lemma optimal_learner_cost oracle d r u q : (r <= d)%nat ->
  asks oracle (optimal_learner d r u q) (d + r * (2 * d - r)) (tokens 2).
Proof.
  intros Fits. apply asks_bind; [apply read_values_cost |].
  apply asks_then_return, skeleton_cost; [easy |]. intros i j.
  apply asks_then_return, asks_one, tokens_probe.
Qed.

Lemma optimal_learner_correct d r u q W v :
  is_basis d u -> is_basis d q -> (forall i, (i < d)%nat -> dot d (u i) v <> 0) ->
  first_columns_span d r (fun i j => score d W (u i) (q j)) ->
  same_head d (output (attention d W v) (optimal_learner d r u q)) (Head W v).
Proof.
  intros BasisU BasisQ Visible Spans. unfold optimal_learner. rewrite !output_bind.
  split; [| apply read_values_exact]. apply from_scores_exact, skeleton_correct; try easy.
  intros i I j J. apply read_score_exact; auto using read_values_exact.
Qed.

Theorem optimal_low_rank_holds : optimal_low_rank.
Proof.
  intros d r Fits. exists (optimal_learner d r). intros W v Rank Nonzero. unfold almost_all_probes.
  apply (almost_combine _ _ _ (basis_almost_surely d)
    (probes_meet_v_almost_surely_holds d d v Nonzero)). intros u BasisU Visible.
  apply (almost_combine _ _ _ (basis_almost_surely d)
    (scores_span_almost_surely d r W u Fits Rank)).
  auto using optimal_learner_cost, optimal_learner_correct.
Qed.

Example optimal_low_rank_instance : satisfiable optimal_low_rank.
Proof.
  exists 2%nat, 1%nat. split; [lia |]. intros _. exists example_W, example_v.
  split; [| auto using example_v_nonzero]. exists e, (fun j _ => e 1 j).
  intros [| [| i]] I [| [| j]] J; try lia; cbn; lra.
Qed.
