(** Tokens inside one subspace silence the other heads, so Theorem 4.1 learns each in turn. *)

From AttentionClaims Require Export ExactRecovery.

Section Subspace.
  Variables (d n : nat) (basis : nat -> vector).

  Definition embed (x : vector) : vector := fun i => dot n x (fun k => basis k i).
  Definition restrict_v (v : vector) : vector := fun k => dot d (basis k) v.
  Definition restrict_W (W : matrix) : matrix := fun k l => score d W (basis k) (basis l).

  Lemma dot_embed x v : dot d (embed x) v = dot n x (restrict_v v).
  Proof. symmetry. apply dot_adjoint. Qed.

  Lemma score_embed W x y : score d W (embed x) (embed y) = score n (restrict_W W) x y.
  Proof.
    unfold score at 1. rewrite dot_embed. apply dot_ext; [easy |]. intros k _.
    change (score d W (basis k) (embed y) = dot n (restrict_W W k) y).
    rewrite score_transpose. unfold score. rewrite dot_embed, dot_comm. apply dot_ext; [| easy].
    intros l _. symmetry. apply score_transpose.
  Qed.

  (** Row i of the projector is [embed (transpose basis i)]. *)
  Definition subspace_learner : learner head :=
    h <- simulate (fun X => ask (map embed X)) (exact_learner n) ;;
    let row := transpose basis in
    Return (Head (fun i j => score n (W_of h) (row i) (row j)) (fun i => dot n (row i) (v_of h))).

  Lemma subspace_learner_cost oracle : asks oracle subspace_learner (n + n^2) (tokens 2).
  Proof.
    rewrite <- (Nat.mul_1_l (n + n^2)).
    apply asks_then_return, asks_simulate with (inner := tokens 2);
      auto using exact_learner_cost, asks_one, tokens_map.
  Qed.

  Lemma subspace_learner_correct oracle W v : let projector i := embed (transpose basis i) in
    nonzero d v -> same_vector d v (fun i => dot d (projector i) v) ->
    same_matrix d W (fun i j => score d W (projector i) (projector j)) ->
    (forall X, oracle (map embed X) = attention d W v (map embed X)) ->
    same_head d (output oracle subspace_learner) (Head W v).
  Proof.
    intros projector (p & P & N) Inside_v Inside_W Silent. subst projector.
    unfold subspace_learner. rewrite output_bind, output_simulate.
    replace (fun X => output oracle (ask _)) with (attention n (restrict_W W) (restrict_v v)).
    2: { extensionality X. simpl. rewrite Silent. symmetry.
         auto using attention_map, score_embed, dot_embed. }
    destruct (exact_learner_correct n (restrict_W W) (restrict_v v)) as [Found_W Found_v].
    { destruct (nonzero_or_zero n (restrict_v v)); [easy |].
      now rewrite (Inside_v p P), dot_embed, dot_zero_r in N. }
    split; cbn [output W_of v_of] in *.
    - intros i I j J. rewrite (Inside_W i I j J), score_embed. now apply score_ext.
    - intros i I. rewrite (Inside_v i I), dot_embed. now apply dot_ext.
  Qed.
End Subspace.

Lemma orthogonal_is_silent d n m basis other v x :
  (forall k l, (k < n)%nat -> (l < m)%nat -> dot d (basis k) (other l) = 0) ->
  same_vector d v (fun i => dot d (embed m other (transpose other i)) v) ->
  dot d (embed n basis x) v = 0.
Proof.
  intros Orthogonal Inside. rewrite dot_embed. apply dot_zero_r. intros k K. unfold restrict_v.
  rewrite (dot_ext d _ (basis k) v (embed m other (restrict_v d other v))); [| easy |].
  - rewrite dot_comm, dot_embed. apply dot_zero_r. intros l L. unfold restrict_v.
    rewrite dot_comm. now apply Orthogonal.
  - intros i I. rewrite (Inside i I), dot_embed. apply dot_comm.
Qed.

Lemma map_by_index {A B} (f : A -> B) default l :
  map f l = map (fun i => f (nth i l default)) (seq 0 (length l)).
Proof. induction l; simpl; [easy |]. now rewrite <- seq_shift, map_map, IHl. Qed.

Theorem orthogonal_heads_holds : orthogonal_heads.
Proof.
  intros d dimensions P H dim projector Orthonormal.
  exists (for_each (Head e zero) H (fun h => subspace_learner (dim h) (P h))).
  intros W v Inside oracle. split.
  - rewrite (map_by_index _ O). apply asks_for_each. intros. apply subspace_learner_cost.
  - intros h Hh. rewrite output_for_each by easy.
    apply subspace_learner_correct; try now apply Inside.
    intros X. unfold oracle, multi_head.
    rewrite total_map, total_seq, (sum_single _ _ h Hh); [easy |].
    (* Every token has the value 0 in any other head g. *)
    intros g Hg Other. unfold attention, average.
    rewrite total_map, total_zero; [apply Rmult_0_l |].
    intros x _. rewrite (orthogonal_is_silent d _ (dim g) _ (P g)).
    + ring.
    + intros k l K L. rewrite Orthonormal by easy.
      destruct (Nat.eqb_spec h g); [congruence | easy].
    + now apply Inside.
Qed.

(** One head on each axis. *)
Example orthogonal_heads_instance : satisfiable orthogonal_heads.
Proof.
  exists 2%nat, [1; 1]%nat, (fun h _ => e h). split.
  - intros [| [| h]] [| [| g]] [| k] [| l]; cbn; intros; (lia || lra).
  - intros _. exists (fun h i => scale (e h i) (e h)), e.
    split; [| easy]. intros h Hh. repeat split.
    + exists h. unfold e. rewrite Nat.eqb_refl. split; [easy | lra].
    + destruct h as [| [| h]]; intros [| [| i]]; cbn in *; intros; (lia || lra).
    + destruct h as [| [| h]]; intros [| [| i]] I [| [| j]];
        unfold scale; cbn in *; intros; (lia || lra).
Qed.
