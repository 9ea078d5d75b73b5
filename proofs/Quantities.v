(** Tactics that print the counts, lengths and constants of a statement at given sizes, so that
    a claim can compare them with its own. They read the statement itself, and prove nothing. *)

From Coq Require Import QArith Qminmax.
From AttentionClaims Require Export Specification.

(** Introduce every variable and hypothesis, under the name that the statement gives it. *)
Ltac open_statement :=
  red; repeat lazymatch goal with
              | |- ex ?P => cut (forall found, P found); [shelve | intros ?found; cbv beta]
              | |- forall _, _ => intro
              | |- let _ := _ in _ => intro
              end.

(** A whole number may stand for a real one. *)
Ltac give name value :=
  let value := lazymatch constr:((name, value)) with
               | @pair R nat _ (Z.to_nat ?z) => constr:(IZR z)
               | _ => value
               end in
  let E := fresh in assert (E : name = value) by shelve; subst name.

(** Rounded down, and good to 30 decimals. *)
Definition Qsqrt (x : Q) : Q := Z.sqrt (Qnum x * 10 ^ 60 / Zpos (Qden x)) # 10 ^ 30.

Ltac rational t :=
  let both op a b := (let a := rational a in let b := rational b in constr:(op a b)) in
  lazymatch t with
  | IZR ?z => constr:(inject_Z z)
  | INR ?n => constr:(inject_Z (Z.of_nat n))
  | (?a + ?b)%R => both Qplus a b
  | (?a - ?b)%R => both Qminus a b
  | (?a * ?b)%R => both Qmult a b
  | (?a / ?b)%R => both Qdiv a b
  | Rmin ?a ?b => both Qmin a b
  | (?a ^ ?n)%R => let a := rational a in constr:(Qpower a (Z.of_nat n))
  | sqrt ?a => let a := rational a in constr:(Qsqrt a)
  | _ => let body := eval red in t in rational body
  end.

(** Print t, unless it depends on a variable that was not given. *)
Tactic Notation "show" ident(label) constr(t) :=
  tryif (match goal with x : _ |- _ => lazymatch t with context [x] => idtac end end) then idtac
  else (let q := rational t in
        lazymatch eval vm_compute in (Qred q) with Qmake ?n ?d => idtac "quantity" label n d end).

Ltac show_quantities :=
  repeat match goal with x := _ |- _ => subst x end;
  try match goal with |- context [asks _ _ ?n _] => show queries (INR n) end;
  try match goal with
      | |- context [asks _ _ _ (tokens ?n)] => show tokens (INR n)
      | |- context [asks _ _ _ (in_ball _ _ ?n)] => show tokens (INR n)
      | |- context [Forall (tokens ?n)] => show tokens (INR n)
      | _ : context [Forall (tokens ?n)] |- _ => show tokens (INR n)
      end;
  try match goal with |- context [asks _ _ _ (in_ball _ ?r _)] => show radius r end;
  try match goal with
      | |- (?n <= length (queries _ _))%nat => show queries (INR n)
      | |- context [(length (queries _ _) <= ?n)%nat] => show queries (INR n)
      end;
  try match goal with
      _ : context [(1 <= _ <= ?n)%nat -> sample _ _ = _] |- _ => show samples (INR n)
      end;
  try match goal with
      | _ : within ?tau _ _ _ |- _ => show tolerance tau
      | |- context [within ?tau _ _ _] => show tolerance tau
      end;
  try match goal with
      | |- (Rabs _ <= ?c * Rabs _)%R => show constant c
      | _ : within (Rmin _ (_ * _ / (?c * _ * _))) _ _ _ |- _ => show constant c
      | _ : within (Rmin _ (Rmin _ (_ * _ / (?c * _ * _)))) _ _ _ |- _ => show constant c
      end.
