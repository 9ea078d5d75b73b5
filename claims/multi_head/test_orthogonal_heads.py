"""Heads that live in known orthogonal subspaces can be learned one at a time.

Statement
    Tokens inside one subspace silence the other heads, so Σ (d_h + d_h²) queries suffice.
Assumptions
    W_h = P_h W_h P_h and 0 ≠ v_h = P_h v_h, for projectors P_h onto known, pairwise orthogonal
    subspaces of dimension d_h.
Source
    Paper A (v1), §7, remarks without proof that orthogonal heads are identifiable. Knowing the
    subspaces, the procedure and the count are our reconstruction.
Checked
    Proved in Coq. A learner is tested on the count and the recovery. Witnesses show that with
    unknown subspaces orthogonality is not enough.
"""

from dataclasses import replace

import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    Setting,
    cases,
    check,
    column,
    definition,
    limits_of,
    luck,
    symbols,
    ten_to,
)

from ..single_head.probe_rule import DIGITS_LOST, accuracy, accuracy_when_wide, success_rate

CLAIM = Claim(
    id="orthogonal-heads",
    statement="Heads in known orthogonal subspaces take Σ (d_h + d_h²) queries.",
    source="A v1 §7",
    origin=Origin.RECONSTRUCTED,
    position=100,
    settings={
        "d": Setting(7, 1, 64, "the width of a token"),
        "heads": Setting(3, 1, 64, "H"),
    },
    findings={
        "orthogonality-is-not-enough": "v1 remarks that orthogonal heads are identifiable. With "
        "the subspaces unknown they are not, if some v_h = 0 or if two heads have W = 0.",
    },
    validate=lambda s: "heads must be at most d" if s.heads > s.d else None,
    float32=True,
)

LEARNER = "learn_orthogonal_heads"


def problem(draw, d, sizes, digits=None):
    model, bases = cases.orthogonal_heads(draw, d, sizes, digits)
    return draw.instance(LEARNER, model, f"subspaces of sizes {sizes}", digits=digits, bases=bases)


@check(Evidence.FORMAL, proves_claim=True)
def test_theorem(coq):
    """Σ (d_h + d_h²) queries recover heads in known orthogonal subspaces of any dimensions."""
    coq.proves("orthogonal_heads")
    sizes = [5, 3, 2]
    limits = limits_of(LEARNER, bases=[np.zeros((10, size)) for size in sizes])
    coq.states(
        "orthogonal_heads", {"dimensions": sizes}, queries=limits.queries, tokens=limits.length
    )


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """First tries fail no more often than luck explains."""
    impl.is_reliable(
        lambda: problem(draw, 4, [2, 2]),
        accuracy(impl),
        forgive=luck.with_probes,
        rate=success_rate(impl),
    )


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
def test_count_and_recovery(impl, draw, settings):
    """Σ (d_h + d_h²) queries of at most two tokens recover every head."""
    sizes = [len(part) for part in np.array_split(range(settings.d), settings.heads)]
    run = impl.solve(problem(draw, settings.d, sizes), accuracy(impl), forgive=luck.with_probes)
    impl.spends(run, sum(size + size**2 for size in sizes), longest=2)


def zero_w(draw):
    instance = problem(draw, 4, [2, 2])
    return replace(instance, model=replace(instance.model, W=0 * instance.model.W))


def coordinate_blocks(draw):
    bases = [np.eye(4)[:, [3, 1]], np.eye(4)[:, [0, 2]]]
    heads = [(P @ draw.matrix(2) @ P.T, -P[:, 1]) for P in bases]
    return draw.instance(LEARNER, Attention.of(heads), bases=bases)


EDGE_CASES = {
    "one-subspace": lambda draw: problem(draw, 3, [3]),
    "d-is-1": lambda draw: problem(draw, 1, [1]),
    "lines": lambda draw: problem(draw, 3, [1, 1, 1]),
    "not-spanning": lambda draw: problem(draw, 7, [1, 3]),
    "both-W-zero": zero_w,
    "zeros-in-v": coordinate_blocks,
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """There is one head for each basis, whatever the sizes, and even where the W are equal."""
    impl.solve(
        replace(EDGE_CASES[case](draw), label=case), accuracy(impl), forgive=luck.with_probes
    )


@check(Evidence.PROPERTY, judges=LEARNER)
def test_steep_heads(impl, draw):
    """With entries of W up to 20, a result still fits the answers that it got, or there is none."""
    bases = np.split(np.eye(3), [1], axis=1)
    for _ in range(6):
        inside = [(cases.steep_matrix(draw, n), draw.vector(n)) for n in (1, 2)]
        heads = Attention.of((P @ W @ P.T, P @ v) for P, (W, v) in zip(bases, inside, strict=True))
        impl.fits_or_fails(
            draw.instance(LEARNER, heads, "entries up to 20", bases=bases), accuracy(impl)
        )


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_heads(impl, draw):
    """The result holds for 8 heads at d = 48 too."""
    sizes = [20, 9, 6, 4, 3, 2, 2, 1]
    run = impl.solve(problem(draw, 48, sizes), accuracy_when_wide(impl), forgive=luck.with_probes)
    impl.spends(run, sum(size + size**2 for size in sizes), longest=2)


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_error_follows_precision(impl, draw):
    """With bases and answers to 100 digits, the heads have nearly as many."""
    impl.solve(
        problem(draw, 5, [2, 3], digits=100), ten_to(DIGITS_LOST - 100), forgive=luck.with_probes
    )


@check(Evidence.WITNESS)
def test_orthogonality_is_not_enough(expect):
    """Two pairs of different models, each with orthogonal heads, that compute the same function."""
    X, zero, E = symbols("x", 3, 2), np.zeros((2, 2), dtype=int), np.eye(2, dtype=int)

    def F(heads):
        return definition.attention(X, heads, sympy.exp)

    first, second = np.outer(E[0], E[0]), np.outer(E[1], E[1])
    silent = [F([(first, E[0]), (scale * second, 0 * E[1])]) for scale in (1, 2)]
    expect.identity("difference where v_2 = 0", *silent)

    turned = np.array([[6, 2], [-1, 3]]) * sympy.Rational(1, 5)  # (1.2, 0.4) and (−0.2, 0.6)
    expect.identity("inner product of the turned v", turned[0] @ turned[1], 0)
    expect.identity("difference where W = 0", *(F([(zero, v) for v in vs]) for vs in (E, turned)))

    # At any length: heads with W = 0 share their weights p, and a head with v = 0 adds nothing.
    N = sympy.Symbol("N", integer=True, positive=True)
    mean = column("p", N).T * sympy.MatrixSymbol("X", N, 2)
    total, turned_total = (sympy.ImmutableMatrix(vs.sum(axis=0)) for vs in (E, turned))
    expect.identity("difference at every length", mean * total, mean * turned_total)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_refuses(impl, draw):
    """The reference refuses bases that overlap or are not normalised, and a head with v = 0."""
    instance = problem(draw, 4, [2, 2])
    P, Q = instance.arguments["bases"]
    for bases in ([P, P], [P, 2 * Q], [P, Q + 1e-6 * P]):
        impl.refuses(
            replace(instance, arguments=instance.arguments | {"bases": bases}), NotIdentifiable
        )
    silent = replace(instance.model, v=instance.model.v * [[1], [0]])
    impl.refuses(replace(instance, model=silent), NotIdentifiable)
