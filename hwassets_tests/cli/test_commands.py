import csv
import io
import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from hwassets.cli.main import run
from hwassets_tests.gemm.ck_files import log, record

HOSTILE = "=1+1'); DROP TABLE gemm_runs; --"


def test_exit_statuses_and_streams(bench):
    good, cut = bench.drop("a/good.log", log(64)), bench.drop("a/cut.log", log(96) + record()[:80])
    printed = bench.cli("ingest", cut)
    assert ("partial" in printed.out, "cut.log: line 31: the record is cut short" in printed.err) == (True, True)
    printed = bench.cli("ingest", bench.drop("a/empty.log", ""), good, "missing.log", status=1)
    assert "empty.log is refused: it is empty" in printed.err
    assert "missing.log does not exist" in printed.err
    assert bench.value("SELECT count(*) FROM gemm_runs") == 2
    status = bench.cli("status").out
    for expected in ("inbox/a/empty.log: it is empty", "inbox/a/cut.log: line 31", "gemm_training_set [a /"):
        assert expected in status
    assert [row["line"] for row in bench.sql("problems")] == [31, None]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["ingest", "nowhere.log"], "nowhere.log does not exist"),
        (["ingest", ".", "--measured-at", "03/04/2026"], "not a time such as"),
        (["ingest", ".", "--label", "commit"], "KEY=VALUE"),
        (["ingest", ".", "--origin", "measured"], "it can be imported"),
        (["ingest", ".", "--device", " "], "--device is missing"),
        (["relabel", "x.log"], "say what to correct"),
        (["forget", "x.log"], "no source, run or built partition"),
        (["sql", "best_kernel"], "best_kernels"),
        (["sql", "SELECT nothing FROM sources"], "nothing"),
        (["sql", "DELETE FROM sources"], "read-only"),
        (["sql", "COPY sources TO 'x.csv'"], "use -o FILE"),
    ],
)
def test_a_mistake_gets_a_sentence(bench, arguments, advice):
    assert advice in bench.cli(*arguments, status=2).err


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[devices.a]\narhc = 'gfx942'", "devices.a: unknown key 'arhc'; did you mean 'arch'?"),
        ("[devices.a]\npeak_tflops = { fp16 = -1 }", "devices.a.peak_tflops.fp16"),
        ("[tools]\nrocminfo = 'rocminfo -v'", "tools.rocminfo: Input should be a valid list"),
        ("[devices", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(bench, text, advice):
    bench.configure(text)
    assert advice in bench.cli("init", status=2).err


def test_the_examples_in_the_settings_file_are_valid(tmp_path, bench):
    assert run(["init", str(tmp_path / "new")]) == 0
    lines = [line[2:] for line in (tmp_path / "new/hwassets.toml").read_text().splitlines()]
    bench.lab.paths.settings.write_text("\n".join(line for line in lines if line.startswith("[") or " = " in line))
    assert bench.lab.settings().devices["mi300x"].peak_tflops == {"fp16": 1307.4}


def test_commands_that_only_read_make_no_lab(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HWASSETS_LAB", str(tmp_path / "absent"))
    assert [run(arguments) for arguments in (["sql", "select 1"], ["status"], ["gc"])] == [2, 2, 2]
    assert "hwassets init" in capsys.readouterr().err
    assert not (tmp_path / "absent").exists()


def test_users_names_stay_data(bench, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9 \x1b[2J$(x).log")
    path.write_text(record(name="@SUM(A1)") + record(64))
    printed = bench.cli("ingest", path, "--device", f"../../{HOSTILE}", "--run", HOSTILE, "--label", "-k=v=w")
    assert "\x1b" not in printed.out
    bench.cli("materialize")
    query = "SELECT kernel_name, run_id, -m AS minus, labels FROM gemm_runs ORDER BY 1 LIMIT 1"
    assert bench.sql(query) == [{"kernel_name": "@SUM(A1)", "run_id": HOSTILE, "minus": -1024, "labels": {"-k": "v=w"}}]
    rows = list(csv.reader(io.StringIO(bench.cli("sql", query, "--format", "csv").out)))
    assert rows[1][:3] == ["'@SUM(A1)", f"'{HOSTILE}", "-1024"]
    [exported] = tmp_path.rglob("gemm_universal*.parquet")
    assert exported.parent.parent == bench.root / "exports/gemm_training_set"


def test_sql_formats(bench, tmp_path):
    bench.ingest(bench.drop("a/x.log", log(64)))
    query = "SELECT m, m, 'inf'::DOUBLE AS x, NULL AS y, TIMESTAMP '2026-01-02' AS t FROM gemm_runs"
    assert bench.sql(query) == [{"m": 1024, "m:1": 1024, "x": "inf", "y": None, "t": "2026-01-02T00:00:00"}]
    assert bench.sql("FROM gemm_runs LIMIT 0") == []
    assert bench.cli("sql", "SELECT device, m FROM gemm_runs").out == "device     m\n------  ----\na       1024\n"
    bench.cli("sql", "best_kernels", "-o", tmp_path / "out/x.parquet")
    assert pq.read_table(tmp_path / "out/x.parquet")["tflops"].to_pylist() == [214.75]
    (bench.root / "sql/queries/mine.sql").write_text("-- My own.\nSELECT 7 AS n")
    assert "My own." in bench.cli("sql").out
    bench.cli("sql", "mine", "-o", tmp_path / "x.csv")
    assert (tmp_path / "x.csv").read_text() == "n\n7\n"


def test_a_parquet_export_is_written_in_pieces_and_a_late_error_keeps_the_old_file(bench, tmp_path):
    bench.cli("init")
    query = "SELECT if(range = $bad::BIGINT, error('a late fault'), range) AS n FROM range(250000)"
    bench.cli("sql", query, "-o", path := tmp_path / "x.parquet")
    assert "a late fault" in bench.cli("sql", query, "-p", "bad=249999", "-o", path, status=1).err
    assert pq.read_table(path)["n"].to_pylist() == list(range(250_000))
    assert pq.read_metadata(path).num_row_groups == 3


def test_sql_loads_no_dagster(bench):
    bench.ingest()
    command = [sys.executable, "-X", "importtime", "-m", "hwassets", "sql", "select 1", "--lab", bench.root]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("duckdb", "dagster", "pyarrow", "numpy") if f" {name}\n" in loaded] == ["duckdb"]


def test_lineage_up_and_down_and_in_sql(bench):
    bench.drop("a/x.log", log(64))
    bench.drop("b/y.log", log(96))
    bench.cli("materialize")
    bench.cli("ingest", bench.drop("a/later.log", log(128)))
    up = bench.cli("lineage", "gemm_training_set", "--device", "a").out
    assert ("x.log" in up, "y.log" in up, "later.log" in up) == (True, False, False)
    assert "later.log" in bench.cli("lineage", "gemm_best/a/gemm_universal-fp16-rcr").out
    down = bench.cli("lineage", "x.log").out
    assert ("gemm_training_set [a" in down, "[b" in down, "gemm_best" in down) == (True, False, True)
    assert bench.rows("""
        SELECT t.device, s.path FROM materializations AS t
        JOIN lineage AS a USING (materialization_id)
        JOIN lineage AS b ON b.materialization_id = a.upstream_materialization_id
        JOIN sources AS s ON s.source_id = b.source_id
        WHERE t.asset = 'gemm_training_set' ORDER BY 1
    """) == [("a", "inbox/a/x.log"), ("b", "inbox/b/y.log")]


def test_a_path_with_history_is_ambiguous_and_a_run_is_forgotten_whole(bench):
    for tile in (64, 96):
        bench.ingest(bench.drop("a/results.log", log(tile)), run="sweep")
    assert "fits several" in bench.cli("forget", "results.log", status=2).err
    assert bench.cli("forget", "sweep").out.count("forgot") == 2
    assert "freed" in bench.cli("gc").out
    assert "from 0 sources" in bench.cli("rebuild").out


def test_a_mistyped_command_gets_a_suggestion(bench):
    assert "'ingest'" in bench.cli("ingset", status=2).err
    assert "'cktile'" in bench.cli("cktil", status=2).err
