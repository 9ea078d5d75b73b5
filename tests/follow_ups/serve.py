"""Offer the learners of a file through the protocol: python serve.py learners.py"""

import dataclasses
import inspect
import json
import runpy
import sys

import numpy as np


def send(**message):
    def plain(value):
        return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value.tolist()

    print(json.dumps(message, default=plain), flush=True)


def oracle(X):
    send(type="query", X=X)
    return np.array(json.loads(input())["y"])


names = runpy.run_path(sys.argv[1])
for message in map(json.loads, sys.stdin):
    if message["type"] == "hello":
        send(type="hello", protocol=1, functions=[name for name in names if "learn_" in name])
    else:
        learn = names[message["function"]]
        wanted = list(inspect.signature(learn).parameters)[1:]
        send(type="result", value=learn(oracle, *(message["arguments"][name] for name in wanted)))
