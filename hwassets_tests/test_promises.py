"""What a release offered stands, and the labs that it stored open whole."""

import importlib
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from hwassets.cli.main import hwassets
from hwassets.definitions import build_definitions
from hwassets.lab.querying.named_queries import named_queries
from hwassets.lab.warehouse.publish import publish
from hwassets_tests.old_labs import LABS, tables_of
from hwassets_tests.support.bench import Bench
from hwassets_tests.support.samples import SAMPLES

RELEASED = SAMPLES.parent / "released"
PROMISED = json.loads((LABS / "interface.json").read_text())
"""The names that the user docs of the release show."""
FIRST_DEMO_ROWS = {
    "checkpoint_tensors": 684,
    "checkpoints": 12,
    "device_profiles": 2,
    "devices": 12,
    "gemm_runs": 10800,
    "lineage": 96,
    "materializations": 149,
    "matrices": 1,
    "matrix_blocks": 10000,
    "mlpf_events": 12,
    "onnx_benchmarks": 1,
    "onnx_models": 11,
    "onnx_operators": 306,
    "onnx_validation": 79,
    "pim_artifacts": 2,
    "pim_cores": 32,
    "pim_estimates": 2,
    "pim_opcodes": 366,
    "pim_periodic_reports": 2,
    "pim_simulations": 8,
    "power_samples": 3609,
    "quantisation_layers": 114,
    "quantisation_previews": 6,
    "source_paths": 14,
    "sources": 14,
    "spmv_records": 8,
    "toolchain_configs": 72,
    "toolchain_fit": 30,
    "toolchain_fit_nodes": 12590,
    "training_history": 224,
}
"""The rows in the demo lab of the first release."""
OLD_DUCKDB = Path(sys.prefix) / "duckdb-1.5"
BOOKKEEPING = {"sources", "materializations", "lineage"}
"""Reading a source again is recorded in these."""
CORRECTED = {"gemm_runs": ("op_type", "config", "time_rel_error", "refined_tflops")}
"""Release 0.1.0 filed an aiter table that names no operation with all others, and took its times for rounded ones.
It also ranked by a printed TFLOPS figure that contradicts the time.
"""


def unpacked(archive, folder, capsys):
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return Bench(folder, capsys)


def flags_of(name):
    command = hwassets
    for word in name.split():
        command = command.commands[word]
    return [flag for option in command.params for flag in option.opts]


def lost(promised, offered):
    return sorted(set(promised).difference(offered))


@pytest.mark.parametrize(
    ("kind", "offered"), [("commands", flags_of), ("imports", lambda name: dir(importlib.import_module(name)))]
)
def test_every_released_flag_and_import_stands(kind, offered):
    assert len(PROMISED[kind]) > 15
    assert {name: gone for name, own in PROMISED[kind].items() if (gone := lost(own, offered(name)))} == {}


def test_every_released_asset_check_job_query_and_column_stands(bench):
    publish(bench.lab)
    definitions = build_definitions(bench.root)
    graph = definitions.resolve_asset_graph()
    offered = {
        "assets": [key.to_user_string() for key in graph.get_all_asset_keys()],
        "checks": [key.name for key in graph.asset_check_keys],
        "jobs": [job.name for job in definitions.jobs],
        "queries": named_queries(bench.lab.paths),
    }
    assert {kind: gone for kind, names in offered.items() if (gone := lost(PROMISED[kind], names))} == {}
    columns = [(table, *column) for table, own in PROMISED["columns"].items() for column in own.items()]
    assert len(columns) > 1000
    assert lost(columns, bench.rows("SELECT table_name, column_name, data_type FROM duckdb_columns()")) == []


@pytest.mark.parametrize("archive", sorted(LABS.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_lab_of_an_earlier_release_opens_whole_and_is_read_again(tmp_path, capsys, archive):
    bench = unpacked(archive, tmp_path, capsys)
    expected = json.loads((tmp_path / "expected.json").read_text())
    assert sum(bool(table["rows"]) for table in expected.values()) > 20
    columns = {name: table["columns"] for name, table in expected.items()}
    publish(bench.lab)
    assert tables_of(bench, columns) == expected
    assert bench.value("SELECT bool_or(has_newer_reader) FROM sources")

    kept = {
        name: [c for c in columns[name] if c not in CORRECTED.get(name, ())] for name in columns.keys() - BOOKKEEPING
    }
    before = tables_of(bench, kept)
    bench.ingest()
    assert not bench.value("SELECT bool_or(has_newer_reader) FROM sources")
    assert tables_of(bench, kept) == before
    for name in named_queries(bench.lab.paths):
        bench.cli("sql", name)


def test_the_first_query_after_an_upgrade_gets_this_releases_marts(bench):
    publish(bench.lab)
    before = (bench.root / "warehouse.duckdb").resolve()
    stamp = json.loads(before.with_name("stamp.json").read_text())
    del stamp["release"]
    before.with_name("stamp.json").write_text(json.dumps(stamp))
    snapshots = [bench.sql("best_kernels") or (bench.root / "warehouse.duckdb").resolve() for _ in range(2)]
    assert before != snapshots[0] == snapshots[1]


@pytest.mark.skipif(not OLD_DUCKDB.is_dir(), reason="DuckDB 1.5 is not installed; `make test` installs it")
def test_duckdb_1_5_reads_every_table_and_mart(tmp_path, capsys):
    bench = unpacked(LABS / "format-1.tar.xz", tmp_path, capsys)
    publish(bench.lab)
    code = (
        "import duckdb, json, sys; db = duckdb.connect(sys.argv[1], read_only=True)\n"
        "counts = {n: len(db.execute(f'FROM {n}').fetchall()) for (n,) in db.execute('SHOW TABLES').fetchall()}\n"
        "print(json.dumps([duckdb.__version__, counts]))"
    )
    command = [sys.executable, "-c", code, tmp_path / "warehouse.duckdb"]
    version, counts = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(OLD_DUCKDB)}))
    assert version.startswith("1.5.")
    assert counts == {name: bench.value(f"SELECT count(*) FROM {name}") for (name,) in bench.rows("SHOW TABLES")}


@pytest.mark.samples
def test_the_projects_list_is_the_released_one():
    released = json.loads((RELEASED / "59b7452/interface.json").read_text())
    assert PROMISED | {"rows_in_demo_lab": released["rows_in_demo_lab"]} == released


@pytest.mark.samples
@pytest.mark.parametrize("release", ["", "59b7452"], ids=["1c88f30", "59b7452"])
def test_a_released_demo_lab_opens_with_its_rows(tmp_path, capsys, release):
    folder = RELEASED / release
    rows = json.loads((folder / "interface.json").read_text())["rows_in_demo_lab"] if release else FIRST_DEMO_ROWS
    bench = unpacked(folder / "demo-lab.tar.xz", tmp_path, capsys)
    publish(bench.lab)
    assert {name: bench.value(f"SELECT count(*) FROM {name}") for name in rows} == rows
    bench.ingest()
    for name in rows.keys() - {"materializations", "lineage"}:
        assert bench.value(f"SELECT count(*) FROM {name}") == rows[name], name
