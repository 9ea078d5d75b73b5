(** Two models compute one function exactly when their canonical heads agree up to order.
    For the hard direction, a probe that separates one W from all others isolates its value. *)

From AttentionClaims Require Export Identities Norms Decoding.

Definition same_W d (h g : head) := same_matrix d (W_of h) (W_of g).

Lemma same_matrix_sym d W W' : same_matrix d W W' -> same_matrix d W' W.
Proof. intros E i I j J. symmetry. now apply E. Qed.

Lemma same_matrix_trans d W W' W'' :
  same_matrix d W W' -> same_matrix d W' W'' -> same_matrix d W W''.
Proof. intros E E' i I j J. rewrite (E i I j J). now apply E'. Qed.

#[export] Instance same_head_equivalence d : Equivalence (same_head d).
Proof.
  split.
  - easy.
  - intros h g [W V]. split; [now apply same_matrix_sym |].
    intros i I. now rewrite V.
  - intros h g k [W V] [W' V']. split; [now apply (same_matrix_trans d _ (W_of g)) |].
    intros i I. now rewrite V, V'.
Qed.

(** * The canonical heads compute the same function, and are distinct *)

Lemma attention_merge d h heads X :
  multi_head d (merge d h heads) X = multi_head d (h :: heads) X.
Proof.
  induction heads as [| g heads IH]; [easy |]. simpl in *.
  destruct Req_EM_T as [Same%distance_zero_iff |]; simpl; [| lra].
  rewrite attention_add, (attention_ext d (W_of h) (W_of g) (v_of h) (v_of h)) by easy. ring.
Qed.

Lemma canonical_same_function d heads X : multi_head d (canonical d heads) X = multi_head d heads X.
Proof.
  unfold canonical. transitivity (multi_head d (fold_right (merge d) [] heads) X).
  - induction (fold_right _ _ _) as [| h rest IH]; [easy |]. simpl.
    destruct Req_EM_T as [Zero%norm_zero_iff |]; simpl; [rewrite attention_zero by easy |]; lra.
  - induction heads; [easy |].
    cbn [fold_right]. rewrite attention_merge. simpl. lra.
Qed.

Lemma in_merge d k h heads :
  InA (same_W d) k (merge d h heads) -> same_W d k h \/ InA (same_W d) k heads.
Proof.
  induction heads as [| g heads IH]; simpl; [| destruct Req_EM_T]; rewrite !InA_cons; tauto.
Qed.

Lemma merge_distinct d h heads : NoDupA (same_W d) heads -> NoDupA (same_W d) (merge d h heads).
Proof.
  induction 1 as [| g heads New Distinct IH]; simpl; [apply NoDupA_singleton |].
  destruct Req_EM_T as [| Different]; constructor; try easy.
  - now rewrite InA_alt in *.
  - intros [Same |]%in_merge; [| easy]. now apply Different, distance_zero_iff, same_matrix_sym.
Qed.

Lemma canonical_distinct d heads : NoDupA (same_W d) (canonical d heads).
Proof.
  assert (Distinct : NoDupA (same_W d) (fold_right (merge d) [] heads))
    by (induction heads; simpl; auto using merge_distinct).
  unfold canonical. induction Distinct as [| h rest New _ IH]; simpl; [constructor |].
  destruct Req_EM_T; [easy |]. constructor; [| easy].
  rewrite InA_alt in *. intros (g & Same & [Member _]%filter_In). eauto.
Qed.

Lemma canonical_nonzero d heads h : In h (canonical d heads) -> ~ same_vector d (v_of h) zero.
Proof. intros [_ Kept]%filter_In Zero%norm_zero_iff. now destruct Req_EM_T. Qed.

(** * Finitely many hyperplanes do not cover the space *)

