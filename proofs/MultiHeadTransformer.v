(** The odd part of a Transformer with several heads is a sum of heads, so B's learner finds them
    by asking each of its queries X together with -X. *)

From AttentionClaims Require Export LowerBound MultiHeadRecovery Transformer.

(** * The odd part *)

(** A linear form in the heads' averages is a sum of heads, each with its own block of the form. *)
Lemma dot_averages d H W X (a : vector) :
  dot (H * d) (fun k => average d (W (k / d)%nat) X (fun x => x (k mod d)%nat)) a =
  multi_head d (map (fun h => Head (W h) (fun i => a (h * d + i)%nat)) (seq 0 H)) X.
Proof.
  unfold multi_head, attention. rewrite total_map, total_seq. unfold dot at 1. rewrite sum_blocks.
  apply sum_ext. intros h _. rewrite <- dot_average. apply sum_ext. intros i I.
  now rewrite <- (Nat.div_unique (h * d + i) d h i), <- (Nat.mod_unique (h * d + i) d h i) by lia.
Qed.

Lemma odd_part_of_heads d H W net X : let f := multi_head_transformer d H W net in
  multi_head d (odd_heads d H W net) X = f X - f (map (scale (-1)) X).
Proof.
  unfold multi_head_transformer, odd_heads. rewrite <- dot_averages, <- feed_forward_odd. f_equal.
  apply feed_forward_ext. intros k _. symmetry. apply average_negated.
Qed.

(** * Finding the heads *)

Definition heads_learner d H u q := simulate ask_odd_part (multi_head_learner d H u q).

Lemma heads_learner_cost oracle d H u q : (1 <= d)%nat ->
  asks oracle (heads_learner d H u q) (2 * (4 * H * d^2 - 2 * H + 1)) (tokens (2 * H + 1)).
Proof.
  intros D. apply asks_simulate with (inner := tokens (2 * H + 1)).
  - now apply multi_head_learner_cost.
  - apply odd_part_cost.
Qed.

Lemma distinct_matrices d heads :
  NoDupA (same_matrix d) (map W_of heads) -> NoDupA (same_W d) heads.
Proof.
  induction heads as [| h heads IH]; [constructor |]. inversion_clear 1 as [| ? ? New Distinct].
  constructor; [| auto]. intros (g & Same & Member)%InA_alt. apply New, InA_alt.
  exists (W_of g). auto using in_map.
Qed.

Lemma heads_learner_correct d H W net : (1 <= d)%nat -> identifiable d (odd_heads d H W net) ->
  almost_all_probes d (fun u q => same_up_to_order d
    (output (multi_head_transformer d H W net) (heads_learner d H u q)) (odd_heads d H W net)).
Proof.
  intros D [Distinct%distinct_matrices Nonzero]. rewrite Forall_forall in Nonzero.
  apply (probes_weaken (general_position_almost_surely d _ Distinct Nonzero)). intros u q General.
  unfold heads_learner. rewrite output_simulate. apply multi_head_learner_correct; try assumption.
  - unfold odd_heads. now rewrite length_map, length_seq.
  - apply odd_part_of_heads.
Qed.

Theorem multi_head_transformer_finds_heads_holds : multi_head_transformer_finds_heads.
Proof.
  intros d H D. exists (heads_learner d H). intros W net Identifiable.
  apply (probes_weaken (heads_learner_correct d H W net D Identifiable)).
  auto using heads_learner_cost.
Qed.

(** * Handing their W to a learner for the net *)

Lemma map_reordered {A B} (same : A -> A -> Prop) (same' : B -> B -> Prop) (f : A -> B) l l' :
  (forall a b, same a b -> same' (f a) (f b)) ->
  PermutationA same l l' -> PermutationA same' (map f l) (map f l').
Proof.
  intros Respects. induction 1; simpl;
    eauto using permA_nil, permA_skip, permA_swap, permA_trans.
Qed.

Lemma reordered_length {A} (same : A -> A -> Prop) l l' :
  PermutationA same l l' -> length l = length l'.
Proof. induction 1; simpl; congruence. Qed.

Lemma map_nth_seq {A} (l : list A) default : map (fun i => nth i l default) (seq 0 (length l)) = l.
Proof. induction l as [| a l IH]; [easy |]. simpl. rewrite <- seq_shift, map_map. now f_equal. Qed.

Definition matrices (heads : list head) (h : nat) : matrix :=
  nth h (map W_of heads) (fun _ => zero).

Lemma matrices_reorder d H W net found : same_up_to_order d found (odd_heads d H W net) ->
  PermutationA (same_matrix d) (map (matrices found) (seq 0 H)) (map W (seq 0 H)).
Proof.
  intros Same. apply (map_reordered _ (same_matrix d) W_of) in Same; [| now intros h g []].
  unfold odd_heads in Same. rewrite map_map in Same.
  pose proof (reordered_length _ _ _ Same) as Count.
  rewrite (length_map _ (seq 0 H)), length_seq in Count.
  rewrite <- Count at 1. unfold matrices. now rewrite map_nth_seq.
Qed.

Theorem multi_head_transformer_recovery_holds : multi_head_transformer_recovery.
Proof.
  intros d H net_learner D.
  exists (fun u q => heads <- heads_learner d H u q ;; net <- net_learner (matrices heads) ;;
                     Return (matrices heads, net)).
  intros W net n Identifiable oracle reorders_W Learns.
  apply (probes_weaken (heads_learner_correct d H W net D Identifiable)).
  intros u q Reorders%matrices_reorder. destruct (Learns _ Reorders) as [Cost Finds].
  rewrite !output_bind. split; [| now split].
  apply asks_bind; [now apply heads_learner_cost | now apply asks_then_return].
Qed.

(** * Two heads with different W, and one unit that adds up all their averages *)

Definition adding_net (weight : R) := Network 1 (fun _ _ => 1) (fun _ => weight).
Definition flat_W (h : nat) : matrix := W_of (flat (INR h)).

Lemma flat_identifiable : identifiable 2 (odd_heads 2 2 flat_W (adding_net 3)).
Proof.
  split.
  - constructor; [| apply NoDupA_singleton]. intros Same%InA_singleton.
    specialize (Same O Nat.lt_0_2 O Nat.lt_0_2). cbn in Same. lra.
  - repeat constructor; exists O; (split; [lia | cbn; lra]).
Qed.

Example multi_head_transformer_finds_heads_instance :
  satisfiable multi_head_transformer_finds_heads.
Proof.
  exists 2%nat, 2%nat. split; [lia |]. intros _. exists flat_W, (adding_net 3).
  auto using flat_identifiable.
Qed.

Lemma adding_transformer d H W weight X : multi_head_transformer d H W (adding_net weight) X =
  weight * Rmax 0 (multi_head d (map (fun W => Head W (fun _ => 1)) (map W (seq 0 H))) X).
Proof.
  unfold multi_head_transformer, feed_forward. simpl.
  rewrite dot_averages, map_map. apply Rplus_0_l.
Qed.

(** One query finds the unit's weight, in whatever order the heads come. *)
Example multi_head_transformer_recovery_instance : satisfiable multi_head_transformer_recovery.
Proof.
  exists 2%nat, 2%nat, (fun _ => Ask [e 0] (fun y => Return (adding_net (y / 2)))).
  split; [lia |]. intros _. exists flat_W, (adding_net 3), 1%nat.
  split; [apply flat_identifiable | split; [| easy]]. intros W' Reorders. split.
  - apply asks_then_return with (L := ask [e 0]), asks_one. unfold tokens. simpl. lia.
  - intros X _. cbn [output]. rewrite !adding_transformer. f_equal.
    + rewrite multi_head_one_token. cbn. rewrite Rmax_right; lra.
    + f_equal. apply order_is_irrelevant. now apply (map_reordered (same_matrix 2)).
Qed.
