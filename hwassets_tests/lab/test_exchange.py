"""hwassets export and import."""

import io
import json
import os
import tarfile
from datetime import datetime
from pathlib import Path

import pytest

from hwassets.lab.exchange.exporting import Filters, export
from hwassets.lab.exchange.importing import import_archive
from hwassets.lab.intake.corrections import forget, relabel
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import publish
from hwassets.regressions.acceptance import accept, take_back
from hwassets_tests.gemm.ck_files import log, rocminfo
from hwassets_tests.lab.moving import ALL, assert_moves_whole
from hwassets_tests.old_labs import LABS
from hwassets_tests.regressions.histories import load, steady
from hwassets_tests.support.bench import Bench, shared_lab


@shared_lab
def filled(bench):
    grown = bench.drop("gpu/a.log", log(64))
    os.utime(grown, (1e9, 1e9))
    bench.ingest(grown, run="n1", labels={"commit": "a1"})
    grown.write_text(log(64, 128))
    bench.ingest(grown, run="n2", labels={"commit": "b2"})
    bench.drop("gpu/rocminfo.txt", rocminfo())
    bench.drop("typo/t.csv", "benchmark,value,unit,commit,measured_at\nf,1,s,a1,2026-01-01\nf,2,s,b2,2026-02-01\n")
    bench.drop("gpu/notes.txt", "private")
    bench.ingest()
    bench.cli("relabel", "t.csv", "--device", "cpu", "--label", "who=ci")


def test_a_lab_moves_whole_with_its_growth_and_corrections(filled):
    other = assert_moves_whole(filled)
    assert other.rows("SELECT DISTINCT run_id, year(measured_at) = 2001 FROM gemm_runs ORDER BY 1") == [
        *(("n1", True), ("n2", False))
    ]
    filled.drop("gpu/a.log", log(64, 128, 256))
    filled.ingest()
    filled.cli("export", "-o", later := filled.root.with_name("later.tar"))
    other.cli("import", later)
    assert other.rows(ALL) == filled.rows(ALL)
    assert b"private" not in later.read_bytes()


def test_measured_results_move_with_their_lineage(tmp_path, capsys):
    with tarfile.open(LABS / "format-1.tar.xz") as packed:
        packed.extractall(tmp_path / "old", filter="data")
    bench = Bench(tmp_path / "old", capsys)
    bench.cli("ingest")
    other = assert_moves_whole(bench)
    built = bench.value("SELECT min(materialization_id) FROM measurements")
    behind = [lab.cli("sql", "behind", "-p", f"id={built}").out for lab in (bench, other)]
    assert behind[0] == behind[1]
    assert built in behind[0]


@pytest.mark.parametrize(
    ("flags", "paths", "is_wider"),
    [
        (["--device", "gpu"], ["a.log", "rocminfo.txt"], False),
        (["--run", "a1"], ["t.csv"], True),
        (["--label", "commit=b2", "--label", "who=ci"], ["t.csv"], True),
        (["--label", "commit=a1", "--label", "commit=b2", "--device", "cpu"], ["t.csv"], False),
        (["--since", "2025-12-31", "--until", "2026-02-02"], ["t.csv"], False),
    ],
)
def test_filters_choose_whole_sources_and_say_where_those_hold_more(filled, tmp_path, flags, paths, is_wider):
    assert ("carried whole" in filled.cli("export", "-o", tmp_path / "x.tar", *flags).err) == is_wider
    (other := filled.beside()).cli("import", tmp_path / "x.tar")
    assert sorted(Path(source.added.path).name for source in other.lab.state().live_sources()) == paths
    assert "no result matches" in filled.cli("export", "-o", tmp_path / "y.tar", "--run", "'--", status=1).err


def test_an_import_leaves_the_labs_own_files_and_decisions_alone(filled, tmp_path):
    filled.cli("export", "-o", tmp_path / "x.tar")
    other = filled.beside()
    other.ingest(other.drop("gpu/a.log", log(512)), measured_at=datetime.fromisoformat("2026-01-01"))
    assert "hwassets import" in other.ingest(tmp_path / "x.tar")[0].message
    other.cli("import", tmp_path / "x.tar")
    other.drop("gpu/a.log", log(512, 1024))
    other.ingest()
    assert other.rows("SELECT tile_m, count(*) FROM gemm_runs GROUP BY 1 ORDER BY 1") == [
        (tile, 1) for tile in (64, 128, 512, 1024)
    ]
    other.cli("forget", "t.csv")
    assert "stays out" in other.cli("import", tmp_path / "x.tar").err
    assert not other.rows("FROM benchmark_results")


