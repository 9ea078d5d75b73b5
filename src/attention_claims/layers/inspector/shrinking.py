"""The smallest input that still shows a difference: in batch rows, in tokens, and in scores."""

from attention_claims.contract import Array
from attention_claims.layers.callables import FunctionRaised, rounded
from attention_claims.layers.inspector.comparison import SHARP, Comparison, compare
from attention_claims.layers.inspector.expected import Function
from attention_claims.layers.inspector.inspected import first_true


def shrink(failure: Comparison, fn: Function) -> Comparison:
    """A failure that only the typical token shows needs all of its tokens, and stays as it is."""
    best = failure

    def fails(X: Array, size: float) -> bool:
        nonlocal best
        try:
            smaller = compare(failure.expected, X, size, fn(X), failure.rng)
        except FunctionRaised:
            return False
        if is_wrong := bool((smaller.excess > 1).any()):
            best = smaller
        return is_wrong

    if not (failure.excess > 1).any():
        return failure

    # Most faults show as soon as the first wrong token is there, so that is tried before bisection.
    start, (row, token) = best, best.first_wrong
    if len(start.X) > 1 and not fails(start.X[row : row + 1], start.size):
        first_true(lambda count: fails(start.X[:count], start.size), 0, len(start.X))
    start, token = best, best.first_wrong[1]
    if token + 1 == start.length or fails(start.X[:, : token + 1], start.size):
        if token and fails(start.X[:, :token], start.size):
            first_true(lambda length: fails(start.X[:, :length], start.size), 0, token)
    else:
        first_true(lambda length: fails(start.X[:, :length], start.size), token + 1, start.length)
    while best.size > 2 * SHARP:
        if not fails(rounded(best.X / 2**0.5, best.expected.dtype), best.size / 2):
            break
    return best
