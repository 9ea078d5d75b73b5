(** What is proved. Check this file against the papers; Coq checks all the others.

    Each statement is a definition of type [Prop]. Numbers are exact reals, and indices start
    at 0. "A" is v1 of Bhattamishra, Shah, Hahn and Kanade; "B" is the multi-head paper.

    The comment above a statement names its claim. A claim is shown as proved when Coq accepts
    all the statements that name it after "Claim". "Given" marks what a statement assumes beyond
    the claim's own hypotheses. A side result earns no label. *)

From Coq Require Export Reals List Permutation SetoidList SetoidPermutation.
Export ListNotations.
Open Scope R_scope.

(** * Vectors and matrices. At width d, only the entries below d count. *)

Definition vector := nat -> R.
Definition matrix := nat -> vector.
Fixpoint sum (n : nat) (term : nat -> R) : R :=
  match n with O => 0 | S k => sum k term + term k end.
Definition total {A} (l : list A) (term : A -> R) : R := fold_right (fun a s => term a + s) 0 l.

Definition zero : vector := fun _ => 0.
Definition e (i : nat) : vector := fun k => if k =? i then 1 else 0.
Definition add (x y : vector) : vector := fun i => x i + y i.
Definition sub (x y : vector) : vector := fun i => x i - y i.
Definition scale (c : R) (x : vector) : vector := fun i => c * x i.
Definition dot d (x y : vector) : R := sum d (fun i => x i * y i).
Definition norm d (x : vector) : R := sqrt (dot d x x).
Definition frobenius d (W : matrix) : R := sqrt (sum d (fun i => dot d (W i) (W i))).
Definition distance d (W W' : matrix) : R := frobenius d (fun i => sub (W i) (W' i)).
Definition nonzero d (x : vector) := exists i, (i < d)%nat /\ x i <> 0.
Definition same_vector d (x y : vector) := forall i, (i < d)%nat -> x i = y i.
Definition same_matrix d (W W' : matrix) := forall i, (i < d)%nat -> same_vector d (W i) (W' i).
Definition is_basis d (u : nat -> vector) :=
  forall x, same_vector d (fun i => dot d (u i) x) zero -> same_vector d x zero.
Definition rank_at_most d r (W : matrix) :=
  exists K Q : matrix, same_matrix d W (fun i j => dot r (K i) (Q j)).

Definition sigmoid (t : R) : R := 1 / (1 + exp (- t)).
Definition logit (p : R) : R := ln (p / (1 - p)).
Definition clip (p : R) : R := Rmin (Rmax p (sigmoid (- (1/2)))) (1 - sigmoid (- (1/2))).

(** * The models (A §3 and §4.1). A query is a list of tokens. *)

Definition query := list vector.
Record head := Head { W_of : matrix; v_of : vector }.
Record network := Network { units : nat; A_of : matrix; w_of : vector }.

(** [score d W x y] is xᵀWy, and [average d W X g] is Σ_i softmax(X W x_N)_i · g(x_i). *)
Definition score d (W : matrix) (x y : vector) : R := dot d x (fun i => dot d (W i) y).
Definition average d (W : matrix) (X : query) (g : vector -> R) : R :=
  let weight x := exp (score d W x (last X zero)) in
  total X (fun x => weight x * g x) / total X weight.
Definition attention d W v (X : query) : R := average d W X (fun x => dot d x v).
Definition multi_head d (heads : list head) (X : query) : R :=
  total heads (fun h => attention d (W_of h) (v_of h) X).
Definition feed_forward d (net : network) (z : vector) : R :=
  sum (units net) (fun k => w_of net k * Rmax 0 (dot d z (fun i => A_of net i k))).
Definition transformer d W net (X : query) : R :=
  feed_forward d net (fun i => average d W X (fun x => x i)).
Definition Aw (net : network) : vector := fun i => dot (units net) (A_of net i) (w_of net).

Definition same_function (f g : query -> R) := forall X, X <> [] -> f X = g X.
Definition same_head d h g := same_matrix d (W_of h) (W_of g) /\ same_vector d (v_of h) (v_of g).
Definition same_up_to_order d := PermutationA (same_head d).

