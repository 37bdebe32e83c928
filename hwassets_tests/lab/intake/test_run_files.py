"""hwassets-run.toml."""

from datetime import datetime

import pytest

from hwassets_tests.gemm.ck_files import log

SIZE = "benchmark,value,unit\nbinary,4096,B\n"


def test_each_folder_describes_its_files_even_where_their_bytes_are_the_same(bench, tmp_path):
    (tmp_path / "ci").mkdir()
    (tmp_path / "ci/hwassets-run.toml").write_text('device = "rig"\nbranch = "main"\nlabels = { rocm = "7.1" }')
    for day in (1, 2, 3):
        (folder := tmp_path / f"ci/{day}/deep").mkdir(parents=True)
        (folder / "size.csv").write_text(SIZE)
        (folder.parent / "hwassets-run.toml").write_text(
            f'run = "n{day}"\ntime = 2026-03-0{day}T02:00:00+02:00\ncommit = "c{day}"'
        )
    outcomes = bench.ingest(tmp_path / "ci", labels={"rocm": "7.2"})
    expected = [
        (
            "rig",
            f"n{day}",
            datetime.fromisoformat(f"2026-03-0{day}"),
            {"branch": "main", "commit": f"c{day}", "rocm": "7.2"},
        )
        for day in (1, 2, 3)
    ]
    query = "SELECT device, run_id, measured_at, labels FROM measurements ORDER BY run_id"
    assert ([outcome.status for outcome in outcomes], bench.rows(query)) == (["ok"] * 3, expected)
    (tmp_path / "ci").rename(tmp_path / "moved")
    assert [outcome.status for outcome in bench.ingest(tmp_path / "moved")] == ["known"] * 3
    bench.cli("forget", "n2")
    bench.cli("gc")
    bench.cli("rebuild")
    assert bench.rows(query) == expected[::2]


def test_a_run_file_that_arrives_late_applies_but_the_next_runs_does_not(bench):
    bench.drop("ci/a/x.log", log(64))
    bench.ingest()
    described = bench.drop("ci/a/hwassets-run.toml", '\ufeffdevice = "mi300x"\r\ncommit = "a1"\r\n')
    bench.ingest()
    query = "SELECT DISTINCT device, labels FROM gemm_runs"
    assert bench.rows(query) == [("mi300x", {"commit": "a1"})]
    described.write_text('device = "mi300x"\ncommit = "b2"\nbranch = "next"')
    [outcome] = bench.ingest()
    assert "relabel" in outcome.warnings[0]
    assert bench.rows(query) == [("mi300x", {"commit": "a1"})]
    assert bench.ingest() == bench.ingest(described) == []


def test_late_run_files_tell_equal_results_apart(bench):
    for name in "ab":
        bench.drop(f"ci/{name}/size.csv", SIZE)
    bench.ingest()
    for name in "ab":
        bench.drop(f"ci/{name}/hwassets-run.toml", f'commit = "{name}"')
    bench.ingest()
    assert bench.rows("SELECT labels['commit'] FROM measurements ORDER BY 1") == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('devcie = "a"', "did you mean device"),
        ("device = a", "line 1"),
        ("labels = { python = 3.10 }", "in quotes"),
        ('time = "yesterday"', "not a time"),
        ('origin = "measured"', "it can be imported"),
    ],
)
def test_files_under_a_broken_run_file_wait_until_it_is_mended(bench, text, cause):
    described, _ = bench.drop("a/hwassets-run.toml", text), bench.drop("a/b/size.csv", SIZE)
    [outcome] = bench.ingest()
    assert outcome.status == "refused"
    assert "inbox/a/hwassets-run.toml" in outcome.message
    assert cause in outcome.message
    described.write_text('device = "rig"')
    bench.ingest()
    assert bench.rows("SELECT status, device FROM sources WHERE status <> 'superseded' AND n_rows > 0") == [
        ("ok", "rig")
    ]
    bench.cli("check")
    assert not bench.sql("problems")
