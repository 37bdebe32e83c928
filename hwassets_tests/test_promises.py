"""What a release offered stands, and the labs that it stored open whole."""

import importlib
import json
import os
import re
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
OLD_DUCKDB = Path(sys.prefix) / "duckdb-1.5"
BOOKKEEPING = {"sources", "materializations", "lineage"}
"""Reading a source again is recorded in these."""
CORRECTED = {"gemm_runs": ("op_type", "config", "time_rel_error", "refined_tflops")}
"""Release 0.1.0 filed an aiter table that names no operation with all others, and took its times for rounded ones.
It also ranked by a printed TFLOPS figure that contradicts the time.
"""


def listed(path):
    """The names under each heading of a list in labs/."""
    return {heading: names.split() for heading, names in re.findall(r"^(\w.*):\n((?:  .*\n)*)", path.read_text(), re.M)}


def offered(bench, heading):
    kind, _, name = heading.partition(" ")
    if kind == "command":
        command = hwassets
        for word in name.split():
            command = command.commands[word]
        return [flag for option in command.params for flag in option.opts]
    if kind == "module":
        return dir(importlib.import_module(name))
    if kind == "table":
        return [f"{column}={kind.replace(' ', '')}" for column, kind, *_ in bench.rows(f"DESCRIBE {name}")]
    if kind == "queries":
        return list(named_queries(bench.lab.paths))
    graph = build_definitions(bench.root).resolve_asset_graph()
    if kind == "checks":
        return [key.name for key in graph.asset_check_keys]
    return [key.to_user_string() for key in graph.get_all_asset_keys()]


def unpacked(archive, folder, capsys):
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return Bench(folder, capsys)


@pytest.mark.parametrize("path", sorted(LABS.glob("interface-*.txt")), ids=lambda path: path.stem)
def test_every_released_name_stands(bench, path):
    publish(bench.lab)
    promised = listed(path)
    assert len(promised) > 90
    lost = {heading: set(names).difference(offered(bench, heading)) for heading, names in promised.items()}
    assert {heading: names for heading, names in lost.items() if names} == {}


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
def test_the_projects_list_is_the_released_interface_and_the_released_demo_opens(tmp_path, capsys):
    released = json.loads((RELEASED / "interface.json").read_text())
    assert listed(LABS / "interface-0.1.0.txt") == {
        **{f"command {name}": flags for name, flags in released["commands"].items()},
        **{f"module {name}": names for name, names in released["imports"].items()},
        **{kind: released[kind] for kind in ("assets", "checks", "queries")},
        **{
            f"table {name}": [f"{column}={kind.replace(' ', '')}" for column, kind in columns.items()]
            for name, columns in released["columns"].items()
        },
    }
    bench, rows = unpacked(RELEASED / "demo-lab.tar.xz", tmp_path, capsys), released["rows_in_demo_lab"]
    publish(bench.lab)
    assert {name: bench.value(f"SELECT count(*) FROM {name}") for name in rows} == rows
    bench.ingest()
    for name in rows.keys() - {"materializations", "lineage"}:
        assert bench.value(f"SELECT count(*) FROM {name}") == rows[name], name
