(** Recovery under noise without a margin: reflect the basis so that v has one, and use
    v1 Theorem 6.2 there. *)

From AttentionClaims Require Export NoisyRecovery.

(** * Reflections *)

Section Reflection.
  Variables (d : nat) (n : vector).

  (** In the plane normal to n. At n = 0 it does nothing. *)
  Definition reflect (x : vector) : vector := sub x (scale (2 / dot d n n * dot d n x) n).

  Lemma reflect_symmetric x y : dot d (reflect x) y = dot d x (reflect y).
  Proof. unfold reflect. autorewrite with linear. rewrite (dot_comm d x n). ring. Qed.

  Lemma reflect_dot x y : dot d (reflect x) (reflect y) = dot d x y.
  Proof.
    unfold reflect. autorewrite with linear. rewrite (dot_comm d x n).
    destruct (Req_dec (dot d n n) 0) as [-> | N]; [unfold Rdiv; rewrite Rinv_0; ring | now field].
  Qed.

  Lemma reflect_norm x : norm d (reflect x) = norm d x.
  Proof. unfold norm. now rewrite reflect_dot. Qed.

  Lemma reflect_gap x y :
    dot d (sub (reflect x) y) (sub (reflect x) y) = dot d (sub x (reflect y)) (sub x (reflect y)).
  Proof. rewrite !dot_sub_l, !dot_sub_r, !reflect_dot, !reflect_symmetric. ring. Qed.

  Lemma reflect_sub x y i : reflect (sub x y) i = reflect x i - reflect y i.
  Proof. unfold reflect. rewrite dot_sub_r. unfold sub, scale. ring. Qed.

  Definition reflect_rows (W : matrix) : matrix := fun i => reflect (W i).
  Definition reflect_columns (W : matrix) : matrix := transpose (reflect_rows (transpose W)).

  Lemma score_rows W x y : score d (reflect_rows W) x y = score d W x (reflect y).
  Proof. apply dot_ext; [easy |]. intros i _. apply reflect_symmetric. Qed.

  Lemma score_columns W x y : score d (reflect_columns W) x y = score d W (reflect x) y.
  Proof. rewrite score_transpose, (score_transpose d W). apply (score_rows (transpose W)). Qed.

  Lemma frobenius_rows W : frobenius d (reflect_rows W) = frobenius d W.
  Proof. unfold frobenius. f_equal. apply sum_ext. intros. apply reflect_dot. Qed.

  Lemma frobenius_columns W : frobenius d (reflect_columns W) = frobenius d W.
  Proof.
    unfold reflect_columns. now rewrite frobenius_transpose, frobenius_rows, frobenius_transpose.
  Qed.

  Lemma distance_rows W W' : distance d (reflect_rows W) W' = distance d W (reflect_rows W').
  Proof. unfold distance, frobenius. f_equal. apply sum_ext. intros. apply reflect_gap. Qed.

  Lemma distance_columns W W' :
    distance d (reflect_columns W) W' = distance d W (reflect_columns W').
  Proof.
    unfold distance.
    rewrite <- frobenius_transpose, <- (frobenius_transpose d (fun i => sub (W i) _)).
    apply (distance_rows (transpose W) (transpose W')).
  Qed.

  Lemma attention_reflected W v X : attention d W v (map reflect X) =
    attention d (reflect_rows (reflect_columns W)) (reflect v) X.
  Proof.
    apply attention_map; intros; [now rewrite score_rows, score_columns | apply reflect_symmetric].
  Qed.

  Lemma reflected_in_ball X : in_ball d 1 2 X -> in_ball d 1 2 (map reflect X).
  Proof.
    intros [Short Ball]. split; [now apply tokens_map |].
    apply Forall_map. revert Ball. apply Forall_impl. intros x. now rewrite reflect_norm.
  Qed.
End Reflection.

(** Householder: the reflection along x - y takes x to y, if they are equally long. *)
Lemma reflect_onto d x y : dot d x x = dot d y y -> same_vector d (reflect d (sub x y) x) y.
Proof.
  intros Long i I. unfold reflect. set (n := sub x y).
  assert (Half : dot d n n = 2 * dot d n x).
  { unfold n. autorewrite with linear. rewrite (dot_comm d y x). lra. }
  destruct (Req_dec (dot d n n) 0) as [Z | N].
  - assert (n i = 0) as Same
      by (apply (norm_zero_iff d n); [unfold norm; rewrite Z; apply sqrt_0 | easy]).
    unfold sub, scale. rewrite Same. unfold n, sub in Same. lra.
  - rewrite Half in *. unfold sub at 1, scale. change (n i) with (x i - y i). field. lra.
Qed.

(** The normal of a reflection that makes all entries of v equal. *)
Definition levelling d (v : vector) : vector := sub v (fun _ => norm d v / sqrt (INR d)).

Lemma levelled d v i : (i < d)%nat -> reflect d (levelling d v) v i = norm d v / sqrt (INR d).
Proof.
  intros I. apply (reflect_onto d v (fun _ => _)); [| easy].
  assert (0 < sqrt (INR d)) by (apply sqrt_lt_R0, lt_0_INR; lia).
  unfold dot at 2. rewrite sum_const, <- norm_square.
  rewrite <- (sqrt_sqrt _ (pos_INR d)) at 1. field. lra.
Qed.

(** Levelling a good estimate of v gives v itself a margin. *)
Lemma levelled_margin d v estimate nu i : (i < d)%nat -> 0 < nu <= norm d v ->
  norm d (sub estimate v) <= nu / 4 / sqrt (INR d) ->
  nu / (2 * sqrt (INR d)) <= Rabs (reflect d (levelling d estimate) v i).
Proof.
  intros I Nu Good. set (n := levelling d estimate).
  assert (Root : 1 <= sqrt (INR d)) by (apply root_of_width; lia).
  pose proof (entry_le_norm d (reflect d n (sub estimate v)) i I) as Entry.
  rewrite reflect_norm, reflect_sub, Rabs_between in Entry. unfold n in Entry at 1 3.
  rewrite levelled in Entry by easy. pose proof (norm_triangle_sub d estimate v) as Triangle.
  pose proof (norm_nonneg d (sub estimate v)). apply le_div in Good; [| lra].
  apply (fun L => Rle_trans _ _ _ L (Rle_abs _)), div_le; [lra |].
  assert (norm d estimate / sqrt (INR d) * sqrt (INR d) = norm d estimate) by (field; lra). nra.
Qed.

(** * The learner *)

Definition margin_free_learner d B : learner head :=
  v <- ask_vector d (fun i => [e i]) ;;
  let n := levelling d v in
  h <- simulate (fun X => ask (map (reflect d n) X)) (noisy_learner d (1/2) (1/B)) ;;
  Return (Head (reflect_columns d n (reflect_rows d n (W_of h))) v).

Lemma margin_free_cost d B oracle :
  2 <= B -> asks oracle (margin_free_learner d B) (2 * d + d^2) (in_ball d 1 2).
Proof.
  intros Inverse%inverse_range. replace (2 * d + d^2)%nat with (d + 1 * (d + d^2))%nat by lia.
  apply asks_bind; [apply asks_vector, e_in_ball |].
  apply asks_then_return, asks_simulate with (inner := in_ball d 1 2).
  - apply noisy_learner_cost; lra.
  - auto using asks_one, reflected_in_ball.
Qed.

(** The tolerance is that of v1 Theorem 6.2 at μ = ν/(2√d), and is small enough for the rest. *)
Lemma tolerance_suffices root B nu eps tau : 1 <= root -> 2 <= B -> 0 < nu -> 0 < eps < 1 ->
  tau <= nu * eps / (160 * B^2 * (root * root * root)) ->
  let mu := nu / (2 * root) in
  tau <= mu * eps / (80 * B^2 * (root * root)) /\ tau <= mu / 2 /\ tau <= nu / 4 / root / root.
Proof.
  intros Root Bound Nu Eps Tiny mu. split; [now replace (mu * eps / _) with
    (nu * eps / (160 * B^2 * (root * root * root))) by (unfold mu; field; lra) |].
  assert (Square : 1 <= root <= root * root) by (clear - Root; nra).
  assert (Cube : 4 * (root * root) <= 160 * B^2 * (root * root * root)).
  { assert (4 <= B^2) by (clear - Bound; nra). apply Rmult_le_compat; clear Tiny; try lra.
    rewrite <- (Rmult_1_r (root * root)) at 1. apply Rmult_le_compat_l; lra. }
  assert (Weaker : forall below, 0 < below <= 4 * (root * root) -> tau <= nu / below).
  { intros below Below. apply (Rle_trans _ _ _ Tiny), Rmult_le_compat.
    - apply Rmult_le_pos; lra.
    - apply Rlt_le, Rinv_0_lt_compat. lra.
    - clear - Nu Eps. nra.
    - apply Rinv_le_contravar; lra. }
  replace (mu / 2) with (nu / (4 * root)) by (unfold mu; field; lra).
  replace (nu / 4 / root / root) with (nu / (4 * (root * root))) by (field; lra).
  split; apply Weaker; lra.
Qed.

Theorem margin_free_noise_holds : margin_free_noise.
Proof.
  intros d B. exists (margin_free_learner d B).
  intros W v nu eps_W eps_v oracle Bound Frobenius Nu [Long _] Eps_W _ tau Near.
  split; [now apply margin_free_cost |].
  assert (D : (1 <= d)%nat) by (apply (norm_needs_width d v); lra).
  pose proof (root_of_width d D) as Root.
  destruct (tolerance_suffices (sqrt (INR d)) B nu eps_W tau) as (Tiny & Small & Level); try easy.
  { rewrite sqrt_sqrt by apply pos_INR. apply Rmin_r. }
  rewrite sqrt_sqrt in Tiny by apply pos_INR.
  unfold margin_free_learner. rewrite !output_bind, output_simulate.
  set (estimate := output oracle (ask_vector _ _)). set (n := levelling d estimate).
  pose proof (values_error d W v tau oracle Near) as Values. fold estimate in Values.
  split; [| apply (values_close d _ _ tau _ D Values), Rmin_l].
  cbn [output W_of ask]. rewrite distance_columns, distance_rows.
  apply (papers_probes_find_W d _ (reflect d n v) B (nu / (2 * sqrt (INR d))) tau); try easy.
  - now rewrite frobenius_rows, frobenius_columns.
  - apply Rdiv_lt_0_compat; lra.
  - intros i I. apply levelled_margin; try easy. now apply (values_close d _ _ tau).
  - intros X Ball. rewrite <- attention_reflected. now apply Near, reflected_in_ball.
Qed.

(** Here v is sparse, so v1 Theorem 6.2 does not apply. *)
Example margin_free_noise_instance : satisfiable margin_free_noise.
Proof.
  exists 2%nat, 2. intros _. exists example_W, (e 0), (1/2), (1/2), (1/2). eexists.
  pose proof example_norms. rewrite norm_e by lia.
  repeat apply conj; try lra; try easy. apply shifted_within.
  pose proof Rlt_sqrt2_0. change (INR 2) with 2. apply Rmin_glb; apply le_div; lra.
Qed.
