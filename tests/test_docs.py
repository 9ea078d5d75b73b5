"""The docs are current, and their Python examples run."""

import re
import runpy
import subprocess
import sys
import tomllib

import pytest

import attention_claims
from attention_claims.contract.functions import FUNCTIONS
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.harness.checking.prover import statements_of
from attention_claims.results import records
from tests.conftest import CHECKOUT, needs_torch

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
THEOREMS = CHECKOUT / "docs" / "theorems"


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def write_files(page, folder):
    """Write each example that opens with a file's name to that file. Returns the other examples."""
    others = []
    for example in examples(page):
        if named := re.match(r"# ([\w/]+\.py)", example):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            with (folder / named[1]).open("a", encoding="utf-8") as file:
                file.write(example)
        else:
            others.append(example)
    return others


def words_and_figures(page):
    """The page without the numbers that its examples print, and those numbers."""
    number, figures = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?", []

    def blank(output):
        figures.extend(map(float, re.findall(number, output[0])))
        return re.sub(rf" *{number} *", "#", output[0])

    return re.sub(r"^```text\n.*?^```", blank, page, flags=re.MULTILINE | re.DOTALL), figures


def test_generated_pages_are_current():
    pages, pictures = runpy.run_path(str(CHECKOUT / "docs" / "generate.py"))["contents"]()
    files = {path.relative_to(THEOREMS).as_posix() for path in THEOREMS.rglob("*.*")}
    assert files == {*pages, *pictures}, "run `make docs`"
    for name, page in pages.items():
        stored, fresh = words_and_figures(text(THEOREMS / name)), words_and_figures(page)
        assert stored[0] == fresh[0], f"{name} is stale: run `make docs`"
        # The shortest figures have three digits, and another machine may round the last otherwise.
        assert stored[1] == pytest.approx(fresh[1], rel=0.011, abs=1e-6), name


def test_the_contract_page_and_the_exports_match_the_code():
    contract, everything = text(CHECKOUT / "docs" / "contract.md"), "".join(map(text, PAGES))
    for name, row in FUNCTIONS.items():
        arguments = ", ".join(row.arguments)
        assert (
            f"`{name}` | `{arguments}`" if row.is_learner else f"`{name}({arguments})`"
        ) in contract
    assert all(
        name in everything and getattr(attention_claims, name) for name in attention_claims.__all__
    )


def test_the_contracts_table_of_accuracies_is_current():
    fresh = runpy.run_path(str(CHECKOUT / "docs" / "generate.py"))["contract"]()
    assert "| `learn_single_head` | 1e-" in fresh
    assert text(CHECKOUT / "docs" / "contract.md") == fresh, "run `make docs`"


def test_the_readme_counts_the_claims_that_coq_states():
    stated = [statements_of(entry) for entry in load_catalogue().values()]
    tested = sum(not parts for parts in stated)
    conditional = sum(any(part.given for part in parts) for parts in stated)
    assert (
        f"Of the {len(stated)} claims, {len(stated) - tested - conditional} are proved in Coq, and "
        f"{conditional} more are proved given a condition. The other {tested} are only tested."
    ) in " ".join(text(CHECKOUT / "README.md").split())


def test_the_page_on_auditing_has_every_key_of_the_results():
    page = text(CHECKOUT / "docs" / "auditing.md")
    for record in (records.Results, records.ClaimResult, records.CheckResult, records.Observation):
        assert ", ".join(f"`{key}`" for key in record.__struct_fields__) + " |" in page


def test_local_links_lead_somewhere():
    for page in (*PAGES, *THEOREMS.glob("*.md"), CHECKOUT / "REPORT.md"):
        prose = re.sub(r"```.*?```|`[^`]*`", "", text(page), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_example_claim_slots_in(audit, tmp_path):
    quoted = write_files(CHECKOUT / "docs" / "adding-a-claim.md", tmp_path)
    sources = "".join(map(text, (CHECKOUT / "examples" / "own_claim").glob("*.py")))
    assert all(example in sources for example in quoted)
    finished = audit("--claims-dir=my_claims", "--claims-id=diagonal-head")
    assert finished.verdicts == {"diagonal-head": "holds"}


def test_the_wheel_has_every_package():
    listed = tomllib.loads(text(CHECKOUT / "pyproject.toml"))["tool"]["setuptools"]["packages"]
    found = [
        ("attention_claims", *file.parent.relative_to(root).parts)
        for root, top in (
            (CHECKOUT / "src" / "attention_claims", "."),
            (CHECKOUT, "claims"),
            (CHECKOUT, "reference"),
        )
        for file in (root / top).rglob("__init__.py")
    ]
    assert set(map(".".join, found)) <= set(listed)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page,
            id=page.name,
            marks=[needs_torch, pytest.mark.slow] * ("import torch" in text(page)),
        )
        for page in PAGES
        if examples(page) and page.name != "adding-a-claim.md"
    ],
)
def test_python_examples_run(page, cli, tmp_path):
    code = "\n".join(write_files(page, tmp_path))
    if "load_instance" in code:
        cli("check", "mine.py", "--claims-id=exact-recovery", "-x", "--claims-save=failures")
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
