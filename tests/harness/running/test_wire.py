"""Our own worker's wire, which pickles precise numbers in a way of its own."""

import io

import mpmath

from attention_claims.harness.running.wire import PickleWire


def test_precise_numbers_arrive_whole_whatever_the_readers_precision():
    with mpmath.workdps(300):
        sent = [-mpmath.pi, mpmath.mpf("1e-5000"), mpmath.mpf(0), mpmath.inf, mpmath.nan]
    stream = io.BytesIO()
    PickleWire().write(stream, {"value": sent}, None)
    stream.seek(0)
    *numbers, nan = PickleWire().read(stream, None)["value"]
    assert numbers == sent[:-1]
    assert mpmath.isnan(nan)
