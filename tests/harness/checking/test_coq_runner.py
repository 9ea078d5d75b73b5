"""The runner, on a specification so small that Coq checks it in a fraction of a second."""

import os
import shutil
import subprocess
import sys

import pytest

from attention_claims.harness.checking import coq
from attention_claims.harness.checking.coq import Status
from attention_claims.harness.checking.coq.__main__ import main
from attention_claims.harness.checking.coq.coqc import Coqc
from attention_claims.harness.checking.coq.sources import Sources
from tests.conftest import CHECKOUT, needs

COQC = shutil.which("coqc")
needs_coq = needs("coqc: apt install coq", COQC)

FIRST = "Definition first : Prop := forall n, n <= 0 ->\n  n = 0."
SECOND = "Definition second : Prop := 2 + 2 = 4."
IMPORT = "From AttentionClaims Require Import Specification Satisfiable."
HOLDS = "Theorem first_holds : first. Proof. now inversion 1. Qed."
INSTANCE = "Example first_instance : satisfiable first. Proof. now exists 0. Qed."
BY_LEMMA = "Theorem first_holds : first. Proof. exact lemma. Qed."
SECOND_PROOF = "Theorem second_holds : second. Proof. easy. Qed.\nDefinition second_instance := I."


def write(folder, module, *lines):
    (folder / f"{module}.v").write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_toy(folder):
    folder.mkdir()
    shutil.copy(CHECKOUT / "proofs" / "Satisfiable.v", folder)
    write(folder, "Specification", "(** Not this. *)\n", "(** The\n    first. *)", FIRST, SECOND)
    write(folder, "First", IMPORT, HOLDS, INSTANCE)
    write(folder, "Second", IMPORT, SECOND_PROOF)
    return folder


@pytest.fixture
def toy(tmp_path):
    return write_toy(tmp_path / "sources")


@pytest.fixture(scope="module")
def warm_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    assert coq.build(write_toy(folder / "sources"), folder / "cache").theorem("first").accepted
    return folder / "cache"


@pytest.fixture
def cache(warm_cache, tmp_path):
    return shutil.copytree(warm_cache, tmp_path / "cache")


@pytest.fixture
def fake_coqc(tmp_path, monkeypatch):
    """Put first on the path a coqc that tells `version`, and otherwise runs `script`."""

    def install(script, version="8.16.1"):
        path = tmp_path / "bin" / "coqc"
        path.parent.mkdir()
        says = f"echo The Coq Proof Assistant, version {version}"
        path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && {says} && exit\n{script}\n')
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")

    return install


@pytest.fixture
def started(monkeypatch):
    """The last argument of each command that is run."""
    words, run = [], subprocess.run

    def recording(command, **options):
        words.append(command[-1])
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", recording)
    return words


def statuses(proofs):
    return [proofs.theorem(name).status for name in proofs.names]


def test_statements_are_read_as_written(toy):
    proofs = coq.build(toy)
    assert proofs.names == ["first", "second"]
    assert (proofs.statement("first").text, proofs.statement("second").text) == (FIRST, SECOND)
    assert [proofs.statement(name).comment for name in proofs.names] == ["The first.", ""]
    with pytest.raises(KeyError, match="states no 'third', only first, second"):
        proofs.theorem("third")


def test_a_statement_names_its_claim_and_what_it_is_given(toy):
    comment = "(** The first.\n  Claim: my-claim\n  Given: that n is\n  small *)"
    write(toy, "Specification", comment, FIRST, "(** Side result of: my-claim *)", SECOND)
    first, second = Sources(toy).statements.values()
    assert (first.comment, first.claim) == ("The first.", "my-claim")
    assert (first.given, first.side_result_of) == ("that n is small", None)
    assert (second.claim, second.side_result_of, second.given) == (None, "my-claim", None)


def test_the_standard_library_is_known_by_both_its_names(toy):
    write(toy, "First", "From Coq Require Import Lia. From Stdlib Require Lists.List.")
    assert Sources(toy).standard_modules() == ["Lia", "Lists.List"]


