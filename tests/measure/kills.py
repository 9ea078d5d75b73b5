"""The mutants that earlier runs killed."""

import hashlib
import json

SOURCES = {".py", ".v", ".ini"}


class Kills:
    """An edit to any source under `judges` forgets them: a weaker claim may let one live."""

    def __init__(self, path, checkout, judges):
        self._path, self._state = path, _digest(checkout, judges)
        saved = json.loads(path.read_text()) if path.exists() else {}
        self._kills = set(saved.get(self._state, ()) if isinstance(saved, dict) else ())

    def __contains__(self, mutant):
        return mutant in self._kills

    def add(self, mutant):
        self._kills.add(mutant)
        draft = self._path.with_suffix(".tmp")
        draft.write_text(json.dumps({self._state: sorted(self._kills)}))
        draft.replace(self._path)


def _digest(checkout, judges):
    paths = [path for top in judges for path in (checkout / top, *(checkout / top).rglob("*"))]
    sources = {
        path.relative_to(checkout).as_posix(): path.read_bytes()
        for path in sorted(paths)
        if path.suffix in SOURCES
    }
    return hashlib.sha256(repr(sources).encode()).hexdigest()
