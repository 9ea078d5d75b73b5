"""Wrong versions of the learners for labels, Transformers and several heads."""

import numpy as np

from attention_claims import Oracle, reference

from . import fault
from .single_head import clamping_learner

labels = fault("learn_from_labels", "label-recovery")
transformer = fault("learn_transformer", "transformer-recovery")
orthogonal = fault("learn_orthogonal_heads", "orthogonal-heads")
multi_head = fault("learn_multi_head", "multi-head-recovery", precise=True)
stable = fault("learn_multi_head_stable", "multi-head-stability", precise=True)
multi_transformer = fault("learn_multi_head_transformer", "multi-head-transformer", precise=True)


@labels
def fixed_accuracy(oracle, **given):
    """Stops bisecting at 1e-5, whatever `eps` is."""
    return reference.learn_from_labels(oracle, **given | {"eps": max(given["eps"], 1e-5)})


@labels
def unnormalised_v(oracle, **given):
    """Returns v with |v_1| = 1 instead of ‖v‖ = 1."""
    W, v = reference.learn_from_labels(oracle, **given)
    return W, v / abs(v[0])


@labels
def assumes_a_margin(oracle, **given):
    """Takes μ to be at least 0.1."""
    return reference.learn_from_labels(oracle, **given | {"margin": max(given["margin"], 0.1)})


@transformer
def drops_the_linear_part(oracle, **given):
    """Finds each unit only up to its sign, and leaves out the two that make up for that."""
    W, A, w = reference.learn_transformer(oracle, **given)
    return W, A[:, :-2], w[:-2]


@transformer
def odd_part_only(oracle, **given):
    """Returns a net with the right odd part, and no kinks."""
    W, A, w = reference.learn_transformer(oracle, **given)
    return W, np.outer(A @ w, [0.5, -0.5]), [1, -1]


@orthogonal
def subspace_coordinates(oracle, bases):
    """Returns each head in its subspace's coordinates, padded with zeros."""
    heads = reference.learn_orthogonal_heads(oracle, bases=bases)
    frames = [np.eye(len(P))[:, : P.shape[1]] @ P.T for P in bases]
    return [(R @ W @ R.T, R @ v) for R, (W, v) in zip(frames, heads, strict=True)]


@orthogonal
def skips_zero_w(oracle, bases):
    """Drops a head whose W is 0."""
    heads = reference.learn_orthogonal_heads(oracle, bases=bases)
    return [(W, v) for W, v in heads if abs(W).max() > 1e-9]


def relabelled(heads, key):
    """The heads with each column of W dealt out anew, in the order of `key`."""
    Ws = np.array([W for W, _ in heads])
    for j in range(1, Ws.shape[2]) if heads else ():
        order = sorted(range(len(heads)), key=lambda h: key(Ws[h, :, j], heads[h][1]))
        Ws[sorted(order, key=lambda h: key(Ws[h, :, 0], heads[h][1])), :, j] = Ws[order, :, j]
    return [(W, v) for W, (_, v) in zip(Ws, heads, strict=True)]


@multi_head
def labels_by_sorting(oracle, **given):
    """Matches heads across columns by the order of their scores."""
    return relabelled(reference.learn_multi_head(oracle, **given), lambda column, v: column[0])


@multi_head
def labels_by_residues(oracle, **given):
    """Matches heads across columns by their residues, which equal v makes equal."""
    heads = reference.learn_multi_head(oracle, **given)
    return relabelled(heads, lambda column, v: (round(float(v.sum()), 9), column[0]))


@multi_head
def pads_to_max_heads(oracle, d, **given):
    """Returns `max_heads` heads, the spare ones with v = 0."""
    heads = reference.learn_multi_head(oracle, **given)
    return heads + [(np.zeros((d, d)), np.zeros(d))] * (given["max_heads"] - len(heads))


@multi_head
def queries_every_last_token(oracle, **given):
    """Uses the stable schedule, which is 2d − 2 queries over."""
    return reference.learn_multi_head_stable(oracle, **given)


@multi_head
def float64_logarithm(oracle, **given):
    """Declares arbitrary precision, but takes the scores through float64."""
    return [(W.astype(float), v) for W, v in reference.learn_multi_head(oracle, **given)]


@stable
def square_root_of_the_noise(oracle, **given):
    """Has an error of √τ instead of C·τ."""
    heads = reference.learn_multi_head_stable(oracle, **given)
    return [(W + oracle.tolerance**0.5, v) for W, v in heads]


@stable
def one_token_too_long(oracle, d, **given):
    """Samples m up to 2H + 1."""
    oracle(np.ones((2 * given["max_heads"] + 2, d)))


@multi_transformer
def heads_out_of_step(oracle, **given):
    """Lists the W_h in another order than the A_h."""
    W, A, w = reference.learn_multi_head_transformer(oracle, **given)
    return W[::-1], A, w


@multi_transformer
def at_most_hd_units(oracle, d, **given):
    """Assumes independent units, and so keeps Hd of them."""
    W, A, w = reference.learn_multi_head_transformer(oracle, **given)
    keep = [*range(min(len(w) - 2, len(W) * d)), -2, -1]
    return W, A[:, :, keep], w[keep]


@orthogonal
def clamped_in_each_subspace(oracle, bases):
    """Clamps α to [1e-4, 1 − 1e-4]."""
    inside = [Oracle(lambda X, P=P: oracle(X @ P.T), P.shape[1]) for P in bases]
    heads = map(clamping_learner, inside)
    return [(P @ W @ P.T, P @ v) for P, (W, v) in zip(bases, heads, strict=True)]


@transformer
def bounded_scores(oracle, **given):
    """Reads no score beyond ±9.2, as a clamp of α to [1e-4, 1 − 1e-4] would."""
    W, A, w = reference.learn_transformer(oracle, **given)
    return W.clip(-9.2, 9.2), A, w
