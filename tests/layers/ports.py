"""A port of attention with switchable bugs, written as a user would. It shares no code with the
inspector's table."""

import numpy as np

from attention_claims import AttentionLayer

PLAIN, GROUPED = {"causal": True}, {"causal": True, "num_kv_heads": 2, "rope": "half"}

# Each bug's code, the layer that it needs, and words that the finding must have.
BUGS = {
    "no-scale": ("scale", PLAIN, "missing"),
    "scale-twice": ("scale", PLAIN, "twice"),
    "scale-by-width": ("scale", PLAIN, "width"),
    "odd-scale": ("scale", GROUPED, "1.23"),
    "swapped": ("qk-swapped", PLAIN, "exchanged"),
    **{f"{name}-transposed": ("transposed", PLAIN, f"The {name} matrix") for name in "qkvo"},
    "bare-split": ("head-layout", PLAIN, "split by"),
    "bare-merge": ("head-layout", PLAIN, "merged by"),
    "half-the-heads": ("head-layout", PLAIN, "heads instead of"),
    "fused-by-head": ("qkv-layout", PLAIN, "for each head"),
    "fused-qvk": ("qkv-layout", PLAIN, "q, v, k"),
    "softmax-axis": ("softmax-axis", PLAIN, "queries"),
    "softmax-axis-unmasked": ("softmax-axis", {}, "queries"),
    "no-mask": ("mask", PLAIN, "absent"),
    "inverted-mask": ("mask", PLAIN, "inverted"),
    "sees-next": ("mask", PLAIN, "next"),
    "blind-to-itself": ("mask", PLAIN, "itself"),
    "mask-added": ("mask", PLAIN, "0 and 1"),
    "mask-multiplied": ("mask", PLAIN, "multiplied"),
    "fill-1e4": ("mask", PLAIN, "finite fill"),
    "fill-1e6-added": ("mask", PLAIN, "finite fill"),
    "wide-window": ("mask", {"causal": True, "window": 20}, "too wide"),
    **{f"no-{name}-bias": ("bias", PLAIN, f"{name}_bias") for name in "qvo"},
    "no-k-bias": ("bias", GROUPED, "k_bias"),
    "tiled-groups": ("kv-groups", GROUPED, "tiled"),
    "rope-pairing": ("rope", GROUPED, "interleaved"),
    "rope-base": ("rope", GROUPED, "25000"),
    "no-softcap": ("softcap", {"causal": True, "softcap": 30.0}, "missing"),
    "batch-axis": ("batch", PLAIN, "exchanged"),
    "dropout": ("nondeterministic", PLAIN, "dropout"),
    "padded-tile": ("length", {}, "64"),
    "unmasked-last-tile": ("length", PLAIN, "wrong at the lengths [128, 129]"),
    "no-shift": ("overflow", PLAIN, "not finite"),
    "head-scores": ("head-differs", PLAIN, "Head 1 differs in its scores"),
    "head-values": ("head-differs", PLAIN, "Head 1 differs in its values"),
}

# The bugs that 17 tokens do not show, and a length that does.
LENGTHS = {"wide-window": 33, "padded-tile": 65, "unmasked-last-tile": 129}


def random_layer(d, heads, seed=0, **options):
    rng = np.random.default_rng(seed)
    narrow = d // heads * options.get("num_kv_heads", heads)
    rows = {"q": d, "k": narrow, "v": narrow, "o": d}
    weights = {name: rng.standard_normal((n, d)) / np.sqrt(d) for name, n in rows.items()}
    biases = {f"{name}_bias": rng.standard_normal(n) / 3 for name, n in rows.items()}
    return AttentionLayer(num_heads=heads, **weights | biases | options)