Section Hyperplanes.
  (** [along x t y] is x + t·y, for vectors or for families of them. *)
  Context {V : Type} (along : V -> R -> V -> V) (origin : V).

  Definition linear_in (f : V -> R) := forall x y t, f (along x t y) = f x + t * f y.

  (** Each f is 0 at x only if it is 0 everywhere. *)
  Definition generic (fs : list (V -> R)) (x : V) := forall f y, In f fs -> f y <> 0 -> f x <> 0.

  (** A line meets a hyperplane that does not contain it at most once. *)
  Lemma eventually_nonzero fs x y : Forall linear_in fs ->
    exists T, forall t f, T < t -> In f fs -> f x <> 0 \/ f y <> 0 -> f (along x t y) <> 0.
  Proof.
    induction 1 as [| g fs G _ [T IH]]; [now exists 0 |].
    (* Go past the one t at which the line can meet the hyperplane of g. *)
    exists (Rmax T (- g x / g y)).
    intros t f [Large Past]%Rmax_Rlt [<- | Member]; [| auto].
    rewrite G. intros Seen Root. destruct (Req_dec (g y) 0) as [Parallel | Crossing].
    - rewrite Parallel in *. lra.
    - replace (- g x) with (t * g y) in Past by lra.
      replace (t * g y / g y) with t in Past by now field. lra.
  Qed.

  Lemma generic_exists fs : Forall linear_in fs -> exists x, generic fs x.
  Proof.
    induction 1 as [| g fs G Linear [x IH]]; [now exists origin |].
    destruct (classic (exists y, g y <> 0)) as [[y Y] | Never].
    - destruct (eventually_nonzero (g :: fs) x y) as [T Large]; [auto |].
      exists (along x (T + 1) y). intros f z Member Seen.
      apply Large; [lra | easy |]. destruct Member as [<- |]; eauto.
    - exists x. intros f y [<- |]; eauto.
  Qed.
End Hyperplanes.

Definition linear := linear_in (fun x t y => add x (scale t y)).
Definition generic_point := generic_exists (fun x t y => add x (scale t y)) zero.

(** A probe whose score tells W from every other matrix in sight, and at which f is not 0. *)
Lemma separating_probe d W heads f u0 : linear f -> f u0 <> 0 -> exists u q, f u <> 0 /\
  forall h, In h heads -> score d (W_of h) u q = score d W u q -> same_matrix d (W_of h) W.
Proof.
  intros Linear Seen. set (gap h u q := score d (W_of h) u q - score d W u q).
  destruct (generic_point (map (fun p => gap (fst p) (e (snd p))) (list_prod heads (seq 0 d))))
    as [q Q].
  { apply Forall_map, Forall_forall. intros p _ x y t. unfold gap. autorewrite with linear. ring. }
  destruct (generic_point (f :: map (fun h u => gap h u q) heads)) as [u U].
  { constructor; [easy |]. apply Forall_map, Forall_forall. intros h _ x y t.
    unfold gap. autorewrite with linear. ring. }
  exists u, q. split; [apply (U f u0); simpl; auto |].
  intros h Member Same i I j J. apply NNPP. intros Different.
  apply (U (fun u => gap h u q) (e i));
    [right; now apply (in_map (fun h u => gap h u q)) | | unfold gap; lra].
  apply (Q (gap h (e i)) (e j)).
  - apply in_map_iff. exists (h, i). split; [easy | apply in_prod, in_seq; [easy | lia]].
  - unfold gap. rewrite !score_e by easy. lra.
Qed.

(** * The function determines the total value at each W *)

(** u·Σ v_h, over the heads whose matrix is W. *)
Definition value_at d W heads (u : vector) : R :=
  total heads (fun h => if Req_EM_T (distance d (W_of h) W) 0 then dot d u (v_of h) else 0).

Lemma value_at_linear d W heads : linear (value_at d W heads).
Proof.
  intros x y t. unfold value_at. rewrite <- total_scale, <- total_add. apply total_ext.
  intros. destruct Req_EM_T; autorewrite with linear; ring.
Qed.

Lemma value_at_absent d h heads u : ~ InA (same_W d) h heads -> value_at d (W_of h) heads u = 0.
Proof.
  intros Absent. apply total_zero. intros g Member.
  destruct Req_EM_T as [Same%distance_zero_iff |]; [| easy].
  elim Absent. apply InA_alt. exists g. split; [now apply same_matrix_sym | easy].
Qed.

Lemma value_at_member d h g heads u : NoDupA (same_W d) heads -> In g heads -> same_W d h g ->
  value_at d (W_of h) heads u = dot d u (v_of g).
Proof.
  unfold same_W at 2. induction 1 as [| k heads New _ IH]; [easy |]. intros Member Same. simpl.
  rewrite InA_alt in New. destruct Req_EM_T as [Match | Different], Member as [-> | Member];
    rewrite distance_zero_iff in *.
  - rewrite value_at_absent; [ring |]. intros (k & ? & ?)%InA_alt. apply New.
    exists k. split; [now apply (same_matrix_trans d _ (W_of h)) | easy].
  - elim New. exists g. split; [now apply (same_matrix_trans d _ (W_of h)) | easy].
  - now apply same_matrix_sym in Same.
  - rewrite IH by easy. ring.
Qed.

Lemma residue_is_value d W heads u q :
  (forall h, In h heads -> score d (W_of h) u q = score d W u q -> same_matrix d (W_of h) W) ->
  residue (exp (score d W u q)) (decoding d heads u q) = value_at d W heads u.