def test_a_plugins_source_waits_for_the_plugin_and_the_archive_does_not_bring_it(bench, tmp_path):
    other, plugin = bench.beside(), (Path(__file__).parents[2] / "docs/examples/thermal.py").read_text()
    for lab in (bench, other):
        (lab.root / "thermal.py").write_text(plugin)
    bench.configure('plugins = ["thermal.py"]')
    bench.drop("gpu/heat.csv", "celsius\n40\n")
    bench.cli("materialize", "thermal_summary")
    bench.cli("export", "-o", tmp_path / "x.tar")
    assert b"DOMAIN" not in (tmp_path / "x.tar").read_bytes()
    assert "load the plugin" in other.cli("import", tmp_path / "x.tar", status=1).err
    other.configure('plugins = ["thermal.py"]')
    other.cli("import", tmp_path / "x.tar")
    assert other.rows("SELECT peak_celsius, out_of_date FROM thermal_summary") == [(40, None)]


def rewritten(path, change):
    with tarfile.open(path) as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    index = json.loads(members["hwassets-export.json"])
    change(members, index)
    with tarfile.open(path, "w") as archive:
        for name, data in (members | {"hwassets-export.json": json.dumps(index).encode()}).items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members, _: members.popitem(), "cut short or damaged"),
        (lambda members, _: members.update({max(members): b"x"}), "cut short or damaged"),
        (lambda members, _: members.update({"../hwassets.toml": b"x"}), "outside the archive"),
        (lambda _, index: index.update(format=2), "upgrade hwassets"),
        (lambda _, index: index["sources"][0]["reading"]["copy"].update(path="../hwassets.toml"), "no export holds"),
        (lambda _, index: index["sources"][0]["added"].update(bytes=10**9), "no longer"),
        (lambda _, index: index["sources"][0]["corrected"].update(measured_at="2026-01-01T00:00:00Z"), "damaged"),
    ],
)
def test_a_damaged_archive_changes_nothing(filled, tmp_path, change, cause):
    filled.cli("export", "-o", tmp_path / "x.tar")
    rewritten(tmp_path / "x.tar", change)
    other = filled.beside()
    error = other.cli("import", tmp_path / "x.tar", status=1).err
    assert cause in error
    assert "x.tar" in error
    assert (other.lab.state().head, other.lab.store.settled_files()) == (0, set())


def test_an_import_undoes_no_decision_of_this_lab(bench):
    def carry():
        export(bench.lab, Filters(), archive := bench.root.with_name("all.tar"))
        done = import_archive(other.lab, archive)
        publish(other.lab)
        return done

    values, other, rows = steady(12, 1), bench.beside(), "benchmark,value,unit\n{0},1,s\n"
    values[-1] *= 2
    load(bench, values)
    bench.ingest(*(bench.drop(f"typo/{name}.csv", rows.format(name)) for name in ("bad", "moved")))
    [finding] = accept(bench.lab, None, "on purpose")
    assert carry().acceptances == 1
    take_back(other.lab, [finding.change_id])
    forget(other.lab, "bad.csv")
    relabel(other.lab, "moved.csv", Assertions(device="rig"))
    for added in ("{0},2,s\n", "{0},2,s\n{0},3,s\n"):
        bench.ingest(*(bench.drop(f"typo/{name}.csv", (rows + added).format(name)) for name in ("bad", "moved")))
        assert [warning.endswith("stays out") for warning in carry().warnings] == [True, True]
    assert other.rows("SELECT subject, device, count(*) FROM measurements WHERE subject <> 'b0' GROUP BY ALL") == [
        ("moved", "rig", 3)
    ]
    assert other.rows("SELECT fails FROM regression_runs WHERE device = 'gpu'") == [(True,)]
