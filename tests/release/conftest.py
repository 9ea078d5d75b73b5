import gzip
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """Put a released file, named from this folder, in the user's folder."""

    def put(name, target):
        data = (Path(__file__).parent / name).read_bytes()
        (path := tmp_path / target).parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.decompress(data) if name.endswith(".gz") else data)
        return path

    return put
