import pytest

from attention_claims.pages.notation import as_text, for_a_terminal, for_the_web, tex


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("‖Ŵ − W‖_F ≤ ε_W", r"{\lVert \hat{W} - W\rVert}_{F} \le \varepsilon_{W}"),
        ("uᵀW_h q ≠ W_ij", r"u^{\top}W_{h} q \ne W_{ij}"),
        ("μ·ε / (80·B²·d^1.5)", r"\frac{\mu \cdot \varepsilon}{80\cdot B^{2}\cdot d^{1.5}}"),
        ("min(μ / 2, 1/√d)", r"\mathrm{min}\left(\frac{\mu}{2}, 1/\sqrt{d}\right)"),
        ("|α̂| < 10⁻⁶", r"{\lvert \hat{\alpha}\rvert} \lt 10^{-6}"),
        ("ln r + e^(−t)", r"\mathrm{ln}\,r + e^{-t}"),
        (r"\binom{n}{2}", r"\binom{n}{2}"),
    ],
)
def test_formulas_become_tex(typed, expected):
    assert tex(typed) == expected


def test_only_formulas_are_converted():
    kept = "From $5 to $6, `$a$`.\n\n```sh\necho $α$\n```\n\n"
    assert for_the_web(f"{kept}$α$\n\n$$β$$") == f"{kept}$`\\alpha`$\n\n```math\n\\beta\n```"
    assert for_a_terminal(f"{kept}$‖W‖_*$") == f"{kept}‖W‖\\_\\*"


def test_a_docstring_is_text_apart_from_code_and_formulas():
    assert as_text("a*b*c <b> `x*y` $u*v$") == r"a\*b\*c &lt;b&gt; `x*y` $u*v$"
