"""Asking Coq what a term rests on, and refusing all but the axioms of its real numbers."""

import re

from attention_claims.harness.checking.coq.status import ProofError, Status

AXIOMS_OF_THE_REALS = (
    "Coq.Reals.ClassicalDedekindReals.sig_forall_dec",
    "Coq.Reals.ClassicalDedekindReals.sig_not_dec",
    "Coq.Logic.FunctionalExtensionality.functional_extensionality_dep",
    "Coq.Logic.Classical_Prop.classic",
)

_START, _NAME, _END = "assumptions start", "assumptions name", "assumptions end"


def print_assumptions(terms: list[str]) -> str:
    """The end of a script. One question covers all terms, since each question takes seconds."""
    lines = [f"Definition audited := {''.join(f'let _ := @{term} in ' for term in terms)}tt."]
    lines += [_say(_START), "Print Assumptions audited."]
    # Coq prints the shortest name that is unambiguous, so ask what each such name stands for.
    for axiom in AXIOMS_OF_THE_REALS:
        for short in _short_names(axiom):
            lines += [_say(f"{_NAME} {short}"), f"Locate {short}."]
    return "\n".join([*lines, _say(_END), ""])


def require_only_real_axioms(printed: str) -> None:
    """Judge what a script that ends in `print_assumptions` printed."""
    report = re.search(rf"^{_START}\n(.+?)^{_NAME}.*^{_END}$", printed, re.DOTALL | re.MULTILINE)
    if not report:
        raise ProofError(Status.COQ_FAILED, "Coq failed: it printed no assumptions", printed)
    meanings = re.findall(rf"^{_NAME} (\S+)\nConstant\s+(\S+)", printed, re.MULTILINE)
    allowed = {
        short
        for short, full in meanings
        if re.sub(r"^Stdlib\.", "Coq.", full) in AXIOMS_OF_THE_REALS  # its name from version 9
    }
    # An entry starts at the margin. Anything unforeseen is refused, such as "f is assumed to be
    # guarded", which is how Coq reports a check that was switched off.
    entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=[^\s:])", report[1].strip())]
    refused = [
        name
        for entry in entries
        if entry not in ("Axioms:", "Closed under the global context")
        and (name := entry.partition(" : ")[0]) not in allowed
    ]
    if refused:
        reason = f"the proof rests on what is not proved: {'; '.join(refused)}"
        raise ProofError(Status.ASSUMED, reason, report[1].strip())


def _short_names(axiom: str) -> list[str]:
    *_, module, name = axiom.split(".")
    return [name, f"{module}.{name}"]


def _say(words: str) -> str:
    return f'Goal True. idtac "{words}". Abort.'
