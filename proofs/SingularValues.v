(** Every matrix has a singular value decomposition: take off its top pair, and repeat. *)

From AttentionClaims Require Export LargestSingularValue.

(** * Sums of outer products *)

Lemma dot_row_of_outer_sum d n s u v i y :
  dot d (outer_sum n s u v i) y = sum n (fun l => s l * u l i * dot d (v l) y).
Proof.
  transitivity (dot d y (combination n (fun l => s l * u l i) v)).
  - rewrite dot_comm. apply dot_ext; [easy |]. intros j _. apply sum_ext. intros. ring.
  - rewrite dot_combination. apply dot_comm.
Qed.

Lemma score_outer_sum d n s u v x y :
  score d (outer_sum n s u v) x y = sum n (fun l => s l * dot d (u l) x * dot d (v l) y).
Proof.
  transitivity (dot d x (combination n (fun l => s l * dot d (v l) y) u)).
  - apply dot_ext; [easy |]. intros i _. rewrite dot_row_of_outer_sum. apply sum_ext. intros. ring.
  - rewrite dot_combination. apply sum_ext. intros. unfold times. ring.
Qed.

Lemma inner_with_outer_sum d n s u v M :
  sum d (fun i => dot d (outer_sum n s u v i) (M i)) = sum n (fun l => s l * score d M (u l) (v l)).
Proof.
  erewrite sum_ext by (intros; apply dot_row_of_outer_sum). rewrite sum_swap.
  apply sum_ext. intros l _. unfold score, dot at 2. rewrite <- sum_scale.
  apply sum_ext. intros i _. rewrite dot_comm. ring.
Qed.

Lemma rank_of_outer_sum d n s u v : rank_at_most d n (outer_sum n s u v).
Proof. now exists (fun i l => s l * u l i), (transpose v). Qed.

Definition difference (M M' : matrix) : matrix := fun i => sub (M i) (M' i).

Lemma score_difference d M M' x y : score d (difference M M') x y = score d M x y - score d M' x y.
Proof.
  unfold score. rewrite <- dot_sub_r. apply dot_ext; [easy |]. intros i _. apply dot_sub_l.
Qed.

(** * Taking off one pair after another *)

Definition descending (s : vector) := forall i j, (i <= j)%nat -> 0 <= s j <= s i.
Definition zero_from n (s : vector) := forall l, (n <= l)%nat -> s l = 0.

(** The first n terms of a decomposition of M. The rest of M sends their vectors to 0, and has no
    larger singular value. *)
Record is_partial_svd d M n (s : vector) (u v : nat -> vector) (rest : matrix) : Prop := {
  left_orthonormal : orthonormal d n u;
  right_orthonormal : orthonormal d n v;
  values_descend : descending s;
  values_end : zero_from n s;
  terms_and_rest : forall x y, score d M x y = score d (outer_sum n s u v) x y + score d rest x y;
  rest_left : forall l y, (l < n)%nat -> score d rest (u l) y = 0;
  rest_right : forall l x, (l < n)%nat -> score d rest x (v l) = 0;
  rest_smaller : forall l x y, (l < n)%nat -> is_unit d x -> is_unit d y ->
    orthogonal_to d n v y -> score d rest x y <= s l
}.