(** The probe (u, q) is the query q + u; q. It may repeat q. *)
Definition probe (u q : vector) : query := [add q u; q].
Definition repeated (u q : vector) (m : nat) : query := add q u :: repeat q m.

(** * Learners. One returns a result, or asks a query and goes on from the answer.
    Every statement fixes its learner before the model, so the learner sees only answers. *)

Inductive learner (A : Type) := Return (result : A) | Ask (X : query) (next : R -> learner A).
Arguments Return {A}.
Arguments Ask {A}.
Fixpoint output {A} (oracle : query -> R) (L : learner A) : A :=
  match L with Return a => a | Ask X next => output oracle (next (oracle X)) end.
Fixpoint queries {A} (oracle : query -> R) (L : learner A) : list query :=
  match L with Return _ => [] | Ask X next => X :: queries oracle (next (oracle X)) end.

(** L asks exactly [count] queries, all of them [allowed]. *)
Definition asks {A} oracle (L : learner A) (count : nat) (allowed : query -> Prop) :=
  length (queries oracle L) = count /\ Forall allowed (queries oracle L).
Definition tokens (most : nat) (X : query) := (1 <= length X <= most)%nat.
Definition in_ball d radius most X := tokens most X /\ Forall (fun x => norm d x <= radius) X.
Definition within tau (allowed : query -> Prop) (oracle f : query -> R) :=
  forall X, allowed X -> Rabs (oracle X - f X) <= tau.
Definition close d eps_W eps_v (h : head) W v :=
  distance d (W_of h) W <= eps_W /\ norm d (sub (v_of h) v) <= eps_v.

(** * One head *)

(** A, equations (1) and (3).
    Claim: two-token-identity *)
Definition two_token_identity : Prop := forall d W v x u q,
  attention d W v [x] = dot d x v /\
  attention d W v (probe u q) = dot d q v + sigmoid (score d W u q) * dot d u v.

(** A, Theorem 4.1.
    Claim: exact-recovery *)
Definition exact_recovery : Prop := forall d, exists L, forall W v, nonzero d v ->
  asks (attention d W v) L (d + d^2) (tokens 2) /\
  same_head d (output (attention d W v) L) (Head W v).

(** Any d independent u with u·v ≠ 0 serve: no other head gives the same answers to them.
    Side result of: exact-recovery *)
Definition independent_probes_suffice : Prop := forall d u W v W' v',
  is_basis d u -> (forall i, (i < d)%nat -> dot d (u i) v <> 0) ->
  (forall i j X, (i < d)%nat -> (j < d)%nat -> In X [[e i]; probe (u i) (e j)] ->
     attention d W' v' X = attention d W v X) ->
  same_head d (Head W' v') (Head W v).

(** At v = 0 no learner finds every W, however many queries it asks.
    Side result of: exact-recovery *)
Definition zero_value_hides_W : Prop := forall d (L : learner head), (1 <= d)%nat ->
  exists W, ~ same_matrix d (W_of (output (attention d W zero) L)) W.

(** Ours: a learner that finds every W from at most two tokens a query always needs d² queries.
    Claim: query-lower-bound *)
Definition query_lower_bound : Prop := forall d (L : learner head) v, nonzero d v ->
  (forall W, Forall (tokens 2) (queries (attention d W v) L) /\
             same_matrix d (W_of (output (attention d W v) L)) W) ->
  forall W, (d^2 <= length (queries (attention d W v) L))%nat.

(** A, v1 Theorem 5.2, given the conclusion of Theorem 5.1: from the values a_kᵀ M b_k, [solve]
    returns every M of rank at most r. Gaussian a_k have a_k·v ≠ 0 with probability 1.
    Side result of: low-rank-recovery *)