Proof.
  intros Separates. unfold residue, decoding.
  rewrite total_map. apply total_ext. intros h Member. simpl.
  destruct Req_EM_T as [Same%exp_inv | Different], Req_EM_T as [Match | Other];
    rewrite distance_zero_iff in *; try easy.
  - elim Other. auto.
  - elim Different. f_equal. now apply score_ext.
Qed.

Lemma multi_head_one_token d heads q :
  multi_head d heads [q] = total heads (fun h => dot d q (v_of h)).
Proof. apply total_ext. intros. apply one_token. Qed.

Lemma sample_from_answers d heads u q m : (1 <= m)%nat ->
  sample (decoding d heads u q) m = multi_head d heads (repeated u q m) - multi_head d heads [q].
Proof. intros. now rewrite multi_head_one_token, repeated_token_identity_holds. Qed.

Lemma decoding_positive d heads u q : positive (decoding d heads u q).
Proof. intros p (h & <- & _)%in_map_iff. apply exp_pos. Qed.

(** Otherwise some probe would find two residues at the pole of W, from the same samples. *)
Lemma function_determines_values d W heads others u0 :
  same_function (multi_head d heads) (multi_head d others) ->
  value_at d W heads u0 = value_at d W others u0.
Proof.
  intros Same. apply NNPP. intros Different.
  destruct (separating_probe d W (heads ++ others)
    (fun u => value_at d W heads u - value_at d W others u) u0)
      as (u & q & Seen & Separates); [| lra |].
  { intros x y t. rewrite !value_at_linear. ring. }
  apply Seen, Rminus_diag_eq. rewrite <- !(residue_is_value d W _ u q) by auto using in_or_app.
  apply (samples_determine_residues _ _ _ (le_n _)); try apply decoding_positive.
  intros m [M _]. now rewrite !sample_from_answers, !Same.
Qed.

Lemma canonical_included d heads others :
  same_function (multi_head d heads) (multi_head d others) ->
  forall h, In h (canonical d heads) -> InA (same_head d) h (canonical d others).
Proof.
  intros Same h Member.
  assert (Values : forall i, (i < d)%nat ->
    v_of h i = value_at d (W_of h) (canonical d others) (e i)).
  { intros i I. rewrite <- (function_determines_values d _ (canonical d heads)).
    - rewrite (value_at_member d h h), dot_e_l; auto using canonical_distinct. easy.
    - intros X N. rewrite !canonical_same_function. auto. }
  destruct (classic (InA (same_W d) h (canonical d others)))
    as [(g & Match & Member')%InA_alt | Absent].
  - apply InA_alt. exists g. repeat split; try easy. intros i I.
    rewrite Values, (value_at_member d h g), dot_e_l; auto using canonical_distinct.
  - elim (canonical_nonzero d heads h Member). intros i I. now rewrite Values, value_at_absent.
Qed.

(** * Lists of distinct heads that contain each other differ only in order *)

Lemma distinct_heads d heads : NoDupA (same_W d) heads -> NoDupA (same_head d) heads.
Proof.
  induction 1 as [| h heads New]; constructor; [| easy].
  rewrite InA_alt in *. intros (g & [Same _] & Member). eauto.
Qed.

Lemma mutually_included d heads others :
  NoDupA (same_head d) heads -> NoDupA (same_head d) others ->
  (forall h, In h heads -> InA (same_head d) h others) ->
  (forall h, In h others -> InA (same_head d) h heads) -> same_up_to_order d heads others.
Proof.
  intros Distinct Distinct' Forth Back. apply NoDupA_equivlistA_PermutationA; try easy; [exact _ |].
  intros h. split; intros (g & Same & Member)%InA_alt; rewrite Same; auto.
Qed.

Lemma order_is_irrelevant d heads others X :
  same_up_to_order d heads others -> multi_head d heads X = multi_head d others X.
Proof.
  induction 1 as [| h g ? ? [W V] | |]; simpl; try lra.
  now rewrite (attention_ext _ _ _ _ _ X W V), IHPermutationA.
Qed.

Theorem canonical_form_holds : canonical_form.
Proof.
  intros d heads others. split; [intros X _; apply canonical_same_function |]. split.
  - intros Same. apply mutually_included; try apply distinct_heads, canonical_distinct.
    + now apply canonical_included.
    + apply canonical_included. intros X Nonempty. symmetry. now apply Same.
  - intros Same X _. rewrite <- canonical_same_function, <- (canonical_same_function d others).
    now apply order_is_irrelevant.
Qed.

Example canonical_form_instance : satisfiable canonical_form.
Proof. now exists 2%nat, [Head example_W example_v; Head example_W (e 0)], [Head e zero]. Qed.
