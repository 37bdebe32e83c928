"""No content of one source stops a publish."""

import os

import pytest

import hwassets
from hwassets.base import values
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.lab.warehouse import master
from hwassets.regressions.state import series_moves
from hwassets.regressions.state.hook import Judging
from hwassets.results.readers import plain_table
from hwassets_tests.regressions.histories import steady, table

SUBJECTS = "SELECT DISTINCT subject FROM measurements ORDER BY 1"


def drop(bench, *names):
    return [bench.drop(f"rig/{name}.csv", f"benchmark,value,unit\n{name},1,ms\n") for name in names]


@pytest.fixture
def poisoned(monkeypatch):
    """Stands for a fault in the marts that only some rows bring out: those whose name starts with `bad`."""
    after_rows, tries = Judging.after_rows, []

    def failing(self, patch, marts):
        tries.append(patch.added)
        patch.database.execute("SELECT max(subject::INT) FROM benchmark_results WHERE subject LIKE 'bad%'").fetchall()
        return after_rows(self, patch, marts)

    monkeypatch.setattr(Judging, "after_rows", failing)
    return tries


def test_the_sources_that_make_a_publish_fail_are_named_and_the_rest_goes_on(bench, poisoned):
    bench.ingest(*drop(bench, "a"))
    said = bench.cli("ingest", *drop(bench, "b", "bad1", "bad2", "c"), status=1)
    assert [f"{name}.csv is refused" in said.err for name in ("b", "bad1", "bad2", "c")] == [False, True, True, False]
    assert bench.rows(
        "SELECT path FROM sources WHERE status = 'refused' AND message LIKE '%set aside%' ORDER BY 1"
    ) == [
        ("inbox/rig/bad1.csv",),
        ("inbox/rig/bad2.csv",),
    ]
    for name in "de":  # each of the two databases that take turns finds them once
        bench.ingest(*drop(bench, name))
    poisoned.clear()
    bench.ingest(*drop(bench, "f"))
    assert len(poisoned) == 1
    rebuild(bench.lab)
    assert bench.rows(SUBJECTS) == [(name,) for name in "abcdef"]
    for command, status in ((["check"], 1), (["status"], 0), (["sql", SUBJECTS], 0)):
        printed = bench.cli(*command, status=status)
        assert "inbox/rig/bad1.csv" in printed.out + printed.err
    for name in ("bad1.csv", "bad2.csv"):
        bench.cli("forget", name)
    assert (bench.cli("check").err, bench.cli("sql", SUBJECTS).err) == ("", "")


def test_a_source_comes_back_once_the_fault_is_mended(bench, poisoned, monkeypatch):
    bench.ingest(*drop(bench, "bad"))
    assert bench.rows(SUBJECTS) == []
    monkeypatch.undo()
    bench.configure("warehouse.memory_mib = 2000")  # as an upgrade does, this changes what it was tried with
    bench.ingest()
    assert bench.rows(SUBJECTS) == [("bad",)]


def test_a_fault_in_the_search_for_changes_is_traced_to_its_source_too(bench, monkeypatch):
    periods_with_moves = series_moves.periods_with_moves

    def failing(batches, *others):
        batches = list(batches)
        assert all(rows["value"].max() < 10 for rows in batches), "too large"
        return periods_with_moves(iter(batches), *others)

    monkeypatch.setattr(series_moves, "periods_with_moves", failing)
    stepped = steady(20, 2)
    stepped[10:] *= 1.5
    bench.drop("a.csv", table(steady(20, 2) * 1e9, device="a"))
    bench.drop("b.csv", table(stepped, device="b"))
    bench.ingest()
    assert bench.rows("SELECT name FROM publishing.set_aside") == [("inbox/a.csv",)]
    assert bench.rows("SELECT DISTINCT device, first_commit FROM changes") == [("b", "c10")]


def test_a_fault_that_no_rows_cause_sets_nothing_aside(bench, monkeypatch):
    monkeypatch.setattr(master, "try_plugin_parts", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bench.ingest(*drop(bench, "a"))


def test_a_lab_that_stored_a_time_before_1970_opens(bench, monkeypatch):
    bench.ingest(*drop(bench, "a"))
    rows = "benchmark,value,unit,measured_at\nold,1,s,0001-01-01\nold,,s,0001-01-01\nolder,2,s,1791-11-29\n"
    monkeypatch.setattr(plain_table, "to_time", values.parse_time)  # as earlier readers did
    bench.ingest(bench.drop("rig/old.csv", rows))
    assert bench.rows(
        "SELECT subject, value, year(\"at\") FROM publishing.series_points WHERE subject <> 'a' ORDER BY 1"
    ) == [
        ("old", None, 1),
        ("older", 2, 1791),
    ]
    plain_table._run.cache_clear()


def test_a_file_time_before_1970_gives_way_to_the_arrival(bench):
    os.utime(*drop(bench, "a"), (-5, -5))
    assert "before 1970" in bench.ingest()[0].warnings[0]
    assert bench.value(
        "SELECT bool_and(measured_at > ingested_at - INTERVAL 1 HOUR) FROM measurements JOIN sources USING (source_id)"
    )


def test_an_answer_from_a_warehouse_that_is_behind_its_store_says_so(bench):
    bench.ingest(*drop(bench, "a"))
    assert bench.cli("sql", SUBJECTS).err == ""
    ingest(bench.lab, Finder(bench.lab).find(drop(bench, "b")))  # killed before it published
    assert "behind the store" in bench.cli("sql", SUBJECTS).err
    assert "behind the store" in bench.cli("status").out
    with pytest.warns(UserWarning, match="behind the store"):
        hwassets.connect(bench.root).close()
    bench.cli("ingest")
    assert bench.cli("sql", SUBJECTS).err == ""
