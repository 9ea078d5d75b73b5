"""The shape of each kind of results file, and a check that says where a file departs from it.

A type stands for itself, a function for a test, a list for a list of its one item, and a dict for
an object. A key that ends in "?" may be absent or null. Unknown keys are ignored.
"""

from decimal import Decimal, InvalidOperation
from typing import Any

from attention_claims.results.verdicts import PROOFS, TESTS, Verdict


def number(value: object) -> bool:
    try:
        Decimal(value) if isinstance(value, int | float | str) else Decimal("no")
    except InvalidOperation:
        return False
    return True


def verdict(value: object) -> bool:
    return value in list(Verdict)


def evidence(value: object) -> bool:
    return value in PROOFS + TESTS


def relation(value: object) -> bool:
    return value in ("<=", "<", ">=", "==")


def observation(value: object) -> bool:
    compared = isinstance(value, dict) and "bound" in value
    return mismatch(value, _COMPARISON if compared else {"name": str, "value": number}) is None


_COMPARISON = {"name": str, "value": number, "relation": relation, "bound": number, "passed": bool}
_RUN = {"implementation": str, "seed": int, "incomplete": bool, "versions": dict, "machine": str}
_TABLE = {"title": str, "caption": str, "rows": [dict]}

_CHECK = {
    "name": str,
    "statement": str,
    "evidence": evidence,
    "subject": str,
    "verdict": verdict,
    "reason?": str,
    "observations": [observation],
    "series": dict,
}
_CLAIM = {
    "id": str,
    "verdict": verdict,
    "reason?": str,
    "incomplete": bool,
    "statement": str,
    "source": str,
    "origin": str,
    "findings": dict,
    "settings": dict,
    "headline?": _COMPARISON,
    "checks": [_CHECK],
}
_CASE = {
    "id": str,
    "outcome": str,
    "seconds?": number,
    "queries?": int,
    "error?": number,
    "sweep?": {"parameter": str, "value": int, "time_exponent": number},
    "targets": [{"work": str, **_COMPARISON}],
    "tables": [_TABLE],
}

SCHEMAS: dict[str, Any] = {
    "claims": {"claims": [_CLAIM], **_RUN, "profile": str, "audit": bool, "selection?": [str]},
    "benchmarks": {"cases": [_CASE], **_RUN, "command": str, "timed": bool, "processor": str},
    "audit": {"tables": [_TABLE]},
}


def mismatch(value: Any, shape: Any, place: str = "") -> str | None:
    """The first place at which `value` does not have this shape, in words."""
    if isinstance(shape, dict | list) and not isinstance(value, type(shape)):
        return (
            f"{place or 'the file'} must be {'an object' if isinstance(shape, dict) else 'a list'}"
        )
    if isinstance(shape, list):
        problems = (mismatch(item, shape[0], f"{place}[{k}]") for k, item in enumerate(value))
        return next(filter(None, problems), None)
    if isinstance(shape, dict):
        for key, inner in shape.items():
            name = key.removesuffix("?")
            where = f"{place}.{name}".lstrip(".")
            if value.get(name) is None:
                if name == key:
                    return f"{where} is missing"
            elif problem := mismatch(value[name], inner, where):
                return problem
        return None
    fits = isinstance(value, shape) if isinstance(shape, type) else shape(value)
    return None if fits else f"{place} is {value!r:.60}, which is no valid {shape.__name__}"
