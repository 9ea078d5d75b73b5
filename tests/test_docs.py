"""The docs are current, and their Python examples run."""

import re
import runpy
import subprocess
import sys
import tomllib

import pytest

import attention_claims
from attention_claims.contract.functions import FUNCTIONS
from tests.conftest import CHECKOUT, needs_torch

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def test_generated_pages_are_current():
    for path, content in runpy.run_path(str(CHECKOUT / "docs" / "generate.py"))["pages"]().items():
        assert text(path) == content, f"{path.name} is stale: run `make docs`"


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


def test_local_links_lead_somewhere():
    for page in (*PAGES, CHECKOUT / "REPORT.md"):
        for target in re.findall(r"\]\((?!http)([^)#]+)", text(page)):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_example_claim_slots_in(audit, tmp_path):
    (example,) = examples(CHECKOUT / "docs" / "adding-a-claim.md")
    (tmp_path / "test_odd.py").write_text(example, encoding="utf-8")
    assert audit("--claims-dir=.", "--claims-id=odd-function").verdicts == {"odd-function": "holds"}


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
    if "load_instance" in "".join(examples(page)):
        cli("init")
        cli("check", "mine.py", "-k", "count_and_length", "--claims-save", "failures")
    code = "\n".join(examples(page))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
