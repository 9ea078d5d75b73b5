(** The specification of recovery by the nuclear norm. *)

From AttentionClaims Require Export Specification.

(** * Low rank, by the nuclear norm (A §5) *)

(** The vectors u_0, …, u_(n−1) have length 1, and are orthogonal to one another. *)
Definition orthonormal d n (u : nat -> vector) := forall i j, (i < n)%nat -> (j < n)%nat ->
  dot d (u i) (u j) = if j =? i then 1 else 0.

(** The matrix Σ s_l · u_l v_lᵀ, of n terms. *)
Definition outer_sum n (s : vector) (u v : nat -> vector) : matrix :=
  fun i j => sum n (fun l => s l * u l i * v l j).

(** A singular value decomposition of M, with the singular values s_0 ≥ s_1 ≥ … ≥ 0. *)
Definition is_svd d (M : matrix) (s : vector) (u v : nat -> vector) :=
  orthonormal d d u /\ orthonormal d d v /\ (forall i j, (i <= j < d)%nat -> 0 <= s j <= s i) /\
  same_matrix d M (outer_sum d s u v).

(** The nuclear norm is the sum of the singular values. *)
Definition has_nuclear_norm d (M : matrix) (N : R) :=
  exists s u v, is_svd d M s u v /\ N = sum d s.

(** Every matrix has a singular value decomposition, and all of them give the same sum.
    Side result of: rop-recovery *)
Definition nuclear_norm_well_defined : Prop := forall d M, exists! N, has_nuclear_norm d M N.

(** The rank-one projections a_lᵀ M b_l. *)
Definition projections d (a b : nat -> vector) (M : matrix) : vector :=
  fun l => score d M (a l) (b l).

(** M solves A's program (2): of the matrices whose m projections are y, none has a smaller
    nuclear norm. *)
Definition is_minimiser d m a b (y : vector) (M : matrix) :=
  let feasible X := same_vector m (projections d a b X) y in
  feasible M /\
  forall M' N N', feasible M' -> has_nuclear_norm d M N -> has_nuclear_norm d M' N' -> N <= N'.

(** Cai and Zhang's restricted uniform boundedness (RUB), with the constants C1 and C2. *)
Definition mean_size m (y : vector) : R := sum m (fun l => Rabs (y l)) / INR m.
Definition has_rub d m a b (order : nat) (C1 C2 : R) := forall M, rank_at_most d order M ->
  C1 * frobenius d M <= mean_size m (projections d a b M) <= C2 * frobenius d M.

(** A, v1 Theorem 5.1, given RUB: a matrix of rank at most r solves the program for its own
    projections, and no other matrix does. That Gaussian a and b have RUB is not proved here.
    Claim: rop-recovery
    Given: RUB of order kr with C2/C1 < √k *)
Definition rub_recovery : Prop := forall d r m a b k C1 C2 W,
  (2 <= k)%nat -> 0 < C1 -> C2 / C1 < sqrt (INR k) -> has_rub d m a b (k * r) C1 C2 ->
  rank_at_most d r W ->
  forall M, is_minimiser d m a b (projections d a b W) M <-> same_matrix d M W.

(** A, v1 Theorem 5.2, given RUB. The learner returns a solution of the program, and that is W.
    Claim: low-rank-recovery
    Given: RUB of order kr with C2/C1 < √k, and a_l·v ≠ 0 *)
Definition low_rank_recovery_given_rub : Prop := forall d r m a b k C1 C2,
  (2 <= k)%nat -> 0 < C1 -> C2 / C1 < sqrt (INR k) -> has_rub d m a b (k * r) C1 C2 ->
  exists L, forall W v, rank_at_most d r W -> (forall l, (l < m)%nat -> dot d (a l) v <> 0) ->
  let found := output (attention d W v) L in
  asks (attention d W v) L (d + m) (tokens 2) /\
  is_minimiser d m a b (projections d a b W) (W_of found) /\ same_head d found (Head W v).
