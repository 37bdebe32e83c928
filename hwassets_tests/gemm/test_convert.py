import os
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hwassets.cli.main import run
from hwassets_tests.gemm.ck_files import log, record, rocminfo

CANONICAL = """op_type dtype layout arch kernel_name m n k split_k measured_tflops latency_ms bandwidth_gb_s is_valid
tile_m tile_n tile_k warp_m warp_n warp_k warp_tile_m warp_tile_n warp_tile_k pipeline scheduler epilogue
pad_m pad_n pad_k persistent run_id"""


@pytest.fixture
def convert(tmp_path, capsys):
    def call(text, *flags, status=0):
        (tmp_path / "in.log").write_text(text)
        assert (
            run(["cktile", "convert", str(tmp_path / "in.log"), "-o", str(tmp_path / "out.parquet"), *flags]) == status
        )
        return capsys.readouterr()

    return call


@pytest.fixture
def fake_rocminfo(tmp_path, monkeypatch):
    (tmp_path / "rocminfo").write_text(f"#!/bin/sh\ncat <<'END'\n{rocminfo()}END\n")
    (tmp_path / "rocminfo").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


def test_columns_types_and_summary(tmp_path, convert):
    printed = convert(
        log(64, 128) + record(shape=(8, 8, 8), printed=("0.00", "inf", "inf"), name="novel"), "--arch", "gfx90a"
    )
    for line in ("Parsed 3 rows", "Unique shapes: 2", "Unique kernels: 3", "Valid rows: 2 / 3", "214.75 - 214.75"):
        assert line in printed.out
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.column_names[:30] == CANONICAL.split()
    assert [table[name].type for name in ("dtype", "tile_m", "pad_m")] == [pa.string(), pa.int64(), pa.bool_()]
    assert pd.read_parquet(tmp_path / "out.parquet")["arch"].tolist() == ["gfx90a"] * 3


def test_no_arch_is_assumed_and_equal_names_do_not_share_a_run_id(tmp_path, convert):
    runs = []
    for tile in (64, 128):
        assert "no architecture" in convert(log(tile), "--op_type", "mine").err
        runs += pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert [(row["arch"], row["op_type"]) for row in runs] == [(None, "mine")] * 2
    assert runs[0]["run_id"] != runs[1]["run_id"]


def test_a_refusal_leaves_the_old_output(tmp_path, convert):
    convert(log(64))
    assert "in.log is refused" in convert("nothing here", status=1).err
    assert pq.read_table(tmp_path / "out.parquet").num_rows == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.log", "out.parquet"]


@pytest.mark.usefixtures("fake_rocminfo")
def test_hardware_is_captured_only_for_the_stated_arch(tmp_path, convert):
    convert(log(64), "--capture_hw", "--arch", "gfx942")
    assert pq.read_table(tmp_path / "out.parquet")["hw_num_cus"].to_pylist() == [304]
    assert "not one gfx950" in convert(log(64), "--capture_hw", "--arch", "gfx950", status=1).err


@pytest.mark.usefixtures("fake_rocminfo")
def test_a_lab_runs_rocminfo_live(bench):
    bench.cli("ingest", "--capture-hw", "--device", "here")
    bench.configure("[devices.other]\nrocminfo = true")
    bench.cli("materialize")
    assert bench.rows("SELECT device, hw_num_cus FROM devices") == [("here", 304), ("other", 304)]
    bench.configure('[devices.other]\nrocminfo = true\n[tools]\nrocminfo = ["/no/such; echo"]')
    assert "/no/such; echo cannot be run" in bench.cli("materialize", status=1).err


def test_its_output_reads_back_the_same_and_stays_synthetic(tmp_path, convert, bench):
    convert("# origin: synthetic\n" + log(64, ms=0.003) + record(96) + "Verification failed, skip kernel: k\n")
    bench.ingest(tmp_path / "in.log", device="log")
    bench.ingest(tmp_path / "out.parquet", device="parquet")
    query = "SELECT * EXCLUDE (device, run_id, measured_at, source_id, source_line) FROM gemm_runs WHERE device = '{}'"
    assert bench.rows(query.format("log")) == bench.rows(query.format("parquet"))
    assert bench.rows("SELECT origin, count(*) FROM gemm_runs GROUP BY 1") == [("synthetic", 6)]


def test_it_loads_neither_dagster_nor_duckdb(tmp_path):
    (tmp_path / "in.log").write_text(log(64))
    command = [sys.executable, "-X", "importtime", "-m", "hwassets", "cktile", "convert", "in.log", "-o", "o.parquet"]
    loaded = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("pyarrow", "dagster", "duckdb", "matplotlib") if name in loaded] == ["pyarrow"]