Definition low_rank_recovery : Prop := forall d r m (a b : nat -> vector) solve,
  (forall M t, rank_at_most d r M -> same_vector m t (fun k => score d M (a k) (b k)) ->
               same_matrix d (solve t) M) ->
  exists L, forall W v, rank_at_most d r W -> (forall k, (k < m)%nat -> dot d (a k) v <> 0) ->
  asks (attention d W v) L (d + m) (tokens 2) /\
  same_head d (output (attention d W v) L) (Head W v).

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
    Almost all probes have a_l·v ≠ 0, by [probes_meet_v_almost_surely].
    Claim: low-rank-recovery
    Given: RUB of order kr with C2/C1 < √k *)
Definition low_rank_recovery_given_rub : Prop := forall d r m a b k C1 C2,
  (2 <= k)%nat -> 0 < C1 -> C2 / C1 < sqrt (INR k) -> has_rub d m a b (k * r) C1 C2 ->
  exists L, forall W v, rank_at_most d r W -> (forall l, (l < m)%nat -> dot d (a l) v <> 0) ->
  let found := output (attention d W v) L in
  asks (attention d W v) L (d + m) (tokens 2) /\
  is_minimiser d m a b (projections d a b W) (W_of found) /\ same_head d found (Head W v).

(** * One-layer Transformers (A §4.1) *)

(** The odd part is the head (W, Aw), and one token reaches the feed-forward net alone.
    Claim: transformer-recovery *)
Definition transformer_identities : Prop := forall d W net X x,
  transformer d W net X - transformer d W net (map (scale (-1)) X) = attention d W (Aw net) X /\
  transformer d W net [x] = feed_forward d net x.

(** So W needs no learner for the net.
    Claim: transformer-recovery *)
Definition transformer_recovers_W : Prop := forall d, exists L, forall W net, nonzero d (Aw net) ->
  asks (transformer d W net) L (2 * (d + d^2)) (tokens 2) /\
  same_matrix d (output (transformer d W net) L) W.

(** Given a learner that finds the net from n queries, the whole function is found.
    Claim: transformer-recovery
    Given: a learner for the feed-forward net *)
Definition transformer_recovery : Prop := forall d (net_learner : learner network),
  exists L, forall W net n, nonzero d (Aw net) ->
  let net_oracle X := feed_forward d net (last X zero) in
  asks net_oracle net_learner n (tokens 1) ->
  (forall z, feed_forward d (output net_oracle net_learner) z = feed_forward d net z) ->
  let found := output (transformer d W net) L in
  asks (transformer d W net) L (n + 2 * (d + d^2)) (tokens 2) /\ same_matrix d (fst found) W /\
  same_function (transformer d (fst found) (snd found)) (transformer d W net).

(** * Noise (A §6). An oracle is a function, so the same query always gets the same answer. *)

Definition clipped_logit_is_lipschitz (constant : R) := forall alpha estimate,
  sigmoid (- (1/2)) <= alpha <= 1 - sigmoid (- (1/2)) ->
  Rabs (logit (clip estimate) - logit alpha) <= constant * Rabs (estimate - alpha).

(** A, v1 Lemma 6.1.
    Claim: clipped-logit *)
Definition clipped_logit : Prop := forall alpha estimate,
  sigmoid (- (1/2)) <= alpha <= 1 - sigmoid (- (1/2)) ->
  Rabs (logit (clip estimate) - logit alpha) <= 5 * Rabs (estimate - alpha).

(** The lemma's middle bound, 2 + 2cosh(½), serves too. Ours: nothing smaller does.
    Claim: clipped-logit *)
Definition sharp_constant : Prop := forall constant,
  clipped_logit_is_lipschitz constant <-> 2 + 2 * cosh (1/2) <= constant.

