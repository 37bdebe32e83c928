"""A quick part of hwassets_tests/faults.py."""

import json
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from hwassets_tests import faults
from hwassets_tests.conftest import Bench
from hwassets_tests.old_labs import LABS, tables_of


def test_kills_and_damage_lose_and_double_nothing(bench):
    faults.kills(bench, 6, counts := Counter())
    faults.damage(bench, counts)
    assert counts["reads"] > 0


def test_a_full_disk_is_a_clear_error_and_the_next_ingest_completes(tmp_path):
    stopped = faults.full_disk(tmp_path, [0, 3000])
    if stopped is None:
        pytest.skip("this user cannot mount a small disk")
    assert stopped == 2


@pytest.mark.parametrize("archive", sorted(LABS.glob("*.tar.xz")), ids=lambda path: Path(path).name)
def test_a_lab_of_an_earlier_release_opens_whole(tmp_path, archive):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    bench = Bench(tmp_path)
    bench.ingest()
    expected = json.loads((tmp_path / "expected.json").read_text())
    assert tables_of(bench, {name: table["columns"] for name, table in expected.items()}) == expected
    assert sum(bool(table["rows"]) for table in expected.values()) > 20