def port(layer, *bugs, dtype=np.float64):
    rng, H, size = np.random.default_rng(1), layer.num_heads, layer.head_size
    M = {
        n: getattr(layer, n).T if f"{n}-transposed" in bugs else getattr(layer, n).copy()
        for n in "qkvo"
    }
    b = {n: getattr(layer, f"{n}_bias") * (f"no-{n}-bias" not in bugs) for n in "qkvo"}
    for bug, name in (("head-scores", "k"), ("head-values", "v")):
        if bug in bugs:
            M[name][size : 2 * size] *= 1 + 0.05 * rng.standard_normal((size, layer.d))
    M, b = ({n: part.astype(dtype) for n, part in parts.items()} for parts in (M, b))
    if "half-the-heads" in bugs:
        H, size = H // 2, 2 * size
    scales = {
        "no-scale": 1,
        "scale-twice": 1 / size,
        "scale-by-width": layer.d**-0.5,
        "odd-scale": 1.23456 / size**0.5,
    }
    scale = next((scales[bug] for bug in bugs if bug in scales), size**-0.5)

    def split(y):
        B, N, _ = y.shape
        if "bare-split" in bugs:
            return y.reshape(B, -1, N, size)
        return y.reshape(B, N, -1, size).transpose(0, 2, 1, 3)

    def rotate(y):
        base = 25_000 if "rope-base" in bugs else layer.rope_base
        turn = np.exp(1j * np.outer(np.arange(y.shape[2]), base ** (-np.arange(0, size, 2) / size)))
        if "rope-pairing" in bugs or layer.rope == "interleaved":
            z = (y[..., 0::2] + 1j * y[..., 1::2]) * turn
        else:
            z = (y[..., : size // 2] + 1j * y[..., size // 2 :]) * turn
        return np.concatenate([z.real, z.imag], axis=-1).astype(dtype)

    def visible(N):
        i, j = np.indices((N, N))
        keep = np.ones((N, N), dtype=bool)
        if layer.causal and "no-mask" not in bugs:
            keep = j <= i + ("sees-next" in bugs) - ("blind-to-itself" in bugs)
        if layer.window:
            keep &= abs(i - j) < layer.window + ("wide-window" in bugs)
        if "unmasked-last-tile" in bugs:
            keep |= (i >= 64) & (j >= 64)
        return ~keep if "inverted-mask" in bugs else keep

    def masked(s):
        keep = visible(s.shape[-1])
        if "mask-added" in bugs:
            return s + keep
        if "mask-multiplied" in bugs:
            return s * keep
        if "fill-1e6-added" in bugs or "fill-1e9-added" in bugs:
            return s + np.where(keep, 0, -1e6 if "fill-1e6-added" in bugs else -1e9).astype(dtype)
        return np.where(keep, s, -1e4 if "fill-1e4" in bugs else -np.inf)

    def forward(x):
        x = x.astype(dtype).swapaxes(0, 1) if "batch-axis" in bugs else x.astype(dtype)
        B, N, _ = x.shape
        q, k, v = (x @ M[n].T + b[n] for n in "qkv")
        if "fused-by-head" in bugs:
            fused = np.concatenate([q, k, v], axis=-1).reshape(B, N, H, 3, size)
            q, k, v = (fused[:, :, :, part].reshape(B, N, -1) for part in range(3))
        q, k, v = map(
            split,
            (k, q, v) if "swapped" in bugs else (q, v, k) if "fused-qvk" in bugs else (q, k, v),
        )
        if layer.rope:
            q, k = rotate(q), rotate(k)
        group = H // k.shape[1]
        k, v = (
            np.tile(y, (1, group, 1, 1)) if "tiled-groups" in bugs else y.repeat(group, 1)
            for y in (k, v)
        )

        s = np.einsum("bhid,bhjd->bhij", q, k) * scale
        if layer.softcap and "no-softcap" not in bugs:
            s = layer.softcap * np.tanh(s / layer.softcap)
        s = masked(s)
        if "padded-tile" in bugs:
            s, v = (
                np.pad(s, [(0, 0)] * 3 + [(0, -N % 64)]),
                np.pad(v, [(0, 0), (0, 0), (0, -N % 64), (0, 0)]),
            )
        axis = -2 if any(bug.startswith("softmax-axis") for bug in bugs) else -1
        p = np.exp(s if "no-shift" in bugs else s - s.max(axis, keepdims=True))
        p /= p.sum(axis, keepdims=True)
        if "dropout" in bugs:
            p = p * (rng.random(p.shape) > 0.1) / dtype(0.9)
        z = p @ v
        y = (z if "bare-merge" in bugs else z.transpose(0, 2, 1, 3)).reshape(B, N, -1) @ M[
            "o"
        ].T + b["o"]
        return y.swapaxes(0, 1) if "batch-axis" in bugs else y

    return forward