(** The estimates of A's proof, from the probes (b·e_i, a·e_j). A takes a = ½ and b = 1/B. *)
Definition noisy_estimate (a b : R) (oracle : query -> R) : head :=
  let v i := oracle [e i] in
  let alpha i j := (oracle (probe (scale b (e i)) (scale a (e j))) - a * v j) / (b * v i) in
  Head (fun i j => logit (clip (alpha i j)) / (a * b)) v.

(** A, v1 Theorem 6.2, with the constants of its proof.
    Claim: noisy-recovery *)
Definition noisy_recovery : Prop := forall d B, exists L, forall W v mu eps_W eps_v oracle,
  (1 <= d)%nat -> 2 <= B -> frobenius d W <= B -> norm d v <= 1 ->
  0 < mu -> (forall i, (i < d)%nat -> mu <= Rabs (v i)) -> 0 < eps_W < 1 -> 0 < eps_v < 1 ->
  let tau := Rmin (mu / 2) (Rmin (eps_v / sqrt (INR d)) (mu * eps_W / (80 * B^2 * INR d))) in
  within tau (in_ball d 1 2) oracle (attention d W v) ->
  asks oracle L (d + d^2) (in_ball d 1 2) /\ close d eps_W eps_v (output oracle L) W v /\
  same_head d (output oracle L) (noisy_estimate (1/2) (1/B) oracle).

(** Ours: with a and b swapped, the same theorem holds with B in place of B².
    Side result of: noisy-recovery *)
Definition noisy_recovery_swapped : Prop := forall d B, exists L, forall W v mu eps_W eps_v oracle,
  (1 <= d)%nat -> 2 <= B -> frobenius d W <= B -> norm d v <= 1 ->
  0 < mu -> (forall i, (i < d)%nat -> mu <= Rabs (v i)) -> 0 < eps_W < 1 -> 0 < eps_v < 1 ->
  let tau := Rmin (mu / 2) (Rmin (eps_v / sqrt (INR d)) (mu * eps_W / (80 * B * INR d))) in
  within tau (in_ball d 1 2) oracle (attention d W v) ->
  asks oracle L (d + d^2) (in_ball d 1 2) /\ close d eps_W eps_v (output oracle L) W v /\
  same_head d (output oracle L) (noisy_estimate (1/B) (1/2) oracle).

(** Ours: ‖v‖ ≥ ν can replace the margin.
    Claim: margin-free-noise *)
Definition margin_free_noise : Prop := forall d B, exists L, forall W v nu eps_W eps_v oracle,
  2 <= B -> frobenius d W <= B -> 0 < nu -> nu <= norm d v <= 1 -> 0 < eps_W < 1 -> 0 < eps_v < 1 ->
  let tau := Rmin (eps_v / sqrt (INR d)) (nu * eps_W / (160 * B^2 * (INR d * sqrt (INR d)))) in
  within tau (in_ball d 1 2) oracle (attention d W v) ->
  asks oracle L (2 * d + d^2) (in_ball d 1 2) /\ close d eps_W eps_v (output oracle L) W v.

(** Ours: with no margin, the tolerance can be linear in ν, ε_W and 1/B.
    Claim: sharp-noise *)
Definition sharp_noise : Prop := forall d B, exists L, forall W v nu eps_W eps_v oracle,
  2 <= B -> frobenius d W <= B -> 0 < nu -> nu <= norm d v <= 1 -> 0 < eps_W < 1 -> 0 < eps_v < 1 ->
  let tau := Rmin (eps_v / sqrt (INR d)) (nu * eps_W / (400 * B * INR d)) in
  within tau (in_ball d 1 2) oracle (attention d W v) ->
  asks oracle L (d + 1 + d^2) (in_ball d 1 2) /\ close d eps_W eps_v (output oracle L) W v.

(** Ours: it can be no better than linear in them. At τ = 3ν·ε_W/B every learner misses some W,
    however many queries of at most two tokens in the unit ball it asks.
    Claim: sharp-noise *)
Definition sharp_noise_lower_bound : Prop := forall d B nu eps_W (L : learner head),
  (1 <= d)%nat -> 2 <= B -> 0 < nu <= 1 -> 0 < eps_W < 1/3 ->
  let tau := 3 * nu * eps_W / B in
  exists W v oracle, frobenius d W <= B /\ norm d v = nu /\
  within tau (in_ball d 1 2) oracle (attention d W v) /\
  eps_W < distance d (W_of (output oracle L)) W.

(** Ours: with tokens of norm s, noise τ costs C·τ/s, where C depends on the model alone.
    Claim: unbounded-tokens *)
Definition unbounded_tokens : Prop := forall d, exists L : R -> learner head,
  forall W v, nonzero d v -> exists C, forall tau s oracle, 2 <= s -> C * tau <= s ->
  within tau (in_ball d s 2) oracle (attention d W v) ->
  asks oracle (L s) (d + d^2) (in_ball d s 2) /\
  close d (C * tau / s) (C * tau / s) (output oracle (L s)) W v.

(** In the unit ball, by contrast, the answer 0 is within ‖v‖ of the truth, whatever W is.
    Claim: unbounded-tokens *)
Definition unit_ball_hides_W : Prop := forall d W v most,
  within (norm d v) (in_ball d 1 most) (fun _ => 0) (attention d W v).

(** * Labels (A v2, appendix B, reconstructed). The oracle gives only the sign of each answer. *)

Definition labels_of (f : query -> R) (X : query) : R := if Rle_dec 0 (f X) then 1 else -1.

(** d labels give the signs of v, and each of d + d² bisections takes k more.
    Claim: label-recovery *)
Definition label_recovery : Prop := forall d B mu k, exists L, forall W v eps,
  0 < B -> frobenius d W <= B -> norm d v = 1 ->
  0 < mu -> (forall i, (i < d)%nat -> mu <= Rabs (v i)) -> 0 < eps < 1 ->
  128 * Rmax 1 (B * INR d) / (mu * eps) <= 2^k ->
  let oracle := labels_of (attention d W v) in
  asks oracle L (d + (d + d^2) * k) (tokens 2) /\ close d eps eps (output oracle L) W v.

(** For B ≥ 0.01 that count is within the contract's, where n = ⌈log₂(2 + Bd/(με))⌉.
    Claim: label-recovery *)
Definition label_recovery_within_cap : Prop := forall d B mu n, exists L, forall W v eps,
  1/100 <= B -> frobenius d W <= B -> norm d v = 1 ->
  0 < mu -> (forall i, (i < d)%nat -> mu <= Rabs (v i)) -> 0 < eps < 1 ->
  2 + B * INR d / (mu * eps) <= 2^n ->
  let oracle := labels_of (attention d W v) in
  (length (queries oracle L) <= 2 * (d + d^2) * (n + 10))%nat /\
  Forall (tokens 2) (queries oracle L) /\ close d eps eps (output oracle L) W v.

(** Labels say nothing of the length of v.
    Claim: label-recovery *)
Definition labels_hide_scale : Prop := forall d W v c X, 0 < c ->
  labels_of (attention d W (scale c v)) X = labels_of (attention d W v) X.

(** Ours: the contract's count needs a lower bound on B. At B = με it does not grow as ε shrinks,
    yet no fixed count of labels finds v within every ε, even at d = 2, μ = ½ and W = 0.
    Side result of: label-recovery *)
Definition no_fixed_count_of_labels : Prop := forall most, exists eps, 0 < eps /\
  forall L : learner head, exists v, norm 2 v = 1 /\ 1/2 <= v 0%nat /\ 1/2 <= v 1%nat /\
  let oracle := labels_of (attention 2 (fun _ => zero) v) in
  (length (queries oracle L) <= most)%nat -> eps < norm 2 (sub (v_of (output oracle L)) v).

(** * Several heads (A §7, and B) *)

(** A, the construction that proves v1 Proposition 7.1.
    Claim: multi-head-non-identifiability *)
Definition shared_W_construction : Prop := forall d W b (weights : list R),
  Forall (Rle 0) weights -> total weights (fun w => w) = 1 ->
  same_function (multi_head d (map (fun w => Head W (scale w b)) weights)) (attention d W b).

(** A, v1 Proposition 7.1, for every model. Another order of the heads counts as other parameters.
    Claim: multi-head-non-identifiability *)
Definition non_identifiability : Prop := forall d heads, (1 <= d)%nat -> (2 <= length heads)%nat ->
  exists others, length others = length heads /\ ~ Forall2 (same_head d) heads others /\
  same_function (multi_head d heads) (multi_head d others).

(** A's remark in §7, with known subspaces. Subspace h has the orthonormal basis [P h k].
    Claim: orthogonal-heads *)
Definition orthogonal_heads : Prop := forall d (dimensions : list nat) (P : nat -> nat -> vector),
  let H := length dimensions in let dim h := nth h dimensions O in
  let projector h i j := sum (dim h) (fun k => P h k i * P h k j) in
  (forall h g k l, (h < H)%nat -> (g < H)%nat -> (k < dim h)%nat -> (l < dim g)%nat ->
     dot d (P h k) (P g l) = if ((h =? g) && (k =? l))%bool then 1 else 0) ->
  exists L, forall W v,
  (forall h, (h < H)%nat -> nonzero d (v h) /\
     same_vector d (v h) (fun i => dot d (projector h i) (v h)) /\
     same_matrix d (W h) (fun i j => score d (W h) (projector h i) (projector h j))) ->
  let oracle := multi_head d (map (fun h => Head (W h) (v h)) (seq 0 H)) in
  asks oracle L (list_sum (map (fun n => n + n^2)%nat dimensions)) (tokens 2) /\
  forall h, (h < H)%nat -> same_head d (output oracle L h) (Head (W h) (v h)).

(** Merge heads with equal W by adding their v, then drop those with v = 0. *)
Fixpoint merge d (h : head) (heads : list head) : list head :=
  match heads with
  | [] => [h]
  | g :: rest => if Req_EM_T (distance d (W_of h) (W_of g)) 0
                 then Head (W_of g) (add (v_of h) (v_of g)) :: rest else g :: merge d h rest
  end.
Definition canonical d (heads : list head) : list head :=
  filter (fun h => if Req_EM_T (norm d (v_of h)) 0 then false else true)
         (fold_right (merge d) [] heads).

(** B: merging and permuting heads are the only ambiguities.
    Claim: canonical-form *)
Definition canonical_form : Prop := forall d heads others,
  same_function (multi_head d (canonical d heads)) (multi_head d heads) /\
  (same_function (multi_head d heads) (multi_head d others) <->
   same_up_to_order d (canonical d heads) (canonical d others)).

(** A decoding is a list of pairs (r, c), and its sample at m is Σ c·r/(r + m). *)
Definition decoding d heads u q : list (R * R) :=
  map (fun h => (exp (score d (W_of h) u q), dot d u (v_of h))) heads.
Definition sample (pairs : list (R * R)) (m : nat) : R :=
  total pairs (fun p => snd p * fst p / (fst p + INR m)).
Definition decodable (pairs : list (R * R)) :=
  NoDup (map fst pairs) /\ Forall (fun p => 0 < fst p /\ snd p <> 0) pairs.

(** B: with m copies of q, the answer is rational in m.
    Claim: repeated-token-identity *)
Definition repeated_token_identity : Prop := forall d heads u q m, (1 <= m)%nat ->
  multi_head d heads (repeated u q m) - total heads (fun h => dot d q (v_of h)) =
  sample (decoding d heads u q) m.

(** B: the samples at m = 1..2H determine a decoding of at most H pairs.
    Claim: repeated-token-identity *)
Definition samples_determine_decoding : Prop := forall H pairs others,
  decodable pairs -> decodable others -> (length pairs <= H)%nat -> (length others <= H)%nat ->
  (forall m, (1 <= m <= 2 * H)%nat -> sample pairs m = sample others m) -> Permutation pairs others.

(** Our schedule for B's count. A bridge is two probes and a third whose scores are their sums. *)
Definition bridges d (u q : nat -> vector) :=
  map (fun i => ((u O, q O), (u i, q O), (add (u O) (u i), q O))) (seq 1 (d - 1)) ++
  map (fun '(i, j) => ((u i, q O), (u i, q j), (u i, add (q O) (q j))))
      (list_prod (seq 0 d) (seq 1 (d - 1))).
Definition probes d (u q : nat -> vector) : list (vector * vector) :=
  map (fun '(i, j) => (u i, q j)) (list_prod (seq 0 d) (seq 0 d)) ++ map snd (bridges d u q).
Definition schedule d H u q : list query :=
  [q O] :: map (fun '(p, m) => repeated (fst p) (snd p) m)
               (list_prod (probes d u q) (seq 1 (2 * H))).

(** The u and the q are bases, each probe can be decoded, and across a bridge only a head's own
    scores add up. *)
Definition general_position d u q (heads : list head) :=
  let s h p := score d (W_of h) (fst p) (snd p) in
  is_basis d u /\ is_basis d q /\
  (forall p, In p (probes d u q) -> decodable (decoding d heads (fst p) (snd p))) /\
  (forall p p' p'' a b c, In (p, p', p'') (bridges d u q) -> In a heads -> In b heads ->
     In c heads -> s a p + s b p' = s c p'' -> a = b).

(** B, v3 Theorem 5.1, given probes in general position. H need only bound the number of heads.
    Side result of: multi-head-recovery *)
Definition multi_head_recovery : Prop := forall d H u q, (1 <= d)%nat -> exists L, forall heads,
  (length (canonical d heads) <= H)%nat -> general_position d u q (canonical d heads) ->
  asks (multi_head d heads) L (4 * H * d^2 - 2 * H + 1) (tokens (2 * H + 1)) /\
  queries (multi_head d heads) L = schedule d H u q /\
  same_up_to_order d (output (multi_head d heads) L) (canonical d heads).

(** That condition excludes no model.
    Side result of: multi-head-recovery *)
Definition general_position_exists : Prop := forall d heads,
  exists u q, general_position d u q (canonical d heads).

(** * Random probes

    P holds for almost all x in ℝⁿ if for all but finitely many x_0, for all but finitely many
    x_1, and so on, P x holds. If P is measurable, Fubini's theorem then gives it probability 1
    for independent Gaussian coordinates. That step is not proved here. *)

Definition all_but_finitely_many (P : R -> Prop) :=
  exists exceptions : list R, forall t, ~ In t exceptions -> P t.

(** Draw the first n terms of a sequence, one after another. The later terms are [unused]. *)
Definition prepend {A} (first : A) (rest : nat -> A) : nat -> A :=
  fun i => match i with O => first | S k => rest k end.
Fixpoint in_turn {A} (almost_all : (A -> Prop) -> Prop) (unused : A) n (P : (nat -> A) -> Prop) :=
  match n with
  | O => P (fun _ => unused)
  | S k => almost_all (fun a => in_turn almost_all unused k (fun rest => P (prepend a rest)))
  end.

(** One vector of width d; m such vectors; and d vectors u followed by d vectors q. *)
Definition almost_every_vector d := in_turn all_but_finitely_many 0 d.
Definition almost_all_vectors d m := in_turn (almost_every_vector d) zero m.
Definition almost_all_probes d (P : (nat -> vector) -> (nat -> vector) -> Prop) :=
  almost_all_vectors d d (fun u => almost_all_vectors d d (fun q => P u q)).

(** The condition that [low_rank_recovery_given_rub] puts on its probes.
    Claim: low-rank-recovery *)
Definition probes_meet_v_almost_surely : Prop := forall d m v, nonzero d v ->
  almost_all_vectors d m (fun a => forall k, (k < m)%nat -> dot d (a k) v <> 0).

(** B, v3 Theorem 5.1. The learner is a function of its probes, and is fixed before the model.
    H need only bound the number of heads.
    Claim: multi-head-recovery *)
Definition multi_head_recovery_almost_surely : Prop := forall d H, (1 <= d)%nat ->
  exists L, forall heads, (length (canonical d heads) <= H)%nat ->
  almost_all_probes d (fun u q =>
    general_position d u q (canonical d heads) /\
    asks (multi_head d heads) (L u q) (4 * H * d^2 - 2 * H + 1) (tokens (2 * H + 1)) /\
    queries (multi_head d heads) (L u q) = schedule d H u q /\
    same_up_to_order d (output (multi_head d heads) (L u q)) (canonical d heads)).

Definition has_exactly d H (heads : list head) := length (canonical d heads) = H.

(** B, v3 Theorem 5.2. H is the number of heads, and each of the 2d - 1 last tokens is also asked
    alone. C and τ₀ depend on the model and the probes. The learner is told neither them nor τ.
    Claim: multi-head-stability *)
Definition multi_head_stability : Prop := forall d H, (1 <= d)%nat ->
  exists L, forall heads, has_exactly d H heads ->
  almost_all_probes d (fun u q => exists C tau_0, 0 < tau_0 /\ forall tau oracle, tau < tau_0 ->
    within tau (tokens (2 * H + 1)) oracle (multi_head d heads) ->
    asks oracle (L u q) (4 * H * d^2 - 2 * H + 2 * d - 1) (tokens (2 * H + 1)) /\
    exists reordered, Permutation (canonical d heads) reordered /\
      Forall2 (fun found h => close d (C * tau) (C * tau) found (W_of h) (v_of h))
              (output oracle (L u q)) reordered).

(** Ours: one query for each free parameter of a head of rank r. The rank may be lower.
    Claim: optimal-low-rank *)
Definition optimal_low_rank : Prop := forall d r, (r <= d)%nat ->
  exists L, forall W v, rank_at_most d r W -> nonzero d v ->
  almost_all_probes d (fun u q =>
    asks (attention d W v) (L u q) (d + r * (2 * d - r)) (tokens 2) /\
    same_head d (output (attention d W v) (L u q)) (Head W v)).

(** * One-layer Transformers with several heads (B)

    The net reads the H heads' averages side by side, so rows h·d to h·d + d - 1 of its matrix are
    A_h. [odd_heads] are the heads (W_h, A_h·w). *)

Definition multi_head_transformer d H (W : nat -> matrix) net (X : query) : R :=
  feed_forward (H * d) net (fun k => average d (W (k / d)%nat) X (fun x => x (k mod d)%nat)).
Definition odd_heads d H (W : nat -> matrix) net : list head :=
  map (fun h => Head (W h) (fun i => Aw net (h * d + i)%nat)) (seq 0 H).

(** The W are distinct, and no v is 0. *)
Definition identifiable d (heads : list head) :=
  NoDupA (same_matrix d) (map W_of heads) /\ Forall (fun h => nonzero d (v_of h)) heads.

(** B, v3 Theorem 5.3, its first stage. The odd part is the sum of the heads (W_h, A_h·w), so
    twice B's count finds them, with no learner for the net.
    Claim: multi-head-transformer *)
Definition multi_head_transformer_finds_heads : Prop := forall d H, (1 <= d)%nat ->
  exists L, forall W net, identifiable d (odd_heads d H W net) ->
  let oracle := multi_head_transformer d H W net in
  almost_all_probes d (fun u q =>
    asks oracle (L u q) (2 * (4 * H * d^2 - 2 * H + 1)) (tokens (2 * H + 1)) /\
    same_up_to_order d (output oracle (L u q)) (odd_heads d H W net)).

(** B, v3 Theorem 5.3, given a learner for the net. One token gives every head the same average,
    and so cannot reach the whole net. That learner is therefore told the W_h, in some order, and
    may ask the Transformer longer queries.
    Claim: multi-head-transformer
    Given: a learner for the feed-forward net *)
Definition multi_head_transformer_recovery : Prop :=
  forall d H (net_learner : (nat -> matrix) -> learner network), (1 <= d)%nat ->
  exists L, forall W net n, identifiable d (odd_heads d H W net) ->
  let oracle := multi_head_transformer d H W net in
  let reorders_W W' := PermutationA (same_matrix d) (map W' (seq 0 H)) (map W (seq 0 H)) in
  (forall W', reorders_W W' ->
     asks oracle (net_learner W') n (tokens (2 * H + 1)) /\
     same_function (multi_head_transformer d H W' (output oracle (net_learner W'))) oracle) ->
  almost_all_probes d (fun u q =>
    let found := output oracle (L u q) in
    asks oracle (L u q) (2 * (4 * H * d^2 - 2 * H + 1) + n) (tokens (2 * H + 1)) /\
    reorders_W (fst found) /\
    same_function (multi_head_transformer d H (fst found) (snd found)) oracle).