def test_what_is_commented_out_is_not_read(toy):
    write(toy, "Specification", "(* (* old *)", SECOND.replace("4", "5"), "*)", SECOND)
    write(toy, "Draft", "(*", SECOND_PROOF, "*)")
    sources = Sources(toy)
    assert [statement.text for statement in sources.statements.values()] == [SECOND]
    assert sources.module_proving("second") == "AttentionClaims.Second"


def test_sources_that_cannot_be_read_are_named(toy, capsys):
    (toy / "First.v").write_bytes(b"\xff\xfe(\x00")
    for folder, cause in [
        (toy, "First.v is not UTF-8"),
        (toy / "no", "Specification.v is missing"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            main([str(folder)])
        assert cause in capsys.readouterr().err


@needs_coq
def test_a_warm_build_asks_coq_only_for_its_version(toy, cache, started):
    windows = b"\xef\xbb\xbf" + (toy / "First.v").read_bytes().replace(b"\n", b"\r\n")
    (toy / "First.v").write_bytes(windows)
    assert statuses(coq.build(toy, cache)) == [Status.ACCEPTED] * 2
    assert started == ["--version"]


@needs_coq
def test_without_coq_nothing_is_accepted_even_from_the_cache(toy, cache, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(toy))
    proofs = coq.build(toy, cache)
    assert statuses(proofs) == [Status.COQ_MISSING] * 2
    with pytest.raises(coq.ProofError, match="apt install coq"):
        coq.read_quantities(proofs, "first")
    assert main([str(toy)]) == 1
    assert capsys.readouterr().out.count("apt install coq") == 1


slow = pytest.mark.slow
WRONG = {
    "false": ([BY_LEMMA.replace("exact lemma", "reflexivity"), INSTANCE], "First.v, line 2"),
    "weaker": (["Theorem first_holds : True. Proof. easy. Qed.", INSTANCE], "as specified"),
    "restated": (["Definition first := True.", BY_LEMMA.replace("lemma", "I")], "as specified"),
    "no-theorem": ([INSTANCE], "no file has a Theorem first_holds"),
    "no-instance": ([HOLDS], "as specified"),
    "empty-instance": ([HOLDS, "Definition first_instance := I."], "as specified"),
    "cycle": (["From AttentionClaims Require First.", HOLDS, INSTANCE], "requires itself"),
}
UNPROVED = {
    "admitted": (["Lemma lemma : first. Admitted.", BY_LEMMA, INSTANCE], "First.lemma"),
    "axiom": (["Axiom lemma : first.", BY_LEMMA, INSTANCE], "First.lemma"),
    "parameter": (["Parameter lemma : first.", BY_LEMMA, INSTANCE], "First.lemma"),
    "admitted-instance": (
        [HOLDS, "Example first_instance : satisfiable first. Admitted."],
        "First.first_instance",
    ),
    "unguarded": (
        [
            "Unset Guard Checking. Fixpoint loop (n : nat) {struct n} : first := loop n.",
            BY_LEMMA.replace("lemma", "(loop 0)"),
            INSTANCE,
        ],
        "assumed to be guarded",
    ),
    "no-universes": (["Unset Universe Checking.", HOLDS, INSTANCE], "unsafe hierarchy"),
    "another-standard-axiom": (
        [
            "From Coq Require Import PropExtensionality.",
            "Definition lemma : first := let _ := propositional_extensionality in ltac:(",
            "  now inversion 1).",
            BY_LEMMA,
            INSTANCE,
        ],
        "propositional_extensionality",
    ),
}


@needs_coq
@pytest.mark.parametrize(
    ("lines", "cause", "status"),
    [
        pytest.param(*case, status, id=name, marks=() if name in ("false", "admitted") else slow)
        for cases, status in [(WRONG, Status.REJECTED), (UNPROVED, Status.ASSUMED)]
        for name, case in cases.items()
    ],
)
def test_a_bad_proof_fails_alone(toy, cache, lines, cause, status):
    write(toy, "First", IMPORT, *lines)
    proofs = coq.build(toy, cache)
    assert statuses(proofs) == [status, Status.ACCEPTED]
    assert status.was_checked
    assert cause in proofs.theorem("first").reason


@needs_coq
@slow
def test_an_axiom_cannot_borrow_an_allowed_name(toy, cache):
    write(toy, "Classical_Prop", IMPORT, "Axiom classic : first.")
    lemma = "From AttentionClaims Require Import Classical_Prop. Definition lemma := classic."
    write(toy, "First", IMPORT, lemma, BY_LEMMA, INSTANCE)
    assert coq.build(toy, cache).theorem("first").reason.endswith(": Classical_Prop.classic")


@needs_coq
@slow
def test_a_vacuous_statement_has_no_instance(toy, cache):
    write(toy, "Specification", FIRST.replace("<=", "<"), SECOND)
    write(toy, "First", IMPORT, HOLDS, "Definition first_instance := ex_intro (le 0) 0 (le_n 0).")
    assert "as specified" in coq.build(toy, cache).theorem("first").reason


@needs_coq
def test_a_change_reaches_every_file_that_requires_it(toy, cache):
    write(toy, "Specification", FIRST, SECOND, "Nonsense.")
    proofs = coq.build(toy, cache)
    assert statuses(proofs) == [Status.REJECTED] * 2
    assert "Specification.v" in proofs.theorem("second").reason


@needs_coq
def test_the_command_lists_each_theorem(toy, warm_cache, tmp_path, monkeypatch, capsys, started):
    shutil.copytree(warm_cache, tmp_path / "named" / "coq")
    monkeypatch.setenv("ATTENTION_CLAIMS_CACHE", str(tmp_path / "named"))
    assert main([str(toy)]) == 0
    assert capsys.readouterr().out.split()[:4] == ["accepted", "first", "accepted", "second"]
    assert started == ["--version"]
    (toy / "Second.v").unlink()
    assert main([str(toy)]) == 1
    assert "accepted 1 of 2" in capsys.readouterr().out


@needs_coq
def test_only_what_is_not_cached_is_announced(toy, cache):
    write(toy, "Second", IMPORT, SECOND_PROOF, "(* new *)")
    for announced in (["Coq is compiling Second.v"], []):
        steps = []
        assert coq.build(toy, cache, progress=steps.append).theorem("second").accepted
        assert [step for step in steps if "compiling" in step] == announced
    assert steps == []


@needs_coq
def test_coqchk_accepts_sound_files_and_refuses_a_damaged_one(toy, cache, monkeypatch, capsys):
    monkeypatch.setenv("ATTENTION_CLAIMS_CACHE", str(cache.parent))
    cache.rename(cache.with_name("coq"))
    recheck, module = Coqc.recheck, "AttentionClaims.First"
    with monkeypatch.context() as damage:
        damage.setattr(Coqc, "recheck", lambda self, files: recheck(self, files | {module: b"?"}))
        assert main([str(toy), "--coqchk"]) == 1
        assert "coqchk ended with status" in capsys.readouterr().out
    assert main([str(toy), "--coqchk"]) == 0
    assert "coqchk accepted" in capsys.readouterr().out


@needs_coq
def test_rocq_is_used_where_there_is_no_coqc(toy, tmp_path, monkeypatch):
    """This rocq passes its subcommand `compile` on to the installed Coq, and knows no other."""
    (rocq := tmp_path / "rocq").write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo The Rocq Prover, version 9.2 && exit\n'
        f'[ "$1" = compile ] && shift && PATH="{os.environ["PATH"]}" exec "{COQC}" "$@"\n'
    )
    rocq.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert statuses(coq.build(toy, tmp_path / "cache")) == [Status.ACCEPTED] * 2


@pytest.fixture
def own(tmp_path):
    """A folder whose files have the names of the library's, as has its one statement."""
    (folder := tmp_path / "own").mkdir()
    write(folder, "Specification", "Definition first : Prop := forall n, n = 1 -> n <> 0.")
    write(
        folder,
        "First",
        "From AttentionClaims Require Import Satisfiable First. Require Import Specification.",
        "Theorem first_holds : first. Proof. now intros n ->. Qed.",
        "Example first_instance : satisfiable first. Proof. now exists 1. Qed.",
    )
    return folder


@needs_coq
@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("", "", Status.ACCEPTED),
        ("now intros n ->. Qed.", "Admitted.", Status.ASSUMED),
        ("first. Proof. now intros n ->", "True. Proof. easy", Status.REJECTED),
        ("first_instance", "other", Status.REJECTED),
        ("Require Import Specification", "From Coq Require Misspelt", Status.REJECTED),
    ],
)
def test_own_files_meet_the_same_conditions(toy, own, cache, old, new, status):
    write(own, "First", (own / "First.v").read_text().replace(old, new))
    assert statuses(coq.build(toy, cache, own=own)) == [status]


