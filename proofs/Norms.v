(** Euclidean and Frobenius norms. *)

From AttentionClaims Require Export Vectors.

Lemma Rabs_between x c : Rabs x <= c <-> - c <= x <= c.
Proof. unfold Rabs. destruct Rcase_abs; lra. Qed.

Lemma div_le a b c : 0 < b -> a / b <= c <-> a <= c * b.
Proof. intros B. replace a with (a / b * b) at 2 by (field; lra). split; nra. Qed.

Lemma le_div a b c : 0 < b -> c <= a / b <-> c * b <= a.
Proof. intros B. replace a with (a / b * b) at 2 by (field; lra). split; nra. Qed.

Lemma sqrt_at_most a c : 0 <= c -> a <= c * c -> sqrt a <= c.
Proof. intros C A. rewrite <- (sqrt_square c C). now apply sqrt_le_1_alt. Qed.

Lemma abs_le_sqrt x a : x * x <= a -> Rabs x <= sqrt a.
Proof. rewrite <- sqrt_Rsqr_abs. apply sqrt_le_1_alt. Qed.

Lemma dot_self_nonneg d x : 0 <= dot d x x.
Proof. apply sum_nonneg. intros. apply Rle_0_sqr. Qed.

Lemma norm_nonneg d x : 0 <= norm d x.
Proof. apply sqrt_pos. Qed.

Lemma norm_square d x : norm d x * norm d x = dot d x x.
Proof. apply sqrt_sqrt, dot_self_nonneg. Qed.

Lemma norm_ext d x y : same_vector d x y -> norm d x = norm d y.
Proof. intros E. unfold norm. f_equal. now apply dot_ext. Qed.

Lemma entry_le_norm d x i : (i < d)%nat -> Rabs (x i) <= norm d x.
Proof. intros I. apply abs_le_sqrt, (term_le_sum d (fun k => x k * x k)); [intros; nra | easy]. Qed.

Lemma row_le_frobenius d W i : (i < d)%nat -> norm d (W i) <= frobenius d W.
Proof.
  intros I. apply sqrt_le_1_alt.
  apply (term_le_sum d (fun k => dot d (W k) (W k))); auto using dot_self_nonneg.
Qed.

Lemma entry_le_frobenius d W i j : (i < d)%nat -> (j < d)%nat -> Rabs (W i j) <= frobenius d W.
Proof. intros I J. now apply (Rle_trans _ _ _ (entry_le_norm d (W i) j J)), row_le_frobenius. Qed.

Lemma frobenius_transpose d W : frobenius d (transpose W) = frobenius d W.
Proof. unfold frobenius, dot. now rewrite sum_swap. Qed.

Lemma dot_self_le d x c :
  (forall i, (i < d)%nat -> Rabs (x i) <= c) -> dot d x x <= INR d * (c * c).
Proof.
  intros B. rewrite <- sum_const. apply sum_le. intros i I. apply B, Rabs_between in I. nra.
Qed.

Lemma norm_le_entries d x c :
  0 <= c -> (forall i, (i < d)%nat -> Rabs (x i) <= c) -> norm d x <= sqrt (INR d) * c.
Proof.
  intros C B. rewrite <- (sqrt_square c C), <- sqrt_mult_alt by apply pos_INR.
  now apply sqrt_le_1_alt, dot_self_le.
Qed.

Lemma frobenius_le_entries d W c : 0 <= c ->
  (forall i j, (i < d)%nat -> (j < d)%nat -> Rabs (W i j) <= c) -> frobenius d W <= INR d * c.
Proof.
  intros C B. pose proof (pos_INR d). apply sqrt_at_most; [nra |].
  apply Rle_trans with (sum d (fun _ => INR d * (c * c))); [| rewrite sum_const; lra].
  apply sum_le. auto using dot_self_le.
Qed.

