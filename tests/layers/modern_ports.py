"""A decoder's attention with padding, a cache and switchable bugs, in NumPy or in torch.

It is written as a user would, and shares no code with the inspector.
"""

import numpy as np

from .ports import random_layer

SCALED = 1e4 ** -(np.arange(8) / 8) / [1, 1, 1, 1, 3, 8, 8, 8]


def modern_layer(kind, d=64, heads=4, seed=0):
    rng, size = np.random.default_rng([seed, 1]), d // heads
    rope = {"rope": "half", "num_kv_heads": heads // 2}
    gains = {name: rng.uniform(0.6, 1.8, size) for name in ("q_norm", "k_norm")}
    options = {
        "plain": {},
        "encoder": {"causal": False},
        "rope": rope,
        "window": rope | {"window": 24},
        "scaled": rope | {"rope_frequencies": SCALED[: size // 2]},
        "partial": rope | {"rope_frequencies": 1e4 ** -(np.arange(size // 4) / (size // 4))},
        "qk-norm": rope | gains,
        "alibi": {"alibi_slopes": 2.0 ** -np.arange(1, heads + 1)},
        "sinks": rope | {"sinks": rng.normal(1, 1, heads)},
    }
    return random_layer(d, heads, seed, **{"causal": True} | options[kind])


# Each bug's code, the kind of layer that it needs, and words that the finding must have.
BUGS = {
    "scale-3%-high": ("scale", "plain", "1.03"),
    "scale-3%-low": ("scale", "rope", "0.97"),
    "zero-from-64": ("length", "rope", "with 65 tokens, at token 64"),
    "stale-from-700": ("length", "plain", "with 701 tokens, at token 700"),
    "keys-cut-at-300": ("length", "encoder", "with 301 tokens"),
    "positions-wrap-at-512": ("length", "rope", "at token 512"),
    "nan-from-20": ("length", "plain", "with 21 tokens"),
    "rows-from-8-repeat": ("batch", "plain", "in a batch of 9"),
    "keys-of-row-0": ("batch", "rope", "Batch row 1"),
    "maximum-from-0": ("overflow", "plain", ""),
    "scores-clamped": ("overflow", "encoder", "wrong only from"),
    "softmax-over-queries": ("softmax-axis", "rope", "queries"),
    "fused-by-group": ("qkv-layout", "rope", "each group"),
    "stored-by-group": ("qkv-layout", "qk-norm", "each group"),
    "fused-kvq": ("qkv-layout", "rope", "k, v, q"),
    "kv-interleaved": ("qkv-layout", "rope", "one k, v for each head"),
    "narrow-angles": ("rope", "rope", "angles are worked in"),
    "narrow-products": ("rope", "scaled", "angles"),
    "narrow-powers": ("rope", "rope", "angles"),
    "unscaled-rope": ("rope", "scaled", "scaling is missing"),
    "odd-frequencies": ("rope", "scaled", "frequencies are about"),
    "no-rope": ("rope", "partial", "missing"),
    "whole-rope": ("rope", "partial", "rotates 16 channels"),
    "half-rope": ("rope", "rope", "rotates 8 channels"),
    "no-norm": ("qk-norm", "qk-norm", "missing"),
    "no-gains": ("qk-norm", "qk-norm", "dropped"),
    "odd-gains": ("qk-norm", "qk-norm", "other gains"),
    "norm-after-rope": ("qk-norm", "qk-norm", "after RoPE"),
    "no-alibi": ("alibi", "alibi", "missing"),
    "alibi-before-scale": ("alibi", "alibi", "before the scale"),
    "odd-slopes": ("alibi", "alibi", "slopes are about"),
    "no-sinks": ("sinks", "sinks", "missing"),
    "odd-sinks": ("sinks", "sinks", "sinks are about"),
}
# The bugs that 17 tokens do not show, and a length that does.
LENGTHS = {"zero-from-64": 65, "nan-from-20": 33, "keys-cut-at-300": 400}
LENGTHS |= {"stale-from-700": 800, "positions-wrap-at-512": 600}

PADDING_BUGS = {
    "pad-ignored": ("encoder", "ignored"),
    "pad-ignored-causal": ("rope", "ignored"),
    "pad-inverted": ("encoder", "inverted"),
    "pad-added": ("encoder", "boolean mask is added"),
    "pad-added-causal": ("rope", "boolean mask is added"),
    "pad-multiplied": ("encoder", "of its unmasked weight."),
    "pad-zeroed": ("encoder", "set to zero"),
    "pad-after-softmax": ("encoder", "only when there is padding"),
    "pad-nan": ("plain", "not finite"),
    "pad-row-0": ("encoder", "mask of another"),
    "pad-by-count": ("encoder", "on the right"),
    "pad-replaces-causal": ("plain", "replace the causal"),
    "pad-fill-100": ("encoder", "only from scores"),
}
CACHE_BUGS = {
    "position-0": ("rope", "as when each is rotated as position 0"),
    "position-off-by-one": ("rope", "only when tokens follow a cache"),
    "keys-rotated-again": ("rope", "only when tokens follow a cache"),
    "cache-unused": ("plain", "not used"),
    "cache-overwritten": ("plain", "overwritten"),
    "top-left-mask": ("plain", "top left"),
    "later-chunks-unmasked": ("rope", "later token"),
    "cache-ignores-window": ("window", "ignores the window"),
    "cache-holds-100": ("plain", "drops keys"),
    "alibi-position-0": ("alibi", "only when tokens follow a cache"),
    "cache-not-reset": ("rope", "keeps state"),
}


REPRODUCED = {"pad-ignored", "pad-ignored-causal", "pad-inverted", "pad-zeroed", "pad-row-0"}
REPRODUCED |= {"pad-by-count", "cache-unused", "cache-overwritten"}
"""The bugs of those two tables that plain calls can reproduce. The rest only have symptoms."""


class Port:
    """Call it, or its `padded` or `chunked`. `dtype` is a NumPy type or a torch type."""

    def __init__(self, layer, *bugs, dtype=np.float64):
        self.layer, self.bugs, self.dtype, self.kept = layer, set(bugs), dtype, {}
        self.xp = __import__("torch") if "torch" in str(dtype) else np
        self.has = lambda *names: any(bug.startswith(names) for bug in bugs)
        fused = np.c_[
            np.vstack([layer.q, layer.k, layer.v]), np.r_[layer.q_bias, layer.k_bias, layer.v_bias]
        ]
        self.parts = [self.cast(M) for M in self.sliced(fused)]
        self.o, self.o_bias = self.cast(layer.o), self.cast(layer.o_bias)

    def cast(self, values):
        return self.xp.asarray(values, dtype=self.dtype)

    def sliced(self, fused):
        wide, narrow, groups = len(self.layer.q), len(self.layer.k), self.layer.kv_heads
        if self.has("stored-by-group"):
            parts = np.split(fused, [wide, wide + narrow])
            fused = np.hstack([M.reshape(groups, -1) for M in parts]).reshape(fused.shape)
        if self.has("fused-by-group"):
            cuts = [wide // groups, (wide + narrow) // groups]
            parts = np.split(fused.reshape(groups, -1, fused.shape[1]), cuts, axis=1)
            return [M.reshape(-1, fused.shape[1]) for M in parts]
        if self.has("fused-kvq"):
            k, v, q = np.split(fused, [narrow, 2 * narrow])
            return q, k, v
        if self.has("kv-interleaved"):
            k, v = fused[wide:].reshape(groups, 2, -1).swapaxes(0, 1)
            return fused[:wide], k.reshape(narrow, -1), v.reshape(narrow, -1)
        return np.split(fused, [wide, wide + narrow])

    def norm(self, y, gains):
        if gains is None or self.has("no-norm"):
            return y
        gains = gains * (1 + 0.3 * np.sin(np.arange(len(gains))) * self.has("odd-gains"))
        y = y / self.xp.sqrt((y * y).mean(axis=-1, keepdims=True) + self.layer.norm_eps)
        return y if self.has("no-gains") else y * self.cast(gains)

    def rotate(self, y, positions):
        speeds, size = self.layer.frequencies, self.layer.head_size
        if speeds is None or self.has("no-rope"):
            return y
        if self.has("unscaled-rope", "whole-rope", "half-rope"):
            speeds = 1e4 ** -np.linspace(0, 1, size // (4 if self.has("half") else 2), False)
        if self.has("odd-frequencies"):
            speeds = speeds * np.linspace(1, 1.5, len(speeds))
        angles = np.outer(positions % 512 if self.has("positions-wrap") else positions, speeds)
        half = self.dtype if "16" in str(self.dtype) else np.float16

        def narrow(values):
            xp = np if half is np.float16 else self.xp
            return np.array(xp.asarray(values, dtype=half).tolist())

        if self.has("narrow-powers"):
            speeds = narrow(np.exp(narrow(np.log(speeds))))
        if self.has("narrow-angles", "narrow-powers"):
            angles = narrow(np.outer(narrow(positions), narrow(speeds)))
        if self.has("narrow-positions"):
            angles = np.outer(narrow(positions), speeds)
        angles = narrow(angles) if self.has("narrow-products") else angles
        n, cos, sin = len(speeds), self.cast(np.cos(angles)), self.cast(np.sin(angles))
        a, b, rest = y[..., :n], y[..., n : 2 * n], y[..., 2 * n :]
        return self.xp.concatenate([a * cos - b * sin, a * sin + b * cos, rest], axis=-1)

    def placed(self, y, gains, positions):
        if self.has("norm-after-rope"):
            return self.norm(self.rotate(y, positions), gains)
        return self.rotate(self.norm(y, gains), positions)

    def __call__(self, x, keep=None, cache=None):
        layer, xp, has, x = self.layer, self.xp, self.has, self.cast(x)
        if has("cache-kept-in-plain"):
            cache = self.kept
        if keep is not None and has("pad-zeroed"):
            x = x * self.cast(keep[..., None])
        (B, N, _), past = x.shape, cache["k"].shape[2] if cache else 0
        q, k, v = (
            (x @ M[:, :-1].T + M[:, -1]).reshape(B, N, -1, layer.head_size).swapaxes(1, 2)
            for M in self.parts
        )
        i = np.arange(past, past + N)
        at = i - past if has("position-0") else i + (has("position-off") and past > 0)
        q, k = self.placed(q, layer.q_norm, at), self.placed(k, layer.k_norm, at)
        if cache is not None:
            new = {"k": k, "v": v}
            if cache:
                old = self.rotate(cache["k"], np.arange(past)) if has("keys-rot") else cache["k"]
                k, v = xp.concatenate([old, k], axis=2), xp.concatenate([cache["v"], v], axis=2)
            cache.update(
                {} if has("cache-unused") else new if has("cache-over") else {"k": k, "v": v}
            )
        group = np.arange(layer.num_heads) // (layer.num_heads // layer.kv_heads)
        k, v = k[:1, group] if has("keys-of-row-0") else k[:, group], v[:, group]

        heads = self.weights(self.scores(q, k, i), i, keep) @ v
        y = heads.swapaxes(1, 2).reshape(B, N, -1) @ self.o.T + self.o_bias
        if has("zero-from-64"):
            y[:, 64:] = 0
        if has("nan-from-20"):
            y[:, 20:] = np.nan
        if has("stale-from-700") and N > 700:
            y[:, 700:] = y[:, 699:700]
        if has("rows-from-8") and B > 8:
            y[8:] = y[:1]
        return y

    def scores(self, q, k, i):
        factor = 1.03 if self.has("scale-3%-high") else 0.97 if self.has("scale-3%-low") else 1
        s, scale = q @ k.mT, self.layer.score_scale * factor
        if self.has("one-head-sharper"):
            s[:, 1] *= 2
        if (slopes := self.layer.alibi_slopes) is None or self.has("no-alibi"):
            return (s * scale).clip(-100, 100) if self.has("scores-clamped") else s * scale
        slopes = slopes * (np.resize([1, 0.6, 1.5], len(slopes)) if self.has("odd-slopes") else 1)
        i = i - i[0] if self.has("alibi-position-0") else i
        bias = self.cast(slopes[:, None, None] * abs(i[:, None] - np.arange(s.shape[-1])))
        return (s - bias) * scale if self.has("alibi-before-scale") else s * scale - bias

    def weights(self, s, i, keep):
        layer, xp, has, j = self.layer, self.xp, self.has, np.arange(s.shape[-1])
        behind = (i - i[0] * has("top-left-mask"))[:, None] - j
        is_unmasked = (has("later-chunks") and i[0]) or (has("pad-replaces") and keep is not None)
        seen = (behind >= 0) | bool(not layer.causal or is_unmasked)
        if layer.window and not (has("cache-ignores-window") and i[0]):
            seen &= behind < layer.window
        seen &= (behind < 100) | (not (has("cache-holds-100") and i[0]))
        seen &= (j < 300) | (not has("keys-cut-at-300"))
        if keep is not None:
            s, seen = self.padding(s, seen, np.asarray(keep), behind == 0)
        s = xp.where(xp.asarray(seen), s, -np.inf)

        axis = -2 if has("softmax-over-queries") else -1
        top, rest = xp.amax(s, axis=axis, keepdims=True), 0
        top = top.clip(0, None) if has("maximum-from-0") else top
        if layer.sinks is not None and not has("no-sinks"):
            odd = np.cos(np.arange(layer.num_heads)) * has("odd-sinks")
            sinks = self.cast(layer.sinks + odd)[:, None, None]
            top = xp.maximum(top, sinks)
            rest = xp.exp(sinks - top)
        p = xp.exp(s - top)
        p = p / (p.sum(axis=axis, keepdims=True) + rest)
        is_late = keep is not None and has("pad-after-softmax")
        return p * self.cast(keep[:, None, None]) if is_late else p

    def padding(self, s, seen, keep, itself):
        has = self.has
        keep = ~keep if has("pad-inverted") else keep[:1] if has("pad-row-0") else keep
        if has("pad-by-count"):
            keep = np.arange(keep.shape[1]) < keep.sum(axis=1, keepdims=True)
        keep = keep[:, None, None]
        if has("pad-added", "pad-fill-100"):
            return s + self.cast(keep if has("pad-added") else ~keep * -100.0), seen
        if has("pad-multiplied"):
            return s * self.cast(keep), seen
        if has("pad-ignored", "pad-zeroed", "pad-after-softmax"):
            return s, seen
        if has("pad-nan"):
            return s + self.cast(1 - keep * 1.0) * -np.inf, seen
        return s, seen & keep

    def padded(self, x, keep):
        return self(x, keep)

    def chunked(self, chunks):
        cache = self.kept if self.has("cache-not-reset") else {}
        return self.xp.concatenate([self(chunk, cache=cache) for chunk in chunks], axis=1)
