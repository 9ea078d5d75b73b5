(** With W a whole multiple of ln 2, and all else whole, the models of the specification take
    rational values. Coq can compute those, and the Python oracles must give the same. *)

From Coq Require Import QArith Qreals.
From AttentionClaims Require Export Identities.
Open Scope R_scope.

Definition entry (x : list Z) (i : nat) : Z := nth i x 0%Z.
Definition whole_vector (x : list Z) : vector := fun i => IZR (entry x i).
Definition whole_matrix (K : list (list Z)) : matrix := fun i => whole_vector (nth i K []).
Definition times_ln2 (K : list (list Z)) : matrix := fun i => scale (ln 2) (whole_matrix K i).
Definition whole_head '(K, v) : head := Head (times_ln2 K) (whole_vector v).
Definition whole_network m A w : network := Network m (whole_matrix A) (whole_vector w).

(** * The same models, computed in Z and Q *)

Fixpoint Zdot (d : nat) (x y : nat -> Z) : Z :=
  match d with O => 0 | S k => Zdot k x y + x k * y k end.
Definition Qtotal {A} (l : list A) (term : A -> Q) : Q :=
  fold_right (fun a s => Qred (term a + s)) 0%Q l.
Definition Qattention d K (v : nat -> Z) X : Q :=
  let weight x :=
    (2 ^ Zdot d (entry x) (fun i => Zdot d (entry (nth i K [])) (entry (last X []))))%Q in
  Qtotal X (fun x => weight x * inject_Z (Zdot d (entry x) v))%Q / Qtotal X weight.
Definition Qmulti_head d heads X : Q := Qtotal heads (fun '(K, v) => Qattention d K (entry v) X).
Definition Qrelu (t : Q) : Q := if Qlt_le_dec t 0 then 0 else t.
Definition Qtransformer d K m A w X : Q :=
  Qtotal (seq 0 m) (fun k =>
    inject_Z (entry w k) * Qrelu (Qattention d K (fun i => entry (nth i A []) k) X))%Q.

(** * They agree *)

Lemma Zdot_real d x y : dot d (fun i => IZR (x i)) (fun i => IZR (y i)) = IZR (Zdot d x y).
Proof. unfold dot. induction d; simpl; [easy | now rewrite plus_IZR, mult_IZR, IHd]. Qed.

Lemma whole_real z : Q2R (inject_Z z) = IZR z.
Proof. unfold Q2R. simpl. field. Qed.

Lemma Qtotal_real {A} (l : list A) term : Q2R (Qtotal l term) = total l (fun a => Q2R (term a)).
Proof.
  induction l; [apply (whole_real 0) |]. cbn [Qtotal fold_right].
  rewrite (Qeq_eqR _ _ (Qred_correct _)), Q2R_plus. simpl. now rewrite <- IHl.
Qed.

Lemma Qdiv_real a b : Q2R (a / b) = Q2R a / Q2R b.
Proof.
  destruct (Qeq_dec b 0) as [Z | N]; [| now apply Q2R_div].
  rewrite (Qeq_eqR _ _ Z), (Qeq_eqR (a / b) 0), (whole_real 0 : Q2R 0 = 0).
  - unfold Rdiv. rewrite Rinv_0. ring.
  - rewrite Z. apply Qmult_0_r.
Qed.

Lemma Qrelu_real t : Q2R (Qrelu t) = Rmax 0 (Q2R t).
Proof.
  pose proof (whole_real 0 : Q2R 0 = 0). unfold Qrelu. destruct Qlt_le_dec as [S | S].
  - apply Qlt_Rlt in S. rewrite Rmax_left; lra.
  - apply Qle_Rle in S. rewrite Rmax_right; lra.
Qed.

Lemma weight_real d K x q : exp (score d (times_ln2 K) (whole_vector x) (whole_vector q)) =
  Q2R (2 ^ Zdot d (entry x) (fun i => Zdot d (entry (nth i K [])) (entry q))).
Proof.
  rewrite RMicromega.Q2RpowerRZ by now left.
  rewrite (whole_real 2 : Q2R 2 = 2), powerRZ_Rpower, <- Zdot_real by lra.
  unfold Rpower. f_equal. rewrite Rmult_comm, <- dot_scale_r. apply dot_ext; [easy |].
  intros i _. unfold times_ln2. rewrite dot_scale_l. unfold scale. now rewrite <- Zdot_real.
Qed.

Lemma Qattention_real d K v X :
  attention d (times_ln2 K) (fun i => IZR (v i)) (map whole_vector X) = Q2R (Qattention d K v X).
Proof.
  unfold attention, average, Qattention. rewrite Qdiv_real, !Qtotal_real, !total_map.
  induction X as [| q X _] using rev_ind; [easy |]. rewrite map_last, !last_last.
  f_equal; apply total_ext; intros x _; rewrite weight_real; [| easy].
  now rewrite Q2R_mult, whole_real, <- Zdot_real.
Qed.

Lemma multi_head_value d heads X value : Qmulti_head d heads X = value ->
  multi_head d (map whole_head heads) (map whole_vector X) = Q2R value.
Proof.
  intros <-. unfold multi_head, Qmulti_head. rewrite Qtotal_real, total_map.
  apply total_ext. intros [K v] _. apply Qattention_real.
Qed.

Lemma transformer_value d K m A w X value : Qtransformer d K m A w X = value ->
  transformer d (times_ln2 K) (whole_network m A w) (map whole_vector X) = Q2R value.
Proof.
  intros <-. unfold transformer, feed_forward, Qtransformer. rewrite Qtotal_real, total_seq.
  apply sum_ext. intros k _.
  now rewrite Q2R_mult, whole_real, Qrelu_real, <- Qattention_real, dot_average.
Qed.
