"""The reference, with every function plainly wrong in one call of four.

`wrong` returns a wrong result, `silent` returns zeros without a query, and `refusing` refuses.
"""

import hashlib
import pickle
from types import SimpleNamespace

import numpy as np

from attention_claims import NotConverged, reference
from attention_claims.contract.functions import FUNCTIONS


def _doubled(result):
    """With every W doubled, which unlike a transposition shows at d = 1 too."""
    if isinstance(result, list):
        return [_doubled(head) for head in result]
    return (2 * result[0], *result[1:]) if isinstance(result, tuple) else 2 * result + 0.1


def _zeros(name, d):
    W, v = np.zeros((d, d)), np.zeros(d)
    return {
        "head": (W, v),
        "heads": [(W, v)],
        "transformer": (W, W, v),
        "multi-head transformer": (W[None], W[None], v),
    }[FUNCTIONS[name].returns]


def _refuse(*_):
    raise NotConverged("no luck")


def _learner(name, spoil):
    def learn(oracle, rng, **given):
        def right():
            return getattr(reference, name)(oracle, rng=rng, **given)

        return spoil(right, name, oracle.d) if rng.random() < 1 / 4 else right()

    return learn


def _direct(name):
    def call(*arguments):
        result = getattr(reference, name)(*arguments)
        return (
            _doubled(result) if hashlib.sha256(pickle.dumps(arguments)).digest()[0] < 64 else result
        )

    return call


def _implementation(spoil, **more):
    learners = {name: _learner(name, spoil) for name, row in FUNCTIONS.items() if row.is_learner}
    return SimpleNamespace(**learners, **more)


_DIRECT = {name: _direct(name) for name, row in FUNCTIONS.items() if not row.is_learner}

wrong = _implementation(lambda right, *_: _doubled(right()), **_DIRECT)
wrong_and_precise = SimpleNamespace(**vars(wrong), ARBITRARY_PRECISION=True)
silent = _implementation(lambda right, name, d: _zeros(name, d))
refusing = _implementation(_refuse)

FEW_CHECKS = "-k", "reliable or typical"
"""Checks do not depend on each other, so what these catch, a whole run catches."""
