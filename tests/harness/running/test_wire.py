"""Our own worker's wire, which packs arrays and precise numbers in a way of its own."""

import io
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from attention_claims.harness.running.wire import BinaryWire, Closed


def written(message):
    BinaryWire().write(stream := io.BytesIO(), message, None)
    return stream.getvalue()


def carried(value, field="value"):
    return BinaryWire().read(io.BytesIO(written({field: value})), None)[field]


@pytest.mark.parametrize(
    "sent",
    [Decimal("0.1"), Fraction(1, 3), 1j, -0.0, 10**30, "caf\udce9", np.float64(2)],
    ids=ascii,
)
def test_a_value_keeps_its_type(sent):
    assert repr(carried([sent])) == repr([sent])


def test_a_claims_arguments_keep_their_containers():
    sent = {"pairs": [(1, 2)], "names": {"a"}, "range": range(3)}
    assert carried(sent, "arguments") == sent


def test_a_message_that_is_cut_short_is_never_read():
    whole = written({"value": np.ones(40)})
    for size in range(len(whole)):
        with pytest.raises(Closed):
            BinaryWire().read(io.BytesIO(whole[:size]), None)


def test_precise_numbers_arrive_whole_whatever_the_readers_precision():
    with mpmath.workdps(300):
        sent = [-mpmath.pi, mpmath.mpf("1e-5000"), mpmath.mpf(0), mpmath.inf, mpmath.nan]
    *numbers, nan = carried(sent)
    assert numbers == list(carried(np.array(sent))[:-1]) == sent[:-1]
    assert mpmath.isnan(nan)


TABLE = np.arange(6.0).reshape(2, 3)
ARRAYS = {
    "by rows": TABLE,
    "by columns": TABLE.T,
    "strided": TABLE[::-1, ::2],
    "broadcast": np.broadcast_to(TABLE, (2, 2, 3)),
    "empty": TABLE[:0],
    "one number": np.array(0.1),
    "float32": TABLE.astype(np.float32),
    "big-endian": TABLE.astype(">f8"),
    "precise": TABLE * mpmath.mpf(1),
}


@pytest.mark.parametrize("layout", ARRAYS)
def test_an_array_arrives_whole_and_may_be_changed(layout):
    arrived = carried(sent := ARRAYS[layout])
    np.testing.assert_array_equal(arrived, sent, strict=True)
    assert arrived.flags.writeable
