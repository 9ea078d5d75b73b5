"""The docs are current, and their Python examples run."""

import re
import runpy
import shutil
import subprocess
import sys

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


def test_the_example_claim_slots_in(pytester):
    folder = pytester.mkpydir("claims")
    shutil.copy(CHECKOUT / "claims" / "conftest.py", folder)
    (example,) = examples(CHECKOUT / "docs" / "adding-a-claim.md")
    (folder / "test_odd.py").write_text(example, encoding="utf-8")
    pytester.runpytest_subprocess("claims").stdout.fnmatch_lines(["odd-function*holds*"])


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[needs_torch] * ("import torch" in text(page)))
        for page in PAGES
        if examples(page) and page.name != "adding-a-claim.md"
    ],
)
def test_python_examples_run(page, cli, tmp_path):
    if "load_instance" in "".join(examples(page)):
        cli("init")
        cli("check", "mine.py", "-x", "--claims-save", "failures")
    code = "\n".join(examples(page))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
