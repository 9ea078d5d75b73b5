"""How reliable saturation is, where it stops working, and what coarser answers do."""

from collections import Counter, defaultdict
from functools import partial
from statistics import median

import numpy as np
import pytest

from attention_claims import Oracle
from attention_claims.benchmarks import problems
from attention_claims.harness.instances.cases import mixed_heads

from .test_float64_answers import SUCCESS, never_refusing
from .trials import trial

pytestmark = pytest.mark.full_size

LEARNER = "learn_multi_head_by_saturation"
WRONG = 1e-6


def trials(draw, models, within):
    return [trial(draw.instance(LEARNER, model, max_rank=None), within) for model in models]


def counts(runs):
    endings = Counter(run.ending for run in runs)
    return {ending: endings[ending] for ending in ("solved", "refused", "wrong")}


def worst(runs):
    return max((run.error for run in runs if run.ending != "refused"), default="none returned")


def test_gaussian_models(bench, draw):
    bench.reference_only()
    sizes = (3, 8), (8, 4), (8, 6)
    runs = bench.study(
        lambda: [trials(draw, (draw.heads(*s) for _ in range(100)), 1e-12) for s in sizes]
    )
    rows = []
    for (d, H), own in zip(sizes, runs, strict=True):
        work, queries = f"saturation, (d, H) = ({d}, {H})", round(median(r.queries for r in own))
        bench.target(work, "of 100 within 1e-12", counts(own)["solved"], "==", 100)
        formulas = {
            "paper B's count": 4 * H * d**2 - 2 * H + 1,
            "paper D's count": d + 2 * H * (1 + d + d**2),
        }
        rows.append(
            {
                "(d, H)": f"({d}, {H})",
                "worst error": worst(own),
                "median queries": queries,
                **formulas,
            }
        )
    bench.target(work, "median queries", queries, "<=", 4000)
    bench.table(
        "Saturation beside papers B and D",
        "Gaussian models, float64 answers. The papers' counts are their formulas for exact "
        "arithmetic. In float64, paper D (Wang et al., IACR ePrint 2026/1678) reports an error of "
        "2^−51.5 from 45,012 queries at (8, 6), on trained models; that figure is theirs, as a "
        "reader's notes give it. Paper A's learners handle one head only.",
        rows,
    )


def test_mixed_models(bench, draw):
    bench.reference_only()
    models, kinds = zip(*(mixed_heads(draw) for _ in range(1000)), strict=True)
    runs, by_kind = bench.study(lambda: trials(draw, models, WRONG)), defaultdict(list)
    for run, own in zip(runs, kinds, strict=True):
        for kind in own:
            by_kind[f"with {kind}"].append(run)
        if "proportional" not in own:
            by_kind["without proportional"].append(run)
    bench.target("saturation, 1,000 mixed models", "wrong models", counts(runs)["wrong"], "==", 0)
    bench.table(
        "Saturation on mixed models",
        "2 to 6 heads at d = 2 to 8, one or two of them awkward. Close means a relative gap from "
        "1e-3, and weak a v from 1e-4 of the largest. Wrong means another number of heads, or an "
        "error above 1e-6. Proportional heads are outside the method.",
        [
            {
                "models": name,
                **counts(own),
                "share refused": counts(own)["refused"] / len(own),
                "worst error": worst(own),
            }
            for name, own in [("all", runs), *sorted(by_kind.items())]
        ],
    )
    assert not counts(runs)["wrong"]


def test_where_float64_stops(bench, draw):
    def model(kind, size):
        parts = draw.heads(4, 3)
        if kind == "gap between two W":
            parts.W[1] = parts.W[0] + draw.matrix(4, size * np.linalg.norm(parts.W[0]))
        else:
            parts.v[1] *= size
        return parts

    def study():
        for kind in ("gap between two W", "size of one v"):
            for size in (1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14):
                runs = trials(draw, (model(kind, size) for _ in range(10)), WRONG)
                yield {"relative": kind, "value": size, **counts(runs)}

    bench.reference_only()
    bench.table(
        "Where float64 stops telling heads apart",
        "Three heads at d = 4. Past the sizes that it solves, the learner refuses. Once a head's "
        "whole effect is near rounding, it returns the model without that head, counted as wrong.",
        bench.study(lambda: list(study())),
    )


def test_success_against_heads(bench, draw):
    def row(H, count=40):
        solved = Counter()
        for model in (draw.heads(3, H) for _ in range(count)):
            decoding = draw.instance("learn_multi_head_stable", model, max_heads=H)
            for name, run in {
                "saturation": trials(draw, [model], SUCCESS)[0],
                "B's plain schedule": trial(
                    decoding, SUCCESS, partial(never_refusing, stable=False)
                ),
                "B's stable schedule": trial(
                    decoding, SUCCESS, partial(never_refusing, stable=True)
                ),
            }.items():
                solved[name] += run.ending == "solved"
        return {"H": H, "trials": count, **solved}

    bench.reference_only()
    bench.table(
        "Success in float64",
        f"Gaussian models at d = 3, with every head within {SUCCESS}. B's schedules are our "
        "reconstruction, told H, decoded at 180 digits and never refusing.",
        bench.study(lambda: [row(H) for H in (1, 2, 3, 4, 5, 6, 8, 12)]),
    )


FLOAT32_CASES = [
    lambda draw: problems.single_head(draw, 8),
    lambda draw: problems.low_rank(draw, 16),
    lambda draw: problems.optimal_low_rank(draw, 16, 2),
    lambda draw: problems.noisy(draw, 4),
    lambda draw: problems.margin_free(draw, 4),
    lambda draw: problems.labels(draw, 4),
    lambda draw: problems.orthogonal(draw, 8),
    lambda draw: problems.multi_head(draw, 3, 1, None),
    lambda draw: problems.multi_head(draw, 3, 2, None),
    lambda draw: problems.multi_head_stable(draw, d=3, H=2, digits=None),
    lambda draw: problems.transformer(draw, 4),
    lambda draw: problems.multi_head_transformer(draw, 3, digits=None),
    lambda draw: problems.saturation(draw, 4),
]


def test_float32_answers(bench, draw):
    def coarse(instance, declared):
        exact = instance.oracle()
        tolerance = max(exact.tolerance, declared)
        return Oracle(
            lambda X: exact(X).astype(np.float32).astype(float), exact.d, tolerance=tolerance
        )

    def row(problem):
        instances = [problem(draw)[0] for _ in range(10)]
        heads = instances[0].arguments.get("max_heads")
        cells = {"learner": instances[0].function + (f", H = {heads}" if heads else "")}
        for title, declared in (("undeclared", 0), ("declared", 5e-7)):
            runs = [trial(one, np.inf, oracle=coarse(one, declared)) for one in instances]
            cells |= {
                f"{title}: refused": counts(runs)["refused"],
                f"{title}: worst error": worst(runs),
            }
        return cells

    bench.reference_only()
    bench.table(
        "Answers rounded to float32",
        "10 small models for each learner; errors are relative. Undeclared answers are cast back "
        "to float64 and passed off as exact. Declared ones come with a tolerance of 5e-7. The two "
        "noisy learners have their theorem's noise as well.",
        bench.study(lambda: [row(problem) for problem in FLOAT32_CASES]),
    )