Lemma entries_close d (W W' : matrix) error eps : (1 <= d)%nat ->
  (forall i j, (i < d)%nat -> (j < d)%nat -> Rabs (W' i j - W i j) <= error) ->
  INR d * error <= eps -> distance d W' W <= eps.
Proof.
  intros D Near Small. apply Rle_trans with (INR d * error); [| easy].
  apply frobenius_le_entries; [apply (Rle_trans _ _ _ (Rabs_pos _) (Near O O D D)) | exact Near].
Qed.

Lemma norm_zero_iff d x : norm d x = 0 <-> same_vector d x zero.
Proof.
  split.
  - intros Z i I. apply (entry_le_norm d x), Rabs_between in I. unfold zero. lra.
  - intros Z. unfold norm. rewrite dot_zero_r by assumption. apply sqrt_0.
Qed.

Lemma distance_zero_iff d W W' : distance d W W' = 0 <-> same_matrix d W W'.
Proof.
  unfold distance. split.
  - intros Z i I j J. pose proof (entry_le_frobenius d (fun i => sub (W i) (W' i)) i j I J) as B.
    rewrite Z in B. apply Rabs_between in B. unfold sub in B. lra.
  - intros E. unfold frobenius. rewrite sum_zero; [apply sqrt_0 |].
    intros i I. apply dot_zero_r. intros j J. apply Rminus_diag_eq. now apply E.
Qed.

Lemma cauchy_schwarz d x y : Rabs (dot d x y) <= norm d x * norm d y.
Proof.
  destruct (Req_dec (norm d y) 0) as [Z | N].
  { rewrite Z, dot_zero_r, Rabs_R0 by now apply norm_zero_iff. lra. }
  assert (0 < dot d y y) by (rewrite <- norm_square; nra).
  unfold norm. rewrite <- sqrt_mult_alt by apply dot_self_nonneg. apply abs_le_sqrt.
  pose proof (dot_self_nonneg d (sub (scale (dot d y y) x) (scale (dot d x y) y))) as P.
  autorewrite with linear in P. rewrite (dot_comm d y x) in P. nra.
Qed.

Lemma norm_add d x y : norm d (add x y) <= norm d x + norm d y.
Proof.
  pose proof (norm_nonneg d x). pose proof (norm_nonneg d y).
  pose proof (cauchy_schwarz d x y) as C. apply Rabs_between in C.
  apply sqrt_at_most; [lra |]. autorewrite with linear.
  rewrite (dot_comm d y x), <- !norm_square. lra.
Qed.

Lemma norm_triangle_sub d x y : norm d y <= norm d x + norm d (sub x y).
Proof.
  replace (norm d (sub x y)) with (norm d (sub y x))
    by (unfold norm; f_equal; autorewrite with linear; ring).
  rewrite (norm_ext d y (add x (sub y x))); [apply norm_add |]. intros i _. unfold add, sub. ring.
Qed.

Lemma norm_scale d c x : norm d (scale c x) = Rabs c * norm d x.
Proof.
  unfold norm. rewrite <- sqrt_Rsqr_abs, <- sqrt_mult_alt by apply Rle_0_sqr.
  f_equal. autorewrite with linear. unfold Rsqr. ring.
Qed.

Definition direction d (x : vector) : vector := scale (/ norm d x) x.

Lemma norm_direction d x : 0 < norm d x -> norm d (direction d x) = 1.
Proof.
  intros Long. unfold direction. rewrite norm_scale, Rabs_inv, Rabs_pos_eq by lra. field. lra.
Qed.

Lemma norm_needs_width d x : 0 < norm d x -> (1 <= d)%nat.
Proof. destruct d; [| lia]. cbv [norm dot sum]. rewrite sqrt_0. lra. Qed.

Lemma root_of_width d : (1 <= d)%nat -> 1 <= sqrt (INR d).
Proof. intros D. rewrite <- sqrt_1. now apply sqrt_le_1_alt, (le_INR 1). Qed.

Lemma norm_scaled_e d c i : 0 <= c -> (i < d)%nat -> norm d (scale c (e i)) = c.
Proof.
  intros C I. unfold norm. autorewrite with linear. unfold e.
  rewrite Nat.eqb_refl, Rmult_1_r. now apply sqrt_square.
Qed.

Lemma norm_e d i : (i < d)%nat -> norm d (e i) = 1.
Proof.
  intros I. unfold norm. rewrite dot_e_l by easy. unfold e. now rewrite Nat.eqb_refl, sqrt_1.
Qed.

Lemma token_in_ball d s x : norm d x <= s -> in_ball d s 2 [x].
Proof. split; [unfold tokens; simpl; lia | auto]. Qed.

Lemma probe_in_ball d s u q : norm d u + norm d q <= s -> in_ball d s 2 (probe u q).
Proof.
  intros S. pose proof (norm_add d q u). pose proof (norm_nonneg d u).
  split; [unfold tokens; simpl; lia | repeat apply Forall_cons; auto; lra].
Qed.

Lemma example_norms : frobenius 2 example_W <= 2 /\ 1/2 <= norm 2 example_v <= 1.
Proof.
  repeat split; try (apply sqrt_at_most; cbv [dot sum example_W example_v vector_of nth]; lra).
  apply (Rle_trans _ _ _ (Rle_abs _)), (entry_le_norm 2 example_v 0). lia.
Qed.
