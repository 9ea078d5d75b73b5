"""Auditing code that has another convention: PyTorch, separate K and Q, and a 1/√d scale.

    attention-claims check examples/torch_adapter.py

The first half stands for your own code. The second half translates it to the contract.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor


def last_token_attention(tokens: Tensor, K: Tensor, Q: Tensor, value: Tensor) -> Tensor:
    """The usual convention: softmax(keys · query/√d), with the last token as the query."""
    keys, query = tokens @ K.T, tokens[..., -1:, :] @ Q.T
    output = torch.nn.functional.scaled_dot_product_attention(query, keys, tokens @ value[:, None])
    return output[..., 0, 0]


def steal_head(black_box: Callable[[Tensor], Tensor], d: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return (K, Q, value). Queries show only KᵀQ, so this picks Q = I."""
    eye = torch.eye(d, dtype=torch.float64)
    value = black_box(eye[:, None])
    probes = eye + 2 * value / value.norm()  # independent, and each well aligned with the value
    answers = torch.stack([black_box(torch.stack([q + probes, q.expand(d, d)], 1)) for q in eye], 1)
    scores = torch.logit((answers - value) / (probes @ value)[:, None])
    return torch.linalg.solve(probes, scores).T * math.sqrt(d), eye, value


# The contract has one matrix, W = KᵀQ/√d, and NumPy arrays. Keep float64 on both sides.


def attention(X: np.ndarray, heads: list[tuple[np.ndarray, np.ndarray]]) -> Tensor:
    tokens, d = torch.from_numpy(X), X.shape[1]
    K = torch.eye(d, dtype=torch.float64)
    outputs = [
        last_token_attention(tokens, K, torch.from_numpy(W) * math.sqrt(d), torch.from_numpy(v))
        for W, v in heads
    ]
    return torch.stack(outputs).sum()


def learn_single_head(oracle: Callable[[np.ndarray], np.ndarray], d: int) -> tuple[Tensor, Tensor]:
    K, Q, value = steal_head(lambda batch: torch.from_numpy(oracle(batch.numpy())), d)
    return K.T @ Q / math.sqrt(d), value
