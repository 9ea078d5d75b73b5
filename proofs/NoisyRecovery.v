(** Paper A, v1 Theorem 6.2, by the steps of its proof. The steps hold for the probes
    (b·e_i, a·e_j) at any small a and b, so they also prove the theorem with the two swapped. *)

From AttentionClaims Require Export ClippedLogit Learners.

Definition noisy_learner d a b : learner head :=
  v <- ask_vector d (fun i => [e i]) ;;
  y <- ask_matrix d (fun i j => probe (scale b (e i)) (scale a (e j))) ;;
  Return (Head (fun i j => logit (clip ((y i j - a * v j) / (b * v i))) / (a * b)) v).

Lemma noisy_learner_estimates d a b oracle :
  same_head d (output oracle (noisy_learner d a b)) (noisy_estimate a b oracle).
Proof.
  unfold noisy_learner. rewrite !output_bind.
  split; [intros i I j J | intros i I]; simpl; now rewrite ?output_matrix, !output_vector.
Qed.

Lemma e_in_ball d i : (i < d)%nat -> in_ball d 1 2 [e i].
Proof. intros. apply token_in_ball. rewrite norm_e by easy. lra. Qed.

Lemma inverse_range B : 2 <= B -> 0 < 1/B <= 1/2.
Proof. split; [apply Rdiv_lt_0_compat | apply div_le]; lra. Qed.

(** This is where B ≥ 2 is needed, since one of a and b is 1/B. *)
Lemma noisy_probe_in_ball d a b i j : 0 < a <= 1/2 -> 0 < b <= 1/2 -> (i < d)%nat -> (j < d)%nat ->
  in_ball d 1 2 (probe (scale b (e i)) (scale a (e j))).
Proof. intros A B I J. apply probe_in_ball. rewrite !norm_scaled_e; auto; lra. Qed.

Lemma noisy_learner_cost d a b oracle : 0 < a <= 1/2 -> 0 < b <= 1/2 ->
  asks oracle (noisy_learner d a b) (d + d^2) (in_ball d 1 2).
Proof.
  intros. apply asks_bind; [apply asks_vector, e_in_ball |].
  apply asks_then_return, asks_matrix. auto using noisy_probe_in_ball.
Qed.

(** * The error in v *)

Lemma value_error d W v tau oracle i : within tau (in_ball d 1 2) oracle (attention d W v) ->
  (i < d)%nat -> Rabs (oracle [e i] - v i) <= tau.
Proof.
  intros Near I. specialize (Near _ (e_in_ball d i I)). now rewrite one_token, dot_e_l in Near.
Qed.

Lemma values_error d W v tau oracle : within tau (in_ball d 1 2) oracle (attention d W v) ->
  forall i, (i < d)%nat -> Rabs (output oracle (ask_vector d (fun i => [e i])) i - v i) <= tau.
Proof. intros Near i I. rewrite output_vector by easy. now apply (value_error d W). Qed.

