"""A comparison is printed with enough digits to see how it came out."""

import pytest

from attention_claims.results.records import Observation


@pytest.mark.parametrize(
    ("value", "relation", "bound", "passed", "shown"),
    [
        (4.2549, "<=", 4.25, False, ("4.255", "4.25")),
        (1.0000000000000002, "<=", 1.0, False, ("1.0000000000000002", "1")),
        (1234.4, "<=", 1234, False, ("1.2344e3", "1,234")),
        (1236.0, "<=", 1237, True, ("1.236e3", "1,237")),
        (4.9999999, "<", 5.0, True, ("4.9999999", "5")),
        (0.1234567, "<=", 0.12345671, True, ("0.123", "0.123")),
        ("1.0001e-400", "<=", "1e-400", False, ("1.0001e-400", "1e-400")),
        ("nan", "<=", 1e-9, False, ("nan", "1e-9")),
        ("+inf", "<=", 1e-9, False, ("inf", "1e-9")),
    ],
)
def test_the_figures_of_a_comparison(value, relation, bound, passed, shown):
    assert Observation("x", value, relation, bound, passed).figures == shown
