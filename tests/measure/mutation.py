"""Mutate the papers' learners with mutmut, and see which mutants the claims let through.

    python -m tests.measure.mutation [FILE.py ...]

With file names it only lists the survivors. Each survivor needs an entry in survivors.toml.
An interrupted run goes on where it stopped, unless anything that judges a mutant has changed.
"""

import ast
import compileall
import hashlib
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

import mutmut

from .forked import CHECKOUT, in_parallel, run_claims
from .kills import Kills

FOLDERS = ("src", "reference", "claims", "proofs")
KILLS = CHECKOUT / ".mutation-kills.json"

CLAIMS = {
    "arithmetic.py": ["exact-recovery", "label-recovery", "multi-head-recovery"],
    "decoding.py": ["multi-head-recovery", "repeated-token-identity"],
    "decoding_errors.py": ["multi-head-recovery"],
    "textbook/decoding.py": ["repeated-token-identity"],
    "feed_forward.py": ["transformer-recovery", "multi-head-transformer"],
    "labels.py": ["label-recovery"],
    "low_rank.py": ["low-rank-recovery"],
    "model.py": ["two-token-identity"],
    "multi_head.py": ["multi-head-recovery", "multi-head-stability", "multi-head-transformer"],
    "multi_head_guard.py": ["multi-head-recovery", "multi-head-stability"],
    "noisy.py": ["clipped-logit", "noisy-recovery"],
    "nuclear_finish.py": ["rop-recovery"],
    "nuclear_norm.py": ["rop-recovery"],
    "orthogonal.py": ["orthogonal-heads"],
    "probes.py": ["exact-recovery", "margin-free-noise", "low-rank-recovery"],
    "scaling.py": ["exact-recovery", "low-rank-recovery"],
    "single_head.py": ["exact-recovery"],
    "transformer.py": ["transformer-recovery", "multi-head-transformer"],
}
"""The claims that each file's mutants face. Fewer claims can only let more of them through."""

OPERATORS = set(mutmut.mutations_by_type) - {"string", "fstring", "argument"}
"""Strings are messages, and a renamed keyword argument is a plain TypeError."""


def mutants(name):
    source = (CHECKOUT / "reference" / name).read_text()
    options = {"source": source, "config": _Config}
    for mutation in mutmut.list_mutations(mutmut.Context(**options)):
        yield (
            name,
            mutation.line_number + 1,
            mutmut.mutate(mutmut.Context(mutation_id=mutation, **options))[0],
        )


class _Config:
    mutation_types_to_apply = OPERATORS
    covered_lines_by_filename = None


@cache
def private_checkout(scratch):
    copy = Path(tempfile.mkdtemp(dir=scratch))
    for folder in FOLDERS:
        shutil.copytree(CHECKOUT / folder, copy / folder, symlinks=True)
    compileall.compile_dir(copy / "src", quiet=1)
    return copy


def survives(job):
    scratch, (name, _, source) = job
    file = private_checkout(scratch) / "reference" / name
    original = file.read_text()
    shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)
    file.write_text(source or original)
    words = [f"--claims-id={claim}" for claim in CLAIMS[name]]
    status, _ = run_claims(
        file.parents[1], "-x", "--claims-profile=quick", "--claims-timeout=5", *words
    )
    file.write_text(original)
    return status == 0


@cache
def place(name, line):
    """The function or the constant that a line belongs to."""
    tree = ast.parse((CHECKOUT / "reference" / name).read_text())
    nodes = [
        n for top in tree.body for n in (top, *(top.body if isinstance(top, ast.ClassDef) else ()))
    ]

    def first_line(node):
        return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))

    if not (around := [node for node in nodes if first_line(node) <= line <= node.end_lineno]):
        return None
    node = around[-1]
    return f"{name}:{getattr(node, 'name', None) or ast.unparse(node).split()[0].rstrip(':')}"


def fingerprint(name, line, source):
    return hashlib.sha256(f"{name}\n{source}".encode()).hexdigest()


def main(names):
    everything = [mutant for name in names or CLAIMS for mutant in mutants(name)]
    kills = Kills(KILLS, CHECKOUT, [*FOLDERS, "tests/measure/mutation.py"])
    unsettled = [mutant for mutant in everything if fingerprint(*mutant) not in kills]
    controls, survivors = [(name, 0, None) for name in names or CLAIMS], []
    with tempfile.TemporaryDirectory() as scratch:
        alive = in_parallel(survives, [(scratch, job) for job in controls + unsettled])
        assert all(next(alive) for _ in controls), "the claims fail without any mutation"
        for mutant, lives in zip(unsettled, alive, strict=True):
            if lives:
                survivors.append(mutant)
            else:
                kills.add(fingerprint(*mutant))

    groups = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text())
    group_of = {where: title for title, group in groups.items() for where in group["places"]}
    counts = Counter(group_of.get(place(name, line)) for name, line, _ in survivors)
    for name, line, source in survivors:
        print(f"{place(name, line)}:{line}: {source.splitlines()[line - 1].strip()}")
    if counts[None]:
        sys.exit(f"{counts[None]} survivors are in places that survivors.toml does not explain")
    if not names:
        git = ["git", "-C", CHECKOUT, "describe", "--always", "--dirty"]
        commit = subprocess.run(git, capture_output=True, text=True, check=True).stdout.strip()
        write_tables(commit, len(everything), counts, groups)


def write_tables(commit, total, survivors, groups):
    """`survivors` counts them by the title of their group."""
    # Only now, since each mutant must import the package from its own checkout.
    from attention_claims.results.measurements import Table

    from .studies import write

    killed = total - sum(survivors.values())
    score = {"commit": commit, "mutants": total, "killed": killed, "score": f"{killed / total:.0%}"}
    meaning = (
        "The share of small edits to the papers' learners that the claims notice, at the quick "
        "profile. It is no rate of catching real faults, and does not show that the survivors are "
        "harmless: they are excused by the function that they are in, model-labelled."
    )
    method = (
        f"At commit {commit}, by python -m tests.measure.mutation, with mutmut 2.5.1 and strings "
        "left alone. Each reason covers whole functions, so a harmful mutant in one of them would "
        "be excused too."
    )
    rows = [
        {"survivors": survivors[title], "in code for": title, "the reason given": group["why"]}
        for title, group in groups.items()
    ]
    write(
        "mutation",
        Table("Summary of the mutation study", meaning, [score]),
        Table("Mutants that survived", method, rows),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