Lemma values_close d (v v' : vector) tau eps : (1 <= d)%nat ->
  (forall i, (i < d)%nat -> Rabs (v' i - v i) <= tau) -> tau <= eps / sqrt (INR d) ->
  norm d (sub v' v) <= eps.
Proof.
  intros D Near Small. apply le_div in Small; [| now apply sqrt_lt_R0, lt_0_INR].
  apply Rle_trans with (sqrt (INR d) * tau); [| lra].
  apply norm_le_entries; [apply (Rle_trans _ _ _ (Rabs_pos _) (Near O D)) | exact Near].
Qed.

(** * The error in W *)

(** Equation (4): the error of a weight α, read as a ratio of two noisy numbers. *)
Lemma ratio_error alpha above below truth error error' least :
  0 < alpha < 1 -> Rabs (above - alpha * truth) <= error -> Rabs (below - truth) <= error' ->
  0 < least <= Rabs below -> Rabs (above / below - alpha) <= (error + error') / least.
Proof.
  intros A Above%Rabs_between Below%Rabs_between Least.
  assert (below <> 0) by (intros ->; rewrite Rabs_R0 in Least; lra).
  apply le_div; [easy |]. apply Rle_trans with (Rabs (above / below - alpha) * Rabs below).
  - apply Rmult_le_compat_l; [apply Rabs_pos | easy].
  - rewrite <- Rabs_mult. replace (_ * below) with (above - alpha * below) by now field.
    apply Rabs_between. nra.
Qed.

Section Entries.
  Variables (d : nat) (W : matrix) (v : vector) (a b mu tau : R) (oracle : query -> R).
  Hypotheses (A : 0 < a <= 1/2) (B : 0 < b <= 1/2) (Frobenius : a * b * frobenius d W <= 1/2)
    (Mu : 0 < mu) (Margin : forall i, (i < d)%nat -> mu <= Rabs (v i)) (Small : tau <= mu / 2)
    (Near : within tau (in_ball d 1 2) oracle (attention d W v)).
  Variables (i j : nat) (I : (i < d)%nat) (J : (j < d)%nat).

  Let y := oracle (probe (scale b (e i)) (scale a (e j))).
  Let estimate := (y - a * oracle [e j]) / (b * oracle [e i]).
  Let t := a * b * W i j.

  (** Equation (4), with one tolerance for all queries. At A's a and b it is (3B + 2)τ/μ. *)
  Lemma weight_error : Rabs (estimate - sigmoid t) <= ((1 + a) * tau + b * tau) / (b * (mu / 2)).
  Proof.
    pose proof (value_error _ _ _ _ _ i Near I) as Vi.
    pose proof (value_error _ _ _ _ _ j Near J) as Vj.
    pose proof (Near _ (noisy_probe_in_ball d a b i j A B I J)) as Y. fold y in Y.
    rewrite two_tokens in Y. autorewrite with linear in Y.
    replace (sigmoid _) with (sigmoid t) in Y by (f_equal; unfold t; ring).
    assert (Visible : mu / 2 <= Rabs (oracle [e i])).
    { pose proof (Rabs_triang_inv (v i) (oracle [e i])). rewrite Rabs_minus_sym in Vi.
      specialize (Margin i I). lra. }
    apply ratio_error with (truth := b * v i); [apply sigmoid_range | | |].
    - rewrite Rabs_between in *. clear - A Vj Y. nra.
    - rewrite Rabs_between in *. clear - B Vi. nra.
    - rewrite Rabs_mult, Rabs_pos_eq by lra. clear - B Mu Visible. nra.
  Qed.

  (** v1 Lemma 6.1 multiplies that error by 5, and the estimate then divides it by ab.
      So b enters twice and a only once, which is why b should be the larger. *)
  Lemma entry_error :
    Rabs (W_of (noisy_estimate a b oracle) i j - W i j) <= 20 * tau / (b * mu) / (a * b).
  Proof.
    assert (Product : 0 < a * b) by nra.
    assert (Score : Rabs t <= 1/2).
    { pose proof (entry_le_frobenius d W i j I J) as Entry.
      unfold t. rewrite Rabs_mult, Rabs_pos_eq by lra. clear - Entry Product Frobenius. nra. }
    pose proof (Rle_trans _ _ _ (Rabs_pos _) (value_error _ _ _ _ _ i Near I)) as Tau.
    replace (_ - W i j) with ((logit (clip estimate) - t) * / (a * b))
      by (simpl; fold y estimate; unfold t; field; lra).
    rewrite Rabs_mult, Rabs_inv, (Rabs_pos_eq (a * b)) by lra.
    apply Rmult_le_compat_r; [now apply Rlt_le, Rinv_0_lt_compat |].
    replace (20 * tau / (b * mu)) with (5 * (2 * tau / (b * (mu / 2)))) by (field; lra).
    apply (score_from_weight _ _ _ Score), (Rle_trans _ _ _ weight_error), Rmult_le_compat_r.
    - apply Rlt_le, Rinv_0_lt_compat, Rmult_lt_0_compat; lra.
    - clear - A B Tau. nra.
  Qed.
End Entries.

Section Theorems.
  Variables (d : nat) (W : matrix) (v : vector) (B mu tau eps : R) (oracle : query -> R).
  Hypotheses (D : (1 <= d)%nat) (Bound : 2 <= B) (Frobenius : frobenius d W <= B)
    (Mu : 0 < mu) (Margin : forall i, (i < d)%nat -> mu <= Rabs (v i)) (Small : tau <= mu / 2)
    (Near : within tau (in_ball d 1 2) oracle (attention d W v)).

  Lemma probes_find_W a b : 0 < a <= 1/2 -> 0 < b <= 1/2 -> a * b * B = 1/2 ->
    INR d * (20 * tau / (b * mu) / (a * b)) <= eps ->
    distance d (W_of (output oracle (noisy_learner d a b))) W <= eps.
  Proof.
    intros Range_a Range_b Product. apply (entries_close _ _ _ _ _ D). intros i j I J.
    rewrite (proj1 (noisy_learner_estimates d a b oracle) i I j J).
    apply (entry_error d W v); try assumption.
    rewrite <- Product. apply Rmult_le_compat_l; [nra | easy].
  Qed.

  (** Here half of ε would do. *)
  Lemma papers_probes_find_W : 0 < eps -> tau <= mu * eps / (80 * B^2 * INR d) ->
    distance d (W_of (output oracle (noisy_learner d (1/2) (1/B)))) W <= eps.
  Proof.
    intros Eps Tiny. pose proof (lt_0_INR d D) as Width.
    apply le_div in Tiny; [| apply Rmult_lt_0_compat; nra].
    apply probes_find_W; [lra | now apply inverse_range | field; lra |].
    replace (INR d * _) with (40 * B^2 * tau * INR d / mu) by (field; lra).
    apply div_le; [easy | nra].
  Qed.

  Lemma swapped_probes_find_W : tau <= mu * eps / (80 * B * INR d) ->
    distance d (W_of (output oracle (noisy_learner d (1/B) (1/2)))) W <= eps.
  Proof.
    intros Tiny. pose proof (lt_0_INR d D) as Width. apply le_div in Tiny; [| nra].
    apply probes_find_W; [now apply inverse_range | lra | field; lra |].
    replace (INR d * _) with (80 * B * tau * INR d / mu) by (field; lra).
    apply div_le; [easy | lra].
  Qed.

  Lemma probes_find_v a b : tau <= eps / sqrt (INR d) ->
    norm d (sub (v_of (output oracle (noisy_learner d a b))) v) <= eps.
  Proof.
    unfold noisy_learner. rewrite !output_bind.
    apply (values_close d _ _ tau _ D), (values_error d W), Near.
  Qed.
End Theorems.

Lemma min_of_three x y z : let m := Rmin x (Rmin y z) in m <= x /\ m <= y /\ m <= z.
Proof. unfold Rmin. repeat destruct Rle_dec; lra. Qed.

Theorem noisy_recovery_holds : noisy_recovery.
Proof.
  intros d B. exists (noisy_learner d (1/2) (1/B)).
  intros W v mu eps_W eps_v oracle D Bound Frobenius _ Mu Margin Eps_W _ tau Near.
  destruct (min_of_three _ _ _ : tau <= _ /\ _) as (Small & For_v & For_W).
  split; [| split; [split |]].
  - apply noisy_learner_cost; [lra | now apply inverse_range].
  - now apply (papers_probes_find_W d W v B mu tau).
  - now apply (probes_find_v d W v tau).
  - apply noisy_learner_estimates.
Qed.

Theorem noisy_recovery_swapped_holds : noisy_recovery_swapped.
Proof.
  intros d B. exists (noisy_learner d (1/B) (1/2)).
  intros W v mu eps_W eps_v oracle D Bound Frobenius _ Mu Margin _ _ tau Near.
  destruct (min_of_three _ _ _ : tau <= _ /\ _) as (Small & For_v & For_W).
  split; [| split; [split |]].
  - apply noisy_learner_cost; [now apply inverse_range | lra].
  - now apply (swapped_probes_find_W d W v B mu tau).
  - now apply (probes_find_v d W v tau).
  - apply noisy_learner_estimates.
Qed.

(** An oracle that is always off by the whole tolerance. *)
Lemma shifted_within tau allowed f : 0 <= tau -> within tau allowed (fun X => f X + tau) f.
Proof. intros T X _. apply Rabs_between. lra. Qed.

Example noisy_recovery_instance : satisfiable noisy_recovery.
Proof.
  exists 2%nat, 2. intros _. exists example_W, example_v, (1/2), (1/2), (1/2). eexists.
  pose proof example_norms. repeat apply conj; try lra; try lia; try easy; [| apply shifted_within].
  - intros [| [| i]] I; try lia; apply Rle_abs.
  - pose proof Rlt_sqrt2_0. change (INR 2) with 2.
    repeat apply Rmin_glb; try lra. apply le_div; lra.
Qed.

Example noisy_recovery_swapped_instance : satisfiable noisy_recovery_swapped.
Proof.
  exists 2%nat, 2. intros _. exists example_W, example_v, (1/2), (1/2), (1/2). eexists.
  pose proof example_norms. repeat apply conj; try lra; try lia; try easy; [| apply shifted_within].
  - intros [| [| i]] I; try lia; apply Rle_abs.
  - pose proof Rlt_sqrt2_0. change (INR 2) with 2.
    repeat apply Rmin_glb; try lra. apply le_div; lra.
Qed.
