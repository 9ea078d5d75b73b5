(** What it means that a statement is not vacuous. Coq derives this from the statement itself:
    "for all x, if P then Q" becomes "for some x, P". Beside each theorem stands an instance,
    which proves that. *)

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
