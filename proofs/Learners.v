(** Building learners from smaller ones, and counting their queries. *)

From AttentionClaims Require Export Vectors.

Fixpoint bind {A B} (L : learner A) (next : A -> learner B) : learner B :=
  match L with Return a => next a | Ask X go => Ask X (fun y => bind (go y) next) end.

Notation "x <- L ;; rest" := (bind L (fun x => rest))
  (at level 61, L at next level, right associativity).

Definition ask (X : query) : learner R := Ask X Return.

(** Run [step 0] to [step (n - 1)], and return their results by index. *)
Fixpoint for_each {A} (default : A) (n : nat) (step : nat -> learner A) : learner (nat -> A) :=
  match n with
  | O => Return (fun _ => default)
  | S k => earlier <- for_each default k step ;; a <- step k ;;
           Return (fun i => if i =? k then a else earlier i)
  end.

Definition ask_vector n (X : nat -> query) : learner vector := for_each 0 n (fun i => ask (X i)).
Definition ask_matrix n (X : nat -> nat -> query) : learner matrix :=
  for_each zero n (fun i => ask_vector n (X i)).

(** Run L, answering each of its queries X by running [answer X]. *)
Fixpoint simulate {A} (answer : query -> learner R) (L : learner A) : learner A :=
  match L with Return a => Return a | Ask X go => y <- answer X ;; simulate answer (go y) end.

Section Runs.
  Variables (oracle : query -> R) (allowed : query -> Prop).

  Lemma output_bind {A B} (L : learner A) (next : A -> learner B) :
    output oracle (bind L next) = output oracle (next (output oracle L)).
  Proof. induction L; simpl; auto. Qed.

  Lemma queries_bind {A B} (L : learner A) (next : A -> learner B) :
    queries oracle (bind L next) = queries oracle L ++ queries oracle (next (output oracle L)).
  Proof. induction L; simpl; congruence. Qed.

  Lemma output_for_each {A} (default : A) n step i :
    (i < n)%nat -> output oracle (for_each default n step) i = output oracle (step i).
  Proof.
    induction n; intros I; [lia |]. simpl. rewrite !output_bind. simpl.
    destruct (Nat.eqb_spec i n); [now subst | apply IHn; lia].
  Qed.

  Lemma output_vector n X i : (i < n)%nat -> output oracle (ask_vector n X) i = oracle (X i).
  Proof. apply (output_for_each 0 n (fun i => ask (X i))). Qed.

  Lemma output_matrix n X i j :
    (i < n)%nat -> (j < n)%nat -> output oracle (ask_matrix n X) i j = oracle (X i j).
  Proof.
    intros I J. rewrite <- (output_vector n (X i) j J).
    exact (f_equal (fun row => row j) (output_for_each zero n (fun i => ask_vector n (X i)) i I)).
  Qed.

  Lemma output_simulate {A} answer (L : learner A) :
    output oracle (simulate answer L) = output (fun X => output oracle (answer X)) L.
  Proof. induction L; simpl; [| rewrite output_bind]; auto. Qed.

  Lemma asks_return {A} (a : A) : asks oracle (Return a) 0 allowed.
  Proof. now split; simpl. Qed.

  Lemma asks_one X : allowed X -> asks oracle (ask X) 1 allowed.
  Proof. split; simpl; auto. Qed.

  Lemma asks_bind {A B} (L : learner A) (next : A -> learner B) n m :
    asks oracle L n allowed -> asks oracle (next (output oracle L)) m allowed ->
    asks oracle (bind L next) (n + m) allowed.
  Proof.
    unfold asks. rewrite queries_bind, length_app, Forall_app.
    now intros [-> First] [-> Rest].
  Qed.

  Lemma asks_then_return {A B} (L : learner A) (result : A -> B) n :
    asks oracle L n allowed -> asks oracle (a <- L ;; Return (result a)) n allowed.
  Proof. intros. rewrite (plus_n_O n). auto using asks_bind, asks_return. Qed.

  Lemma asks_for_each {A} (default : A) n step count :
    (forall i, (i < n)%nat -> asks oracle (step i) (count i) allowed) ->
    asks oracle (for_each default n step) (list_sum (map count (seq 0 n))) allowed.
  Proof.
    induction n; intros Each; [apply asks_return |].
    rewrite seq_S, map_app, list_sum_app. simpl. auto 6 using asks_bind, asks_return.
  Qed.

  Lemma asks_for_each_alike {A} (default : A) n step count :
    (forall i, (i < n)%nat -> asks oracle (step i) count allowed) ->
    asks oracle (for_each default n step) (n * count) allowed.
  Proof.
    induction n; intros Each; [apply asks_return |].
    rewrite Nat.mul_succ_l. simpl. auto 6 using asks_bind, asks_then_return.
  Qed.

  Lemma asks_vector n X :
    (forall i, (i < n)%nat -> allowed (X i)) -> asks oracle (ask_vector n X) n allowed.
  Proof.
    intros. rewrite <- (Nat.mul_1_r n) at 2. apply asks_for_each_alike. auto using asks_one.
  Qed.

  Lemma asks_matrix n X : (forall i j, (i < n)%nat -> (j < n)%nat -> allowed (X i j)) ->
    asks oracle (ask_matrix n X) (n ^ 2) allowed.
  Proof. intros. rewrite Nat.pow_2_r. apply asks_for_each_alike. auto using asks_vector. Qed.

  Lemma asks_simulate {A} answer (L : learner A) n cost (inner : query -> Prop) :
    asks (fun X => output oracle (answer X)) L n inner ->
    (forall X, inner X -> asks oracle (answer X) cost allowed) ->
    asks oracle (simulate answer L) (cost * n) allowed.
  Proof.
    intros [<- Inner] Each. rewrite Nat.mul_comm. induction L; [apply asks_return |].
    inversion_clear Inner. simpl. auto using asks_bind.
  Qed.
End Runs.

(** A learner cannot tell apart two oracles that agree on what it asks. *)
Lemma same_answers {A} (L : learner A) f g :
  Forall (fun X => g X = f X) (queries f L) -> output g L = output f L /\ queries g L = queries f L.
Proof.
  induction L as [| X go IH]; simpl; [easy |]. inversion_clear 1 as [| ? ? E Rest].
  rewrite E. now destruct (IH _ Rest) as [-> ->].
Qed.

Lemma tokens_one x : tokens 2 [x].
Proof. unfold tokens. simpl. lia. Qed.

Lemma tokens_probe u q : tokens 2 (probe u q).
Proof. unfold tokens. simpl. lia. Qed.

Lemma tokens_map most t X : tokens most X -> tokens most (map t X).
Proof. unfold tokens. now rewrite length_map. Qed.
