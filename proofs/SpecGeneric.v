(** What is proved for almost all probes. Like Specification.v, this file holds no proofs. *)

From AttentionClaims Require Export Specification.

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

(** The condition that [low_rank_recovery] puts on its probes. *)
Definition probes_meet_v_almost_surely : Prop := forall d m v, nonzero d v ->
  almost_all_vectors d m (fun a => forall k, (k < m)%nat -> dot d (a k) v <> 0).

(** B, v3 Theorem 5.1. The learner is a function of its probes, and is fixed before the model.
    H need only bound the number of heads. *)
Definition multi_head_recovery_almost_surely : Prop := forall d H, (1 <= d)%nat ->
  exists L, forall heads, (length (canonical d heads) <= H)%nat ->
  almost_all_probes d (fun u q =>
    general_position d u q (canonical d heads) /\
    asks (multi_head d heads) (L u q) (4 * H * d^2 - 2 * H + 1) (tokens (2 * H + 1)) /\
    queries (multi_head d heads) (L u q) = schedule d H u q /\
    same_up_to_order d (output (multi_head d heads) (L u q)) (canonical d heads)).

Definition has_exactly d H (heads : list head) := length (canonical d heads) = H.

(** B, v3 Theorem 5.2. H is the number of heads, and each of the 2d - 1 last tokens is also asked
    alone. C and τ₀ depend on the model and the probes. The learner is told neither them nor τ. *)
Definition multi_head_stability : Prop := forall d H, (1 <= d)%nat ->
  exists L, forall heads, has_exactly d H heads ->
  almost_all_probes d (fun u q => exists C tau_0, 0 < tau_0 /\ forall tau oracle, tau < tau_0 ->
    within tau (tokens (2 * H + 1)) oracle (multi_head d heads) ->
    asks oracle (L u q) (4 * H * d^2 - 2 * H + 2 * d - 1) (tokens (2 * H + 1)) /\
    exists reordered, Permutation (canonical d heads) reordered /\
      Forall2 (fun found h => close d (C * tau) (C * tau) found (W_of h) (v_of h))
              (output oracle (L u q)) reordered).

(** Ours: one query for each free parameter of a head of rank r. The rank may be lower. *)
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
    twice B's count finds them, with no learner for the net. *)
Definition multi_head_transformer_finds_heads : Prop := forall d H, (1 <= d)%nat ->
  exists L, forall W net, identifiable d (odd_heads d H W net) ->
  let oracle := multi_head_transformer d H W net in
  almost_all_probes d (fun u q =>
    asks oracle (L u q) (2 * (4 * H * d^2 - 2 * H + 1)) (tokens (2 * H + 1)) /\
    same_up_to_order d (output oracle (L u q)) (odd_heads d H W net)).

(** B, v3 Theorem 5.3, given a learner for the net. One token gives every head the same average,
    and so cannot reach the whole net. That learner is therefore told the W_h, in some order, and
    may ask the Transformer longer queries. *)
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
