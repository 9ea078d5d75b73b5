"""The site, as a reader has it: opened from disk in Chromium, with no network."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.conftest import CHECKOUT, needs

CHROMIUM = shutil.which("chromium")
PHONE = {"width": 375, "height": 667}

pytestmark = [
    pytest.mark.slow,
    needs("chromium", CHROMIUM),
    needs("the extra dev", find_spec("sphinx") and find_spec("playwright")),
]

LOOK = """() => {
  const article = document.querySelector("article"), prose = article.cloneNode(true);
  prose.querySelectorAll("pre, code, .sig, script").forEach(element => element.remove());
  return {
    prose: prose.textContent,
    links: [...document.querySelectorAll("a[href]")].map(a => new URL(a.href).href),
    anchors: [...document.querySelectorAll("[id]")].map(element => element.id),
    images: [...document.images].filter(image => !image.naturalWidth).map(image => image.src),
    // The theme cuts off what is too wide, so the document's own width would never show it.
    width: article.getBoundingClientRect().left + article.scrollWidth,
  };
}"""


@pytest.fixture
def site(tmp_path):
    options = ["--fail-on-warning", "--quiet", "--conf-dir", CHECKOUT / "docs" / "site"]
    command = [sys.executable, "-m", "sphinx", *options, CHECKOUT, tmp_path / "site"]
    built = subprocess.run(command, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return tmp_path / "site"


@pytest.fixture
def tab():
    """A phone's tab. Its `problems` are its errors, and its requests for anything but a file."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        tab = browser.new_context(viewport=PHONE, offline=True).new_page()
        tab.problems = problems = []
        tab.on("console", lambda said: said.type == "error" and problems.append(said.text))
        tab.on("pageerror", lambda error: problems.append(str(error)))
        tab.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent.url))
        yield tab
        browser.close()


def test_the_site_can_be_read(site, tab):
    """One test, so that parallel workers do not each build the site."""
    seen = {}
    for file in sorted(site.rglob("*.html")):
        tab.goto(file.as_uri())
        seen[file] = tab.evaluate(LOOK)
    assert len(seen) > len(list(CHECKOUT.glob("docs/**/*.md")))

    for file, page in seen.items():
        assert not page["images"], file
        assert page["width"] <= PHONE["width"], file
        assert not {"\\", "$"} & set(page["prose"]), f"{file} has raw TeX"
        for link in map(urlsplit, page["links"]):
            if link.scheme == "file":
                target = Path(unquote(link.path))
                assert target.is_file(), f"{file} links to {target}"
                anchors = ["", *seen.get(target, {}).get("anchors", [])]
                assert unquote(link.fragment) in anchors, f"{file} links to {link.geturl()}"

    tab.goto((site / "docs/theorems/noisy-recovery.html").as_uri())
    top, bottom = (part.bounding_box() for part in tab.locator("mfrac >> nth=0 >> > *").all())
    assert top["y"] < bottom["y"], "a fraction is not typeset"

    tab.goto((site / "docs/site/api.html").as_uri())
    for name in ("Noise", "IN_W", "Draw.vector_with_margin"):
        assert tab.locator(f'[id="attention_claims.authoring.{name}"]').count() == 1

    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto((site / "index.html").as_uri())
    tab.get_by_role("search").get_by_role("textbox").fill("clip")
    tab.keyboard.press("Enter")
    tab.locator("#search-results").get_by_role("link", name="The clipped logit").first.click()
    assert "clipped-logit.html" in tab.url

    assert not tab.problems
