(** Every model has probes in general position. Apart from being bases, the probes need only
    avoid the zeros of finitely many bilinear forms, none of which is 0 everywhere. *)

From AttentionClaims Require Export CanonicalForm.

Definition along (u : matrix) (t : R) (u' : matrix) : matrix :=
  fun i => add (u i) (scale t (u' i)).
Definition bilinear (f : matrix -> matrix -> R) :=
  (forall q, linear_in along (fun u => f u q)) /\ forall u, linear_in along (f u).

(** * Generic bases *)

Lemma large_diagonal_is_basis d u t : sqrt (INR d) * frobenius d u < t -> is_basis d (along u t e).
Proof.
  intros Large x Zero. apply norm_zero_iff. pose proof (norm_nonneg d x).
  pose proof (sqrt_pos (INR d)). assert (0 <= frobenius d u) by apply sqrt_pos.
  assert (T : 0 < t) by nra.
  assert (Bound : norm d x <= sqrt (INR d) * (frobenius d u * norm d x / t)).
  { apply norm_le_entries; [apply le_div; nra |]. intros i I. apply le_div; [easy |].
    specialize (Zero i I). unfold along, zero in Zero. autorewrite with linear in Zero.
    rewrite <- (Rabs_pos_eq t), <- Rabs_mult, <- Rabs_Ropp by lra.
    replace (- (x i * t)) with (dot d (u i) x) by lra.
    apply (Rle_trans _ _ _ (cauchy_schwarz _ _ _)), Rmult_le_compat_r;
      auto using row_le_frobenius. }
  unfold Rdiv in Bound. rewrite <- !Rmult_assoc in Bound. apply (le_div _ t _ T) in Bound. nra.
Qed.

Lemma generic_basis d fs : Forall (linear_in along) fs -> exists u, is_basis d u /\ generic fs u.
Proof.
  intros Linear. destruct (generic_exists along e fs Linear) as [u Generic].
  destruct (eventually_nonzero along fs u e Linear) as [T Large].
  set (t := Rmax T (sqrt (INR d) * frobenius d u) + 1).
  assert (T < t /\ sqrt (INR d) * frobenius d u < t) as [] by apply Rmax_Rlt, Rlt_plus_1.
  exists (along u t e). split; [now apply large_diagonal_is_basis |]. intros f y Member Seen. eauto.
Qed.

(** Choose q against one u for each form, and then u against that q. *)
Lemma generic_bases d forms : Forall bilinear forms -> exists u q, is_basis d u /\ is_basis d q /\
  forall f, In f forms -> f u q = 0 -> forall u' q', f u' q' = 0.
Proof.
  intros Bilinear.
  assert (exists fs, Forall (linear_in along) fs /\ forall f u q, In f forms -> f u q <> 0 ->
            exists u' q', In (f u') fs /\ f u' q' <> 0) as (fs & Linear & Witness).
  { induction Bilinear as [| g forms [_ G] _ (fs & Linear & IH)]; [now exists [] |].
    destruct (classic (exists u q, g u q <> 0)) as [(u & q & Seen) | Never].
    - exists (g u :: fs). split; [auto |]. intros f u' q' [<- | Member] Seen'; [simpl; eauto |].
      destruct (IH f u' q' Member Seen') as (? & ? & ? & ?). simpl. eauto.
    - exists fs. split; [easy |]. intros f u q [<- |] Seen; [elim Never |]; eauto. }
  destruct (generic_basis d fs Linear) as (q & Basis_q & Q).
  destruct (generic_basis d (map (fun f u => f u q) forms)) as (u & Basis_u & U).
  { apply Forall_map. revert Bilinear. apply Forall_impl. now intros f []. }
  exists u, q. repeat split; try easy. intros f Member Zero u' q'. apply NNPP. intros Seen.
  destruct (Witness f u' q' Member Seen) as (u'' & q'' & Listed & Seen').
  apply (U (fun u => f u q) u''); [now apply (in_map (fun f u => f u q)) | | easy].
  now apply (Q (f u'') q'').
Qed.

(** * Heads with distinct W *)

Lemma same_W_same_head d heads a b :
  NoDupA (same_W d) heads -> In a heads -> In b heads -> same_W d a b -> a = b.
Proof.
  induction 1 as [| h rest New _ IH]; [easy |]. rewrite InA_alt in New.
  intros [-> | A] [-> | B] Same; auto; elim New; [now exists b | exists a].
  split; [now apply same_matrix_sym | easy].
Qed.

Lemma decodable_if d heads x y : NoDupA (same_W d) heads ->
  (forall a b, In a heads -> In b heads ->
     score d (W_of a) x y = score d (W_of b) x y -> same_W d a b) ->
  (forall a, In a heads -> dot d x (v_of a) <> 0) -> decodable (decoding d heads x y).
Proof.
  intros Distinct Apart Visible. unfold decoding. split.
  - rewrite map_map. clear Visible.
    induction Distinct as [| h rest New _ IH]; constructor; [| auto using in_cons].
    intros (g & Same%exp_inv & G)%in_map_iff. apply New, InA_alt. eauto 6 using in_cons, in_eq.
  - apply Forall_map, Forall_forall. split; [apply exp_pos | now apply Visible].
Qed.

(** * The forms that general position keeps from 0 *)

Section Forms.
  Variables (d : nat) (heads : list head).
  Hypotheses (Distinct : NoDupA (same_W d) heads)
    (Nonzero : forall h, In h heads -> ~ same_vector d (v_of h) zero).

  Let s h x y := score d (W_of h) x y.

  (** A value u·v is made bilinear by a factor from q. *)
  Definition forms_at i j (a b c : head) : list (matrix -> matrix -> R) :=
    let apart x y := s a x y - s b x y in
    [ fun u q => apart (u i) (q j);
      fun u q => apart (add (u O) (u i)) (q O);
      fun u q => apart (u i) (add (q O) (q j));
      fun u q => dot d (u i) (v_of a) * q O O;
      fun u q => dot d (add (u O) (u i)) (v_of a) * q O O;
      fun u q => s a (u O) (q O) + s b (u i) (q O) - s c (add (u O) (u i)) (q O);
      fun u q => s a (u i) (q O) + s b (u i) (q j) - s c (u i) (add (q O) (q j)) ].

  Definition forms := flat_map (fun '(i, j, (a, b, c)) => forms_at i j a b c)
    (list_prod (list_prod (seq 0 d) (seq 0 d)) (list_prod (list_prod heads heads) heads)).

  Lemma forms_bilinear : Forall bilinear forms.
  Proof.
    apply Forall_flat_map, Forall_forall. intros [[i j] [[a b] c]] _.
    repeat constructor; intros ? x y t; unfold s, along;
      rewrite ?score_add_l, ?score_add_r, ?score_scale_l, ?score_scale_r, ?dot_add_l, ?dot_scale_l;
      try ring; unfold add, scale; ring.
  Qed.

  Variables (u q : matrix).
  Hypothesis Generic : forall f, In f forms -> f u q = 0 -> forall u' q', f u' q' = 0.

  (** Form number n, if it is 0 at the probes, is 0 at the multiples of e_k and e_l. *)
  Lemma vanishes n i j a b c : (n < 7)%nat -> (i < d)%nat -> (j < d)%nat ->
    In a heads -> In b heads -> In c heads ->
    let f := nth n (forms_at i j a b c) (fun _ _ => 0) in
    f u q = 0 ->
      forall k l (x y : vector), f (fun m => scale (x m) (e k)) (fun m => scale (y m) (e l)) = 0.
  Proof.
    intros N I J A B C f Zero k l x y. apply Generic; [| easy]. apply in_flat_map.
    exists (i, j, (a, b, c)). split; [| now apply nth_In].
    repeat apply in_prod; try easy; apply in_seq; lia.
  Qed.

  Local Ltac evaluate Form :=
    cbv beta iota zeta delta [nth forms_at s] in Form; autorewrite with linear in Form.

  Lemma scores_apart n i j a b :
    (n < 3)%nat -> (i < d)%nat -> (j < d)%nat -> In a heads -> In b heads ->
    nth n (forms_at i j a b a) (fun _ _ => 0) u q = 0 -> same_W d a b.
  Proof.
    intros N I J A B Zero k K l L.
    pose proof (vanishes n i j a b a ltac:(lia) I J A B A Zero k l (fun _ => 1) (fun _ => 1))
      as Form.
    destruct n as [| [| [| n]]]; try lia; evaluate Form; lra.
  Qed.

  Lemma values_visible n i a : (3 <= n <= 4)%nat -> (i < d)%nat -> In a heads ->
    nth n (forms_at i i a a a) (fun _ _ => 0) u q <> 0.
  Proof.
    intros N I A Zero. apply (Nonzero a A). intros k K.
    pose proof (vanishes n i i a a a ltac:(lia) I I A A A Zero k O (fun _ => 1) (fun _ => 1))
      as Form.
    destruct n as [| [| [| [| [| n]]]]]; try lia; evaluate Form; cbv [scale e Nat.eqb] in Form;
      unfold zero; lra.
  Qed.

  Lemma probes_decodable p : In p (probes d u q) -> decodable (decoding d heads (fst p) (snd p)).
  Proof.
    unfold probes, bridges. rewrite map_app, !map_map, !in_app_iff, !in_map_iff.
    intros [([i j] & <- & [I%in_seq J%in_seq]%in_prod_iff) |
           [(i & <- & I%in_seq) | ([i j] & <- & [I%in_seq J%in_seq]%in_prod_iff)]];
      cbn [fst snd]; apply decodable_if; try exact Distinct.
    - intros a b A B Same. apply (scores_apart 0 i j); (easy || lia || (unfold forms_at, nth, s; lra)).
    - intros a A Zero. apply (values_visible 3 i a); (easy || lia || (simpl; rewrite Zero; ring)).
    - intros a b A B Same. apply (scores_apart 1 i i); (easy || lia || (unfold forms_at, nth, s; lra)).
    - intros a A Zero. apply (values_visible 4 i a); (easy || lia || (simpl; rewrite Zero; ring)).
    - intros a b A B Same. apply (scores_apart 2 i j); (easy || lia || (unfold forms_at, nth, s; lra)).
    - intros a A Zero. apply (values_visible 3 i a); (easy || lia || (simpl; rewrite Zero; ring)).
  Qed.

  (** The two ends of a bridge vary independently, so each end's head has the W of the third. *)
  Lemma bridges_unambiguous p p' p'' a b c :
    In (p, p', p'') (bridges d u q) -> In a heads -> In b heads -> In c heads ->
    s a (fst p) (snd p) + s b (fst p') (snd p') = s c (fst p'') (snd p'') -> a = b.
  Proof.
    intros Bridge A B C Adds%Rminus_diag_eq. apply (same_W_same_head d heads); try easy.
    intros k K l L.
    apply in_app_or in Bridge as [(i & [= <- <- <-] & I%in_seq)%in_map_iff |
      ([i j] & [= <- <- <-] & [I%in_seq J%in_seq]%in_prod_iff)%in_map_iff].
    - pose proof (vanishes 5 i i a b c ltac:(lia) ltac:(lia) ltac:(lia) A B C Adds k l
        (fun m => match m with O => 1 | _ => -1 end) (fun _ => 1)) as Form.
      destruct i; [lia |]. evaluate Form. lra.
    - pose proof (vanishes 6 i j a b c ltac:(lia) ltac:(lia) ltac:(lia) A B C Adds k l
        (fun _ => 1) (fun m => match m with O => 1 | _ => -1 end)) as Form.
      destruct j; [lia |]. evaluate Form. lra.
  Qed.
End Forms.

Theorem general_position_exists_holds : general_position_exists.
Proof.
  intros d heads. pose proof (canonical_distinct d heads). pose proof (canonical_nonzero d heads).
  destruct (generic_bases d _ (forms_bilinear d (canonical d heads))) as (u & q & U & Q & Generic).
  exists u, q. repeat (split; [easy |]).
  split; [now apply probes_decodable | now apply bridges_unambiguous].
Qed.

Example general_position_exists_instance : satisfiable general_position_exists.
Proof. now exists 2%nat, [Head example_W example_v; Head e (e 0)]. Qed.