def test_the_library_does_not_prove_an_own_statement_of_the_same_name(toy, own):
    (own / "First.v").unlink()
    assert Sources(toy, own).module_proving("first") is None


@pytest.mark.parametrize(
    ("file", "cause"),
    [("Again", "first is stated twice, in Again.v and Spec"), ("my-proof", "letters, digits")],
)
def test_own_files_that_cannot_be_used_are_named(toy, own, file, cause):
    write(own, file, FIRST)
    with pytest.raises(ValueError, match=cause):
        coq.build(toy, own=own)


def test_an_old_coq_is_named(toy, tmp_path, fake_coqc):
    fake_coqc("exit 0", version="8.9.1")
    theorem = coq.build(toy, tmp_path).theorem("first")
    assert (theorem.status, theorem.status.was_checked) == (Status.COQ_TOO_OLD, False)
    assert "8.9.1 is too old" in theorem.reason


@pytest.mark.parametrize(
    ("script", "version", "cause"),
    [
        ("exit 0", "unknown", "does not tell its version"),
        ("exit 0", "8.16.1", "did not finish"),
        ("exit 129", "8.20.0", "status 129"),
        ("kill -9 $$", "8.16.1", "signal 9"),
        ("exec sleep 60", "8.16.1", "took over 1 s"),
        ("echo 'Error: Out of memory.' >&2; exit 1", "8.16.1", "did not finish"),
        ("echo 'Error: Cannot find a path.' >&2; exit 1", "8.16.1", "libcoq-stdlib"),
        ('for file; do :; done; touch "${file}o"', "8.16.1", "printed no assumptions"),
    ],
)
def test_a_failing_coq_is_never_a_false_theorem(toy, tmp_path, fake_coqc, script, version, cause):
    fake_coqc(script, version)
    proofs = coq.build(toy, tmp_path / "cache", timeout=1 if "sleep" in script else 60)
    assert statuses(proofs) == [Status.COQ_FAILED] * 2
    assert not Status.COQ_FAILED.was_checked
    assert cause in proofs.theorem("first").reason


@needs_coq
@slow
def test_a_broken_library_is_coqs_failure_and_is_not_remembered(toy, cache, monkeypatch):
    write(toy, "First", IMPORT, HOLDS, INSTANCE, "(* new *)")
    with monkeypatch.context() as broken:
        broken.setenv("COQLIB", str(toy))
        broken.setenv("ROCQLIB", str(toy))
        assert coq.build(toy, cache).theorem("first").status is Status.COQ_FAILED
    assert coq.build(toy, cache).theorem("first").accepted


@needs_coq
def test_another_coq_does_not_inherit_the_cache(toy, cache, fake_coqc):
    fake_coqc("exit 129", version="8.17.0")
    assert statuses(coq.build(toy, cache)) == [Status.COQ_FAILED] * 2


def test_the_runner_is_light_to_import():
    code = (
        f"import sys, {coq.__name__}; print(*{{'filelock', 'mpmath', 'numpy'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
