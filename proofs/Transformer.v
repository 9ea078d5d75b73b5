(** Paper A, §4.1: the odd part of a one-layer Transformer is a single head. *)

From AttentionClaims Require Export ExactRecovery.

Lemma feed_forward_ext d net z z' :
  same_vector d z z' -> feed_forward d net z = feed_forward d net z'.
Proof. intros Z. apply sum_ext. intros. do 2 f_equal. now apply dot_ext. Qed.

(** ReLU(t) - ReLU(-t) = t, unit by unit. *)
Lemma feed_forward_odd d net z :
  feed_forward d net z - feed_forward d net (scale (-1) z) = dot d z (Aw net).
Proof.
  unfold Aw, feed_forward. rewrite dot_adjoint. unfold dot at 3.
  induction (units net) as [| k IH]; simpl; [ring |].
  rewrite <- IH, dot_scale_l. set (t := dot d z (fun i => A_of net i k)).
  replace (Rmax 0 t) with (t + Rmax 0 (-1 * t)) by (unfold Rmax; repeat destruct Rle_dec; lra).
  ring.
Qed.

(** Negating every token keeps the scores, and so negates the average. *)
Lemma average_negated d W X i :
  average d W (map (scale (-1)) X) (fun x => x i) = -1 * average d W X (fun x => x i).
Proof.
  rewrite (average_map d d W W).
  - apply (average_scale d W X (-1) (fun x => x i)).
  - intros. autorewrite with linear. ring.
Qed.

Lemma odd_part d W net X :
  transformer d W net X - transformer d W net (map (scale (-1)) X) = attention d W (Aw net) X.
Proof.
  unfold transformer, attention. rewrite <- dot_average, <- feed_forward_odd. f_equal.
  apply feed_forward_ext. intros i _. apply average_negated.
Qed.

Lemma transformer_one_token d W net x : transformer d W net [x] = feed_forward d net x.
Proof. apply feed_forward_ext. intros i _. apply (average_one d W x (fun x => x i)). Qed.

Theorem transformer_identities_holds : transformer_identities.
Proof. split; [apply odd_part | apply transformer_one_token]. Qed.

Definition example_net := Network 2 e example_v.

Lemma example_net_nonzero : nonzero 2 (Aw example_net).
Proof. exists O. split; [lia |]. unfold Aw. simpl. rewrite dot_e_l by lia. cbn. lra. Qed.

Example transformer_identities_instance : satisfiable transformer_identities.
Proof. now exists 2%nat, example_W, example_net, [e 0; e 1], (e 0). Qed.

Definition ask_odd_part (X : query) : learner R :=
  y <- ask X ;; y' <- ask (map (scale (-1)) X) ;; Return (y - y').

Lemma odd_part_cost oracle most X : tokens most X -> asks oracle (ask_odd_part X) 2 (tokens most).
Proof. split; simpl; auto using tokens_map. Qed.

Definition W_learner d : learner matrix :=
  h <- simulate ask_odd_part (exact_learner d) ;; Return (W_of h).

Lemma W_learner_cost oracle d : asks oracle (W_learner d) (2 * (d + d^2)) (tokens 2).
Proof.
  apply asks_then_return, asks_simulate with (inner := tokens 2).
  - apply exact_learner_cost.
  - apply odd_part_cost.
Qed.

Lemma W_learner_correct d W net :
  nonzero d (Aw net) -> same_matrix d (output (transformer d W net) (W_learner d)) W.
Proof.
  intros N. unfold W_learner. rewrite output_bind, output_simulate.
  replace (fun X => output _ (ask_odd_part X)) with (attention d W (Aw net)).
  - now apply exact_learner_correct.
  - extensionality X. symmetry. apply odd_part.
Qed.

Theorem transformer_recovers_W_holds : transformer_recovers_W.
Proof. intros d. exists (W_learner d). auto using W_learner_cost, W_learner_correct. Qed.

Example transformer_recovers_W_instance : satisfiable transformer_recovers_W.
Proof. exists 2%nat. intros _. exists example_W, example_net. auto using example_net_nonzero. Qed.

Theorem transformer_recovery_holds : transformer_recovery.
Proof.
  intros d net_learner. exists (net <- net_learner ;; W <- W_learner d ;; Return (W, net)).
  intros W net n N net_oracle [Count Short] Found.
  destruct (same_answers net_learner net_oracle (transformer d W net)) as [Output Queries].
  { revert Short. apply Forall_impl. unfold tokens.
    intros [| x [|]]; simpl; try lia. intros _. apply transformer_one_token. }
  rewrite !output_bind, Output. cbn [output fst snd].
  pose proof (W_learner_correct d W net N) as Same.
  split; [| split; [exact Same |]].
  - apply asks_bind; [| apply asks_then_return, W_learner_cost]. unfold asks. rewrite Queries.
    split; [easy |]. revert Short. apply Forall_impl. unfold tokens. lia.
  - intros X _. unfold transformer at 1 3. rewrite Found. apply feed_forward_ext.
    intros i _. now apply average_ext.
Qed.

(** Two queries find a net whose units are the coordinates. *)
Example transformer_recovery_instance : satisfiable transformer_recovery.
Proof.
  exists 2%nat, (Ask [e 0] (fun a => Ask [e 1] (fun b => Return (Network 2 e (vector_of [a; b]))))).
  intros _. exists example_W, example_net, 2%nat. split; [apply example_net_nonzero |].
  repeat split; [repeat constructor |]. intros z. simpl. apply sum_ext.
  intros [| [| k]] K; simpl in K; try lia; f_equal;
    cbv [w_of A_of units vector_of nth feed_forward example_net example_v dot sum e Nat.eqb];
    unfold Rmax; repeat destruct Rle_dec; lra.
Qed.
