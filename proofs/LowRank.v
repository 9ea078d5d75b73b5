(** Paper A, v1 Theorem 5.2: each probe is one measurement for the solver of Theorem 5.1. *)

From AttentionClaims Require Export ExactRecovery RubRecovery.
From AttentionClaims Require Import Description.

Definition sensing_learner d m (a b : nat -> vector) (solve : vector -> matrix) : learner head :=
  v <- read_values d ;;
  y <- ask_vector m (fun k => probe (a k) (b k)) ;;
  Return (Head (solve (fun k => read_score d v (a k) (b k) (y k))) v).

Theorem low_rank_recovery_holds : low_rank_recovery.
Proof.
  intros d r m a b solve Solves. exists (sensing_learner d m a b solve).
  intros W v Rank Visible. unfold sensing_learner. split.
  - (* d queries for v, and then one for each measurement. *)
    apply asks_bind; [apply read_values_cost |].
    apply asks_then_return, asks_vector. auto using tokens_probe.
  - (* With v known, each probe gives its score exactly. *)
    rewrite !output_bind. split; [| apply read_values_exact].
    apply Solves; [easy |]. intros k K. rewrite output_vector by easy.
    auto using read_score_exact, read_values_exact.
Qed.

(** * The solver of program (2) *)

(** Each entry is the largest that a minimiser has there. If the minimiser is unique, this names it
    without an axiom of choice. It is a definition, and not an algorithm. *)
Definition the_minimiser d m a b (y : vector) : matrix :=
  fun i j => maximum (fun x => exists M, is_minimiser d m a b y M /\ x = M i j).

Lemma the_minimiser_is d m a b y W :
  (forall M, is_minimiser d m a b y M <-> same_matrix d M W) ->
  same_matrix d (the_minimiser d m a b y) W.
Proof.
  intros Unique i I j J. apply maximum_is.
  - exists W. split; [now apply Unique | easy].
  - intros x (M & Same%Unique & ->). now apply Req_le, Same.
Qed.

Lemma minimiser_ext d m a b y y' M :
  same_vector m y y' -> is_minimiser d m a b y M <-> is_minimiser d m a b y' M.
Proof.
  intros Same. assert (Feasible : forall x, same_vector m x y <-> same_vector m x y').
  { split; intros Equal l L; now rewrite Equal, Same. }
  unfold is_minimiser. now setoid_rewrite Feasible.
Qed.

Theorem low_rank_recovery_given_rub_holds : low_rank_recovery_given_rub.
Proof.
  intros d r m a b k C1 C2 K Positive Ratio Rub.
  pose proof (fun W => rub_recovery_holds d r m a b k C1 C2 W K Positive Ratio Rub) as Unique.
  destruct (low_rank_recovery_holds d r m a b (the_minimiser d m a b)) as [L Learns].
  - intros W y Rank Measured. apply the_minimiser_is. intros M.
    rewrite (minimiser_ext _ _ _ _ _ _ _ Measured). now apply Unique.
  - exists L. intros W v Rank Visible. destruct (Learns W v Rank Visible) as [Cost Found].
    split; [easy | split; [| easy]]. apply (Unique W Rank), Found.
Qed.

(** * Instances, which measure each entry of a 2 × 2 matrix *)

Lemma entry_rows_see_v l : (l < 4)%nat -> dot 2 (entry_row l) example_v <> 0.
Proof.
  intros L. assert (l = 0 \/ l = 1 \/ l = 2 \/ l = 3)%nat as [-> | [-> | [-> | ->]]] by lia.
  all: cbn; lra.
Qed.

Example low_rank_recovery_instance : satisfiable low_rank_recovery.
Proof.
  exists 2%nat, 1%nat, 4%nat, entry_row, entry_column, (fun y i j => y (2 * i + j)%nat). split.
  - (* Measurement 2i + j is the entry (i, j). *)
    intros M y _ Measured i I j J. rewrite Measured by lia. unfold entry_row, entry_column.
    rewrite <- (Nat.div_unique (2 * i + j) 2 i j), <- (Nat.mod_unique (2 * i + j) 2 i j) by easy.
    now apply score_e.
  - intros _. exists example_W, example_v. auto using example_W_rank, entry_rows_see_v.
Qed.

Example low_rank_recovery_given_rub_instance : satisfiable low_rank_recovery_given_rub.
Proof.
  exists 2%nat, 1%nat, 4%nat, entry_row, entry_column, 5%nat, (1/4), (1/2).
  split; [lia | split; [lra |]].
  split; [apply entries_ratio | split; [apply entries_have_rub |]].
  intros _. exists example_W, example_v. auto using example_W_rank, entry_rows_see_v.
Qed.
