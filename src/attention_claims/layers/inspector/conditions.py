"""Where a difference shows and where it does not, for plain, padded and chunked calls alike."""

from collections.abc import Iterator

from attention_claims.layers.callables import FunctionRaised, rounded
from attention_claims.layers.inspector.comparison import SHARP, Comparison, failures
from attention_claims.layers.inspector.inspected import first_true, is_half

LARGE = 30
"""Below scores of this size, a small fault that all inputs share may show on only some."""


def shrink(failure: Comparison) -> Comparison:
    """The smallest input that still shows the difference: in batch rows, tokens and scores."""
    best = failure

    def fails(start: Comparison, rows: slice, length: int, share: float = 1) -> bool:
        nonlocal best
        X = rounded(start.X[rows, :length] * share**0.5, start.expected.dtype)
        try:
            call = start.call.cut(rows, length)
            smaller = call.compare(start.expected, X, start.size * share, start.rng)
        except FunctionRaised:
            return False
        if is_wrong := bool((smaller.excess > 1).any()):
            best = smaller
        return is_wrong

    if not (failure.excess > 1).any():  # Only the typical token shows it, which takes them all.
        return failure

    # Most faults show as soon as the first wrong token is there, so that is tried before bisection.
    start, row, whole = best, best.first_wrong[0], slice(None)
    if len(start.X) > 1 and not fails(start, slice(row, row + 1), start.length):
        first_true(lambda count: fails(start, slice(count), start.length), 0, len(start.X))
    start, token = best, best.first_wrong[1]
    if token + 1 < start.length and not fails(start, whole, token + 1):
        first_true(lambda length: fails(start, whole, length), token + 1, start.length)
    elif token and fails(start, whole, token):
        first_true(lambda length: fails(start, whole, length), 0, token)
    while best.size > 2 * SHARP and fails(best, whole, best.length, 0.5):
        pass
    return best


def conditions(comparisons: list[Comparison], smallest: Comparison) -> Iterator[tuple[str, str]]:
    """A code and a sentence for each thing that all failures have, and like inputs pass without.

    Each condition narrows the inputs that the next one looks at, so it cannot be mistaken for that.
    """
    failing, pool = failures(comparisons), [one for one in comparisons if one.is_evidence]
    first, batches = failing[0], {len(one.X) for one in failing}
    # In a half precision a small fault shows here and hides there, by chance.
    if is_half(first.expected.dtype) and not any(one.is_gross for one in failing):
        return
    if first.is_gross and min(len(smallest.X), *batches) > 1:
        row, count = smallest.first_wrong[0], len(smallest.X)
        alone = f"Batch row {row} is right alone, and wrong in a batch of {count}."
        yield "batch", f"It is wrong only in a batch. {alone}"
        pool = [one for one in pool if len(one.X) >= min(batches)]
    elif batches == {1} and any(len(one.X) > 1 and one.length > first.length for one in pool):
        yield "batch", "It is wrong only for a batch of one."
        pool = [one for one in pool if len(one.X) == 1]

    for trait in first.call.traits:
        without = [one for one in pool if trait not in one.call.traits]
        is_shared = all(trait in one.call.traits for one in failing)
        if is_shared and any(one.X is bad.X for one in without for bad in failing):
            yield first.call.code, f"It is wrong only when {trait}."
            pool = [one for one in pool if one not in without]

    if min(one.size for one in failing) >= LARGE:
        yield "overflow", f"It is wrong only from {first.expected.sized(smallest.size)} on."

    wrong = sorted({one.length for one in failing if one.is_ordinary})
    right = sorted({one.length for one in pool if one.is_ordinary} - set(wrong))
    # Most faults need two or three tokens to show, and that alone says nothing about lengths.
    if wrong and max(right, default=0) >= 5:
        where = f"with {smallest.length} tokens, at token {smallest.first_wrong[1]}"
        said = f"It is wrong at the lengths {wrong} and right at {right}."
        yield "length", f"{said} It first goes wrong {where}."
