(** What it means that a statement is not vacuous. Coq derives this from the statement itself:
    "for all x, if P then Q" becomes "for some x, P". *)

From AttentionClaims Require Import Specification.

Ltac hypotheses_of statement :=
  lazymatch eval cbv beta zeta in statement with
  | ?P -> ?Q => refine (P /\ _); hypotheses_of Q
  | forall x : ?T, @?Q x => let y := fresh x in refine (exists y : T, _); hypotheses_of (Q y)
  (* What the theorem provides is not the instance's to choose. *)
  | exists x : ?T, @?Q x => let y := fresh x in refine (forall y : T, _ : Prop); hypotheses_of (Q y)
  | _ => exact True
  end.

Notation satisfiable statement :=
  (ltac:(let body := eval red in statement in hypotheses_of body) : Prop) (only parsing).

(** The instances have width 2, and most use this head. *)
Definition vector_of (entries : list R) : vector := fun i => nth i entries 0.
Definition example_W : matrix := fun i => vector_of (nth i [[0; 1]; [0; 0]] []).
Definition example_v : vector := vector_of [1/2; 1/2].

Lemma example_v_nonzero : nonzero 2 example_v.
Proof.
  exists O. split; [repeat constructor |].
  apply Rgt_not_eq, Rdiv_lt_0_compat; [apply Rlt_0_1 | apply Rlt_0_2].
Qed.
