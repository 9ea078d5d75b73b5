"""Our own worker's wire, which pickles arrays and precise numbers in a way of its own."""

import io

import mpmath
import numpy as np
import pytest

from attention_claims.harness.running.wire import PickleWire


def carried(value):
    stream = io.BytesIO()
    PickleWire().write(stream, {"value": value}, None)
    stream.seek(0)
    return PickleWire().read(stream, None)["value"]


def test_precise_numbers_arrive_whole_whatever_the_readers_precision():
    with mpmath.workdps(300):
        sent = [-mpmath.pi, mpmath.mpf("1e-5000"), mpmath.mpf(0), mpmath.inf, mpmath.nan]
    *numbers, nan = carried(sent)
    assert numbers == carried({"part": sent})["part"][:-1] == sent[:-1]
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
