"""Run every setting at the high end of its range, one at a time. `make test-slow` has the low ends.

python -m tests.measure.corners [CLAIM[:SETTING] ...]
"""

import sys
import tempfile
import time

from attention_claims.harness.catalogue import load_catalogue
from tests.processes import run_module
from tests.test_settings import corners, is_sound


def main(*claims):
    unsound = 0
    for key, entry in load_catalogue().items():
        for words in corners(entry, ["high"]):
            if claims and not {key, f"{key}:{words[1].split('=')[1]}"} & set(claims):
                continue
            start = time.monotonic()
            with tempfile.TemporaryDirectory() as folder:
                done = run_module("attention_claims.cli", "check", *words, "-q", folder=folder)
            print(*words[:2], f"status {done.status}, {time.monotonic() - start:.0f} s", flush=True)
            if not is_sound(key, words, done.status, done.output):
                unsound += 1
                print(done.output, flush=True)
    return unsound


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
