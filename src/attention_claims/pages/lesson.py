"""A lesson is Markdown whose Python blocks run in order, each with its output shown beneath it."""

import io
import re
import traceback
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import Any

import mpmath

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.claim import Setting

FOLDER = Path(str(files("attention_claims") / "lessons"))

_BLOCK = re.compile(r"^```python(?P<picture> picture)?\n(?P<code>.*?)^```$", re.DOTALL | re.M)
_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
_SETTING = re.compile(
    rf"^(?P<name>\w+) = (?P<default>{_NUMBER})"
    rf"(?:  # (?P<meaning>.+), from (?P<low>{_NUMBER}) to (?P<high>{_NUMBER}))?$",
    re.MULTILINE,
)
_SEED = Setting(0, 0, 2**32, "the seed")


@dataclass
class Lesson:
    """`namespace` holds the example's variables once it has run, for the picture to use."""

    file: Path
    text: str
    namespace: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, entry: Entry) -> "Lesson":
        """The file named after the claim's id. An outside claim keeps its own beside it."""
        file = (entry.file.parent if entry.folder else FOLDER) / f"{entry.claim.id}.md"
        try:
            return cls(file, file.read_text(encoding="utf-8-sig") if file.is_file() else "")
        except UnicodeDecodeError as error:
            raise ValueError(f"{file} is not UTF-8: {error}") from None

    @property
    def title(self) -> str | None:
        found = re.match(r"# (.+)", self.text)
        return found[1] if found else None

    @property
    def settings(self) -> dict[str, Setting]:
        """Each line such as `d = 2  # the width of a token, from 1 to 5`, and `seed = 0`."""
        settings = {}
        for line in _SETTING.finditer(self.text):
            if line["meaning"]:
                default = (int if line["default"].lstrip("-").isdecimal() else float)(
                    line["default"]
                )
                limits = float(line["low"]), float(line["high"])
                settings[line["name"]] = Setting(default, *limits, line["meaning"])
            elif line["name"] == "seed":
                settings["seed"] = _SEED
        return settings

    def with_values(self, values: Mapping[str, str]) -> "Lesson":
        """The same lesson, with these values written into its code."""
        text, settings = self.text, self.settings
        for name, typed in values.items():
            if name not in settings:
                known = ", ".join(settings) or "none"
                raise ValueError(f"the example has no setting {name}; it has {known}")
            try:
                value = settings[name].parse(typed)
            except ValueError as error:
                raise ValueError(f"{name} {error}") from None
            line = rf"^{name} = {_NUMBER}(?=  #|$)"
            text = re.sub(line, f"{name} = {value}", text, count=1, flags=re.MULTILINE)
        return Lesson(self.file, text)

    @property
    def picture(self) -> re.Match[str] | None:
        """The block marked `python picture`. It draws on `axes`, and opens with its caption."""
        return next((block for block in _BLOCK.finditer(self.text) if block["picture"]), None)

    @property
    def script(self) -> str:
        """The example's blocks, as one program."""
        return "\n".join(b["code"] for b in _BLOCK.finditer(self.text) if not b["picture"])

    def worked(self, picture: str) -> str:
        """The text after its title, with each block's output, and `picture` above the caption."""

        def shown(block: re.Match[str]) -> str:
            if block["picture"]:
                comment = takewhile(lambda line: line.startswith("# "), block["code"].split("\n"))
                return f"{picture}\n\n" + "\n".join(line[2:] for line in comment)
            output = self.run(block)
            return f"{block[0]}\n\n```text\n{output}\n```" if output else block[0]

        return re.sub(r"\A# .+", "", _BLOCK.sub(shown, self.text))

    def run(self, block: re.Match[str]) -> str:
        """What the block prints. An error names its line of the file."""
        source = "\n" * self.text.count("\n", 0, block.start("code")) + block["code"]
        printed = io.StringIO()
        try:
            # An example may set mpmath's precision for its later blocks, but for nobody else.
            with redirect_stdout(printed), mpmath.workprec(self.namespace.get("_precision", 53)):
                exec(compile(source, self.file, "exec"), self.namespace)
                self.namespace["_precision"] = mpmath.mp.prec
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f", line {f.lineno}" for f in frames if f.filename == str(self.file)), "")
            raise ValueError(f"{self.file}{line}: {type(error).__name__}: {error}") from None
        return printed.getvalue().strip("\n")
