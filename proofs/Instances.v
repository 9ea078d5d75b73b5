(** The head that most instances use. They all have width 2. *)

From AttentionClaims Require Export Specification Satisfiable.

Definition vector_of (entries : list R) : vector := fun i => nth i entries 0.
Definition example_W : matrix := fun i => vector_of (nth i [[0; 1]; [0; 0]] []).
Definition example_v : vector := vector_of [1/2; 1/2].

Lemma example_v_nonzero : nonzero 2 example_v.
Proof.
  exists O. split; [repeat constructor |].
  apply Rgt_not_eq, Rdiv_lt_0_compat; [apply Rlt_0_1 | apply Rlt_0_2].
Qed.
