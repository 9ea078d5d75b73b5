"""The reference's learner. It reports the time from result to result, and waits for its turn."""

import os
from multiprocessing.connection import Client
from time import perf_counter

from attention_claims import reference

TURN_SECONDS = 0.05

line = Client(os.environ["TURNS_ADDRESS"])
seconds, turn_ends, last_result = [], 0, 0


def learn_single_head(oracle, d, norm_bound, rng):
    global turn_ends, last_result
    if is_new_turn := last_result >= turn_ends:
        line.send(seconds)
        line.recv()
        seconds.clear()
        turn_ends = perf_counter() + TURN_SECONDS
    try:
        return reference.learn_single_head(oracle, norm_bound=norm_bound, rng=rng)
    finally:
        before, last_result = last_result, perf_counter()
        if d == 3 and not is_new_turn:
            seconds.append(last_result - before)
