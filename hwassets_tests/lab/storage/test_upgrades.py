"""A store goes up a format at a time. There has been only one so far, so the later ones here are made up."""

import pytest

from hwassets.base.errors import HwassetsError
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage import entries, upgrades


@pytest.fixture
def steps(bench, monkeypatch):
    """Lists the format that each step found. The step from 2 to 3 fails the first time."""
    found = []

    def step(store):
        found.append(int((store.root / "format").read_text()))
        if found == [1, 2]:
            raise KeyboardInterrupt

    monkeypatch.setattr(entries, "FORMAT_VERSION", 3)
    monkeypatch.setattr(upgrades, "STEPS", {1: step, 2: step})
    return found


def test_an_upgrade_that_is_cut_short_goes_on_from_the_last_whole_step(bench, steps):
    with pytest.raises(KeyboardInterrupt):
        Lab(bench.root)
    for _ in range(2):
        Lab(bench.root)
    assert (steps, (bench.root / "store/format").read_text()) == ([1, 2, 2], "3\n")


@pytest.mark.parametrize(("stated", "advice"), [("4", "upgrade hwassets"), ("0", "backup"), ("", "backup")])
def test_a_format_with_no_way_up_is_refused_untouched(bench, steps, stated, advice):
    (bench.root / "store/format").write_text(stated)
    with pytest.raises(HwassetsError, match=advice):
        Lab(bench.root)
    assert (steps, (bench.root / "store/format").read_text()) == ([], stated)


@pytest.mark.parametrize(
    ("note", "caveat"),
    [("caveat: made-up inputs; [1, 8] failed: no", "made-up inputs"), ("no energy", None), (None, None)],
)
def test_a_stored_build_keeps_the_caveat_that_its_note_held(note, caveat):
    built = entries.Materialized("id", "asset", Partition("cpu", "net"), "", "", entries.now(), "host", 1, note=note)
    assert upgrades.caveat_in_note(built) == caveat


def test_a_table_whose_declaration_the_store_lacks_keeps_its_rows(thermal):
    thermal.configure("")
    for declaration in (thermal.root / "store/declarations").iterdir():
        declaration.unlink()
    thermal.cli("rebuild")
    assert thermal.rows("SELECT device, celsius FROM temperatures ORDER BY ALL") == [("gpu", 41.5), ("gpu", 63)]
