(** The proof of the claim in test_symmetric_recovery.py, built on the package's lemmas. *)

From AttentionClaims Require Import ExactRecovery.

(** If W = Wᵀ and every v_i ≠ 0, then d + d(d + 1)/2 queries recover the head.
    Claim: symmetric-recovery *)
Definition symmetric_recovery : Prop := forall d, exists L, forall W v,
  same_matrix d W (fun i j => W j i) -> (forall i, (i < d)%nat -> v i <> 0) ->
  asks (attention d W v) L (d + d * (d + 1) / 2) (tokens 2) /\
  same_head d (output (attention d W v) L) (Head W v).

(** Read v, and then the entries of W with j ≤ i. *)
Definition symmetric_learner d : learner head :=
  v <- read_values d ;;
  y <- for_each zero d (fun i => ask_vector (S i) (fun j => probe (e i) (e j))) ;;
  let entry i j := read_score d v (e i) (e j) (y i j) in
  Return (Head (fun i j => if j <=? i then entry i j else entry j i) v).

Lemma triangle_size d : (d * (d + 1) / 2 = list_sum (map S (seq 0 d)))%nat.
Proof.
  symmetry. apply Nat.div_unique_exact; [easy |].
  induction d; [easy |]. rewrite seq_S, map_app, list_sum_app. simpl list_sum at 2. lia.
Qed.

Theorem symmetric_recovery_holds : symmetric_recovery.
Proof.
  intros d. exists (symmetric_learner d). intros W v Symmetric Visible. split.
  - rewrite triangle_size. apply asks_bind; [apply read_values_cost |].
    apply asks_then_return, asks_for_each. auto using asks_vector, tokens_probe.
  - unfold symmetric_learner. rewrite !output_bind.
    split; [| apply read_values_exact]. intros i I j J. cbn [output W_of].
    (* Above the diagonal, symmetry lets the entry (j, i) stand for (i, j). *)
    destruct (Nat.leb_spec j i); [| rewrite (Symmetric i I j J)].
    all: rewrite output_for_each, output_vector by lia.
    all: rewrite read_score_exact; autorewrite with linear; auto using read_values_exact.
Qed.

(** Some head meets the hypotheses: here W is the identity. *)
Example symmetric_recovery_instance : satisfiable symmetric_recovery.
Proof.
  exists 2%nat. intros _. exists e, (fun _ => 1). repeat split.
  - intros i _ j _. unfold e. now rewrite Nat.eqb_sym.
  - intros i _. lra.
Qed.
