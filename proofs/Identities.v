(** What a head answers to one token, to a probe and to a repeated token. *)

From AttentionClaims Require Export Vectors.

Lemma sigmoid_exp t : sigmoid t = exp t / (exp t + 1).
Proof. unfold sigmoid. rewrite exp_Ropp. pose proof (exp_pos t). field. lra. Qed.

Lemma logit_sigmoid t : logit (sigmoid t) = t.
Proof.
  unfold logit. rewrite sigmoid_exp. rewrite <- (ln_exp t) at 5.
  pose proof (exp_pos t). f_equal. field. lra.
Qed.

(** * Averages are linear in what they average *)

Lemma average_ext d W W' X g g' :
  same_matrix d W W' -> (forall x, g x = g' x) -> average d W X g = average d W' X g'.
Proof.
  intros E G. unfold average. f_equal; apply total_ext; intros; now rewrite (score_ext d W W'), ?G.
Qed.

Lemma average_add d W X g g' :
  average d W X (fun x => g x + g' x) = average d W X g + average d W X g'.
Proof.
  unfold average. rewrite <- Rdiv_plus_distr, <- total_add. f_equal. apply total_ext. intros. ring.
Qed.

Lemma average_scale d W X c g : average d W X (fun x => c * g x) = c * average d W X g.
Proof.
  unfold average, Rdiv. rewrite <- Rmult_assoc, <- total_scale. f_equal.
  apply total_ext. intros. ring.
Qed.

Lemma average_zero d W X g : (forall x, g x = 0) -> average d W X g = 0.
Proof.
  intros Z. unfold average. rewrite total_zero; [apply Rmult_0_l |]. intros. rewrite Z. ring.
Qed.

Lemma average_one d W x g : average d W [x] g = g x.
Proof. unfold average. simpl. pose proof (exp_pos (score d W x x)). field. lra. Qed.

(** Changing every token by t, when the scores of W after t are those of W'. *)
Lemma average_map d d' W W' t X g : (forall x y, score d W (t x) (t y) = score d' W' x y) ->
  average d W (map t X) g = average d' W' X (fun x => g (t x)).
Proof.
  intros S. induction X as [| q X _] using rev_ind; [reflexivity |].
  unfold average. rewrite !total_map, map_last, !last_last.
  f_equal; apply total_ext; intros; now rewrite S.
Qed.

Lemma dot_average n d W X v :
  dot n (fun i => average d W X (fun x => x i)) v = average d W X (fun x => dot n x v).
Proof.
  unfold dot. induction n; simpl; [now rewrite average_zero |].
  rewrite average_add, IHn, Rmult_comm, <- average_scale. f_equal.
  apply average_ext; [easy | intros; ring].
Qed.

Lemma attention_ext d W W' v v' X :
  same_matrix d W W' -> same_vector d v v' -> attention d W v X = attention d W' v' X.
Proof. intros. apply average_ext; [easy |]. intros. now apply dot_ext. Qed.

Lemma attention_add d W v v' X :
  attention d W (add v v') X = attention d W v X + attention d W v' X.
Proof.
  unfold attention. rewrite <- average_add. apply average_ext; [easy | intros; apply dot_add_r].
Qed.

Lemma attention_scale d W c v X : attention d W (scale c v) X = c * attention d W v X.
Proof.
  unfold attention. rewrite <- average_scale. apply average_ext; [easy | intros; apply dot_scale_r].
Qed.

Lemma attention_zero d W v X : same_vector d v zero -> attention d W v X = 0.
Proof. intros. apply average_zero. intros. now apply dot_zero_r. Qed.

Lemma attention_map d d' W W' v v' t X :
  (forall x y, score d W (t x) (t y) = score d' W' x y) ->
  (forall x, dot d (t x) v = dot d' x v') ->
  attention d W v (map t X) = attention d' W' v' X.
Proof.
  intros S V. unfold attention. rewrite (average_map d d' W W') by easy. now apply average_ext.
Qed.

(** * The identities *)

Lemma one_token d W v x : attention d W v [x] = dot d x v.
Proof. apply (average_one d W x (fun x => dot d x v)). Qed.

Lemma repeated_token d W v u q m : (1 <= m)%nat ->
  let r := exp (score d W u q) in
  attention d W v (repeated u q m) = dot d q v + dot d u v * r / (r + INR m).
Proof.
  intros M r. assert (Last : last (repeated u q m) zero = q).
  { destruct m; [lia |]. unfold repeated. cbn [repeat]. rewrite repeat_cons, app_comm_cons.
    apply last_last. }
  unfold attention, average. rewrite Last. simpl.
  rewrite !total_repeat, score_add_l, dot_add_l, exp_plus. fold r.
  assert (0 < r) by apply exp_pos. pose proof (exp_pos (score d W q q)). pose proof (pos_INR m).
  field. split; nra.
Qed.

Lemma two_tokens d W v u q :
  attention d W v (probe u q) = dot d q v + sigmoid (score d W u q) * dot d u v.
Proof.
  change (probe u q) with (repeated u q 1). rewrite repeated_token, sigmoid_exp by easy.
  simpl. unfold Rdiv. ring.
Qed.

Lemma short_query X : tokens 2 X -> (exists x, X = [x]) \/ (exists u q, X = probe u q).
Proof.
  unfold tokens. destruct X as [| p [| q [|]]]; simpl; try lia; intros _.
  - left. now exists p.
  - right. exists (sub p q), q. unfold probe. f_equal. extensionality i. unfold add, sub. ring.
Qed.

(** The score that the answer y to the probe (u, q) reveals. *)
Definition read_score d (v u q : vector) (y : R) : R := logit ((y - dot d q v) / dot d u v).

Lemma read_score_exact d W v v' u q : same_vector d v' v -> dot d u v <> 0 ->
  read_score d v' u q (attention d W v (probe u q)) = score d W u q.
Proof.
  intros V N. unfold read_score. rewrite (dot_ext d q q v' v), (dot_ext d u u v' v) by easy.
  rewrite two_tokens. rewrite <- logit_sigmoid. f_equal. now field.
Qed.

Theorem two_token_identity_holds : two_token_identity.
Proof. split; [apply one_token | apply two_tokens]. Qed.

Example two_token_identity_instance : satisfiable two_token_identity.
Proof. now exists 2%nat, example_W, example_v, (e 0), (e 0), (e 1). Qed.

Theorem repeated_token_identity_holds : repeated_token_identity.
Proof.
  intros d heads u q m M. induction heads as [| h heads IH]; simpl; [apply Rminus_0_r |].
  rewrite repeated_token, <- IH by assumption. simpl. ring.
Qed.

Example repeated_token_identity_instance : satisfiable repeated_token_identity.
Proof.
  exists 2%nat, [Head example_W example_v; Head e (e 0)], (e 0), (e 1), 3%nat. split; [lia | easy].
Qed.
