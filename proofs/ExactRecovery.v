(** Paper A, Theorem 4.1, with the coordinate probes of its proof. *)

From AttentionClaims Require Export Identities Learners.

Definition read_values d : learner vector := ask_vector d (fun i => [e i]).

Lemma read_values_exact d W v : same_vector d (output (attention d W v) (read_values d)) v.
Proof. intros i I. unfold read_values. now rewrite output_vector, one_token, dot_e_l. Qed.

Lemma read_values_cost oracle d : asks oracle (read_values d) d (tokens 2).
Proof. apply asks_vector. auto using tokens_one. Qed.

(** An index p with v_p ≠ 0, if there is one. *)
Fixpoint pivot (n : nat) (v : vector) : nat :=
  match n with O => O | S k => if Req_EM_T (v k) 0 then pivot k v else k end.

Lemma pivot_nonzero n v : nonzero n v -> (pivot n v < n)%nat /\ v (pivot n v) <> 0.
Proof.
  induction n as [| n IH]; intros (i & I & Nonzero); [lia |].
  simpl. destruct (Req_EM_T (v n) 0) as [Zero | Found].
  - assert (Earlier : (i < n)%nat) by (assert (i <> n) by congruence; lia).
    destruct IH; [now exists i | auto].
  - auto.
Qed.

(** Probe with u_i = e_i, or with e_i + e_p where v_i = 0, so that u_i·v ≠ 0. *)
Definition exact_learner d : learner head :=
  v <- read_values d ;;
  let p := pivot d v in
  let u i := if Req_EM_T (v i) 0 then add (e i) (e p) else e i in
  y <- ask_matrix d (fun i j => probe (u i) (e j)) ;;
  let t i j := read_score d v (u i) (e j) (y i j) in
  Return (Head (fun i j => if Req_EM_T (v i) 0 then t i j - t p j else t i j) v).

Lemma exact_learner_cost oracle d : asks oracle (exact_learner d) (d + d^2) (tokens 2).
Proof.
  apply asks_bind; [apply read_values_cost |].
  apply asks_then_return, asks_matrix. auto using tokens_probe.
Qed.

Lemma exact_learner_correct d W v :
  nonzero d v -> same_head d (output (attention d W v) (exact_learner d)) (Head W v).
Proof.
  intros (k & K & Nk). unfold exact_learner. rewrite !output_bind.
  pose proof (read_values_exact d W v) as V. set (v' := output _ (read_values d)) in *.
  destruct (pivot_nonzero d v') as [P Np]; [exists k; now rewrite V |]. set (p := pivot d v') in *.
  split; [| exact V]. intros i I j J. simpl. rewrite !output_matrix by assumption.
  destruct (Req_EM_T (v' p) 0); [easy |]. rewrite (V p P) in Np.
  destruct (Req_EM_T (v' i) 0) as [Zi | Zi]; rewrite (V i I) in Zi.
  - (* The probe e_i + e_p reads W_ij + W_pj, and the probe e_p reads W_pj. *)
    rewrite !read_score_exact; autorewrite with linear; auto; lra.
  - rewrite read_score_exact; autorewrite with linear; auto.
Qed.

Theorem exact_recovery_holds : exact_recovery.
Proof.
  intros d. exists (exact_learner d). auto using exact_learner_cost, exact_learner_correct.
Qed.

Example exact_recovery_instance : satisfiable exact_recovery.
Proof. exists 2%nat. intros _. exists example_W, example_v. auto using example_v_nonzero. Qed.

Theorem independent_probes_suffice_holds : independent_probes_suffice.
Proof.
  intros d u W v W' v' Basis Visible Same.
  assert (V : same_vector d v' v).
  { intros i I. specialize (Same i i [e i] I I (or_introl eq_refl)).
    now rewrite !one_token, !dot_e_l in Same. }
  split; [| exact V]. apply (bases_determine d u e _ _ Basis (standard_basis d)). intros i j I J.
  rewrite <- !(read_score_exact d _ v v) by (easy || auto). f_equal.
  rewrite <- (Same i j) by (simpl; auto). now apply attention_ext; [| intros k K; rewrite V].
Qed.

Example independent_probes_suffice_instance : satisfiable independent_probes_suffice.
Proof.
  exists 2%nat, e, example_W, example_v, example_W, example_v.
  split; [apply standard_basis | split; [| easy]]. intros [| [| i]] I; cbn; (lia || lra).
Qed.

(** Every answer is 0, so the learner's guess is fixed, and is wrong for some W. *)
Theorem zero_value_hides_W_holds : zero_value_hides_W.
Proof.
  intros d L D. exists (fun i j => W_of (output (fun _ => 0) L) i j + 1).
  replace (attention d _ zero) with (fun _ : query => 0).
  - intros Same. specialize (Same O D O D). simpl in Same. lra.
  - extensionality X. now rewrite attention_zero.
Qed.

Example zero_value_hides_W_instance : satisfiable zero_value_hides_W.
Proof. exists 2%nat, (exact_learner 2). auto. Qed.
