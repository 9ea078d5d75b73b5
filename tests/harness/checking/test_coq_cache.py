"""The cache of Coq's results survives damage, interruption and company."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from attention_claims.harness.checking.coq.cache import cached


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:-1], lambda old: old + b"x"])
def test_a_damaged_entry_is_made_again(tmp_path, damage):
    assert cached(tmp_path, "key", lambda: b"old") == cached(tmp_path, "key", bytes) == b"old"
    for entry in tmp_path.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert cached(tmp_path, "key", lambda: b"new") == cached(tmp_path, "key", bytes) == b"new"


def test_an_unwritable_cache_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert cached(tmp_path / "file" / "cache", "key", lambda: b"made") == b"made"


def test_an_interrupted_build_leaves_neither_a_result_nor_a_lock(tmp_path):
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(tmp_path, "key", interrupted)
    assert cached(tmp_path, "key", lambda: b"made") == b"made"


def test_workers_that_start_together_build_once(tmp_path):
    builds = []

    def make():
        builds.append(time.sleep(0.1))
        return b"made"

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached(tmp_path, "key", make), range(4))) == {b"made"}
    assert len(builds) == 1