Section Step.
  Context {d M n s u v rest} (Partial : is_partial_svd d M n s u v rest) (Room : (n < d)%nat).

  Lemma next_pair : exists t x y,
    0 <= t /\ is_top_pair d rest t x y /\ orthogonal_to d n u x /\ orthogonal_to d n v y.
  Proof.
    destruct Partial as [U V _ _ _ Left Right _].
    destruct (top_pair_exists d rest) as [Zero | (t & x & y & Positive & Top)]; [lia | |].
    - (* Nothing is left, so any new vectors serve. *)
      destruct (room_for_one_more U Room) as (x & ? & ?), (room_for_one_more V Room) as (y & ? & ?).
      exists 0, x, y. repeat split; intros; rewrite ?Zero; (assumption || lra).
    - (* The top pair is orthogonal to all that the rest sends to 0. *)
      exists t, x, y. split; [lra | split; [easy |]]. destruct Top as [_ _ Top_left Top_right _].
      split; intros l L; rewrite dot_comm; apply (Rmult_eq_reg_l t); try lra.
      + rewrite <- Top_right, Left by easy. ring.
      + rewrite <- Top_left, Right by easy. ring.
  Qed.

  Lemma one_more_term : exists s' u' v' rest', is_partial_svd d M (S n) s' u' v' rest'.
  Proof.
    destruct next_pair as (t & p & q & Nonneg & [P Q Top_left Top_right Largest] & New_p & New_q).
    destruct Partial as [U V Descending End Split Left Right Smaller].
    assert (Below : forall l, (l < n)%nat -> t <= s l).
    { intros l L. specialize (Smaller l p q L P Q New_q). rewrite Top_right, P in Smaller. lra. }
    set (rest' := difference rest (outer_sum 1 (fun _ => t) (fun _ => p) (fun _ => q))).
    assert (Rest : forall x y, score d rest' x y = score d rest x y - t * dot d p x * dot d q y).
    { intros x y. unfold rest'. rewrite score_difference, score_outer_sum. simpl. ring. }
    exists (with_entry s n t), (with_entry u n p), (with_entry v n q), rest'. split.
    - now apply orthonormal_with_entry.
    - now apply orthonormal_with_entry.
    - (* The values descend, since t is below the earlier ones. *)
      intros i j Order. unfold with_entry.
      destruct (Nat.eqb_spec i n), (Nat.eqb_spec j n); [lra | | | now apply Descending].
      + rewrite End by lia. lra.
      + split; [easy | apply Below; lia].
    - intros l L. rewrite old_entry by lia. apply End. lia.
    - (* The new term is what the rest lost. *)
      intros x y. rewrite Split, Rest, !score_outer_sum. simpl. rewrite !new_entry.
      erewrite (sum_ext n (fun l => with_entry s n t l * _ * _))
        by (intros; now rewrite !old_entry by lia).
      ring.
    - (* The new rest sends p and the earlier u_l to 0, *)
      intros l y L. rewrite Rest. unfold with_entry. destruct (Nat.eqb_spec l n).
      + rewrite Top_left, P. ring.
      + rewrite Left, (dot_comm d p), New_p by lia. ring.
    - (* and q and the earlier v_l. *)
      intros l x L. rewrite Rest. unfold with_entry. destruct (Nat.eqb_spec l n).
      + rewrite Top_right, Q. ring.
      + rewrite Right, (dot_comm d q), New_q by lia. ring.
    - (* Away from q it is the old rest, which is at most t. *)
      intros l x y L X Y Orthogonal.
      specialize (Orthogonal n (le_n _)). rewrite new_entry in Orthogonal.
      rewrite Rest, Orthogonal. specialize (Largest x y X Y). unfold with_entry.
      destruct (Nat.eqb_spec l n); [| assert (t <= s l) by (apply Below; lia)]; lra.
  Qed.
End Step.

Lemma partial_svd_exists d M n : (n <= d)%nat -> exists s u v rest, is_partial_svd d M n s u v rest.
Proof.
  induction n as [| n IH]; intros Room.
  - (* With no terms the rest is M, and the conditions on l < 0 are empty. *)
    exists zero, e, e, M. split; try (intro; intros; exfalso; lia).
    + intros i j _. unfold zero. lra.
    + now intros l _.
    + intros x y. rewrite score_outer_sum. simpl. ring.
  - destruct IH as (s & u & v & rest & Partial); [lia |]. exact (one_more_term Partial Room).
Qed.

(** After d terms the rest sends a whole basis to 0. The values go on as 0, 0, …. *)
Lemma svd_exists d M : exists s u v, is_svd d M s u v /\ descending s /\ zero_from d s.
Proof.
  destruct (partial_svd_exists d M d (le_n d))
    as (s & u & v & rest & [U V Descending End Split Left _ _]).
  exists s, u, v. split; [| easy]. split; [easy | split; [easy | split]].
  - intros i j [Order _]. now apply Descending.
  - intros i I j J. rewrite <- !(score_e d _ i j I J), Split.
    enough (score d rest (e i) (e j) = 0) by lra.
    unfold score. rewrite <- (parseval U) by easy. apply dot_zero_r. intros l L. now apply Left.
Qed.

(** * What a decomposition says *)

Section Decomposition.
  Context {d M s u v} (Svd : is_svd d M s u v).

  Lemma svd_nonneg l : (l < d)%nat -> 0 <= s l.
  Proof. intros L. destruct Svd as (_ & _ & Descending & _). apply (Descending l l). lia. Qed.

  Lemma svd_score x y : score d M x y = sum d (fun l => s l * dot d (u l) x * dot d (v l) y).
  Proof. rewrite <- score_outer_sum. apply score_ext, Svd. Qed.

  Lemma svd_left l y : (l < d)%nat -> score d M (u l) y = s l * dot d (v l) y.
  Proof.
    intros L. destruct Svd as (U & _). rewrite svd_score, (sum_single _ _ l L).
    - rewrite (member_is_unit U l L). ring.
    - intros i I Other. rewrite U by easy. destruct (Nat.eqb_spec l i); [lia | ring].
  Qed.

  (** If M = KQᵀ with r columns, then Q sends some combination of v_0, …, v_r to 0. So does M,
      and one of s_0, …, s_r is 0. *)
  Lemma svd_of_low_rank r l : rank_at_most d r M -> (r <= l < d)%nat -> s l = 0.
  Proof.
    intros (K & Q & Factors) Late. destruct Svd as (_ & V & Descending & _).
    destruct (wide_matrix_has_kernel r (S r) (fun k => times d v (transpose Q k)))
      as (c & (i & I & Entry) & Kernel); [lia |].
    assert (First : orthonormal d (S r) v) by (intros ? ? ? ?; apply V; lia).
    assert (Zero : score d M (u i) (combination (S r) c v) = 0).
    { rewrite (score_ext d M (outer_sum r (fun _ => 1) (transpose K) (transpose Q))).
      - rewrite score_outer_sum. apply sum_zero. intros k Column.
        rewrite dot_combination, Kernel by easy. ring.
      - intros i' I' j J. rewrite Factors by easy. apply sum_ext. intros. unfold transpose. ring. }
    rewrite svd_left in Zero by lia.
    change (dot d (v i) ?x) with (times d v x i) in Zero.
    rewrite (coordinates_of_combination First c i I) in Zero.
    apply Rmult_integral in Zero as [Zero | ]; [| easy].
    assert (0 <= s l <= s i) by (apply Descending; lia). lra.
  Qed.
End Decomposition.
