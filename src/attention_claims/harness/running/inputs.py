"""The files that an implementation consists of, so that no output is written over them."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from attention_claims.harness.running.program import split_command


def implementation_files(spec: str | None, command: str | None = None) -> list[Path]:
    """The file or the package's folder that `spec` names, and each file that `command` names."""
    found = []
    if spec:
        source = re.sub(r":[\w.]+$", "", spec)
        is_module = not source.endswith(".py") and all(map(str.isidentifier, source.split(".")))
        found += [Path(source).expanduser(), *[Path(source.partition(".")[0])] * is_module]
    if command:
        words = [command, *re.split(r"""[\s='"]+""", command)]  # as in sh -c "node --x=y.js"
        with suppress(ValueError):  # starting the command reports that
            words += split_command(command)
        words += filter(None, map(shutil.which, list(words)))
        for word in words:
            with suppress(OSError):  # a word may be too long for a file's name
                found += [Path(word)] * Path(word).is_file()
    return found
