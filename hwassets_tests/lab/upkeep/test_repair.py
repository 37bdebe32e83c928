import shutil

import pytest

from hwassets.lab.upkeep.garbage import collect_garbage
from hwassets.lab.upkeep.repair import repair
from hwassets.lab.warehouse.publish import publish
from hwassets.regressions.acceptance import accept, take_back
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.lab.stores import everything
from hwassets_tests.regressions.histories import load, steady
from hwassets_tests.support.bench import shared_lab

ROWS = "SELECT tile_m, device, run_id, origin, labels, measured_at FROM gemm_runs ORDER BY tile_m"
LINEAGE = (
    "SELECT count(DISTINCT source_id) FROM lineage JOIN materializations USING (materialization_id) WHERE is_current"
)


@shared_lab
def lab(bench):
    """Four commits. The second holds a log that grew, and a file with flags; the third is about both."""
    bench.ingest(bench.drop("a/grows.log", log(1)))
    bench.ingest(bench.drop("a/grows.log", log(1, 2)), bench.drop("a/y.log", log(3)), origin="synthetic", run="r")
    bench.ingest(bench.drop("a/z.log", log(4)), bench.drop("a/copy.log", log(3)), labels={"commit": "3fa9c1"})
    bench.ingest(bench.drop("b/w.log", log(5)))


def cut(bench, number):
    path = bench.lab.manifest.path(number)
    path.write_bytes(data := path.read_bytes()[:90])
    return data


def test_a_damaged_a_missing_and_a_garbled_transaction_come_back_whole_from_their_copies(lab):
    before, damaged = everything(lab), cut(lab, 2)
    lab.lab.manifest.path(4).unlink()
    assert "hwassets repair" in lab.cli("status", status=1).err
    assert lab.cli("repair").out.count("recovered all of") == 2
    assert [path.read_bytes() for path in (lab.root / "store/damaged").iterdir()] == [damaged]
    third = lab.lab.manifest.path(3)
    third.write_text(third.read_text().replace('"SourceSeen","source_id":"', '"SourceSeen","source_id":"0'))
    assert "000000003.json refers to" in lab.cli("check", status=1).err
    assert len(repair(lab.lab).recovered) == 1
    publish(lab.lab, afresh=True)
    assert everything(lab) == before
    assert "The manifest is whole" in lab.cli("repair").out


@pytest.mark.parametrize("number", [2, 3, 4])
def test_a_transaction_with_no_copy_is_made_again_from_the_stored_files_and_the_warehouse(lab, number):
    before = lab.rows(ROWS)
    shutil.rmtree(lab.lab.manifest.copies)
    cut(lab, number)
    assert repair(lab.lab).lost == []
    collect_garbage(lab.lab)
    assert (lab.rows(ROWS), lab.value(LINEAGE)) == (before, 4)


def test_the_lost_start_of_a_log_costs_its_rows_only_their_time(lab):
    before = lab.rows(ROWS)
    shutil.rmtree(lab.lab.manifest.copies)
    cut(lab, 1)
    [lost] = repair(lab.lab).lost
    publish(lab.lab)
    assert lost.startswith("when some rows of inbox/a/grows.log were added")
    assert lab.rows(ROWS) == [before[0][:-1] + before[1][-1:], *before[1:]]


def test_what_only_the_lost_transaction_knew_is_listed(lab):
    lab.cli("materialize", "gemm_training_set", "--device", "b")
    lab.cli("relabel", "w.log", "--label", "rocm=7")
    shutil.rmtree(lab.lab.manifest.copies)
    for number in (5, 6):
        cut(lab, number)
    said = lab.cli("repair", status=1)
    assert "of gemm_training_set [b / " in said.err
    assert "w.log, which had labels {'rocm': '7'}" in said.err
    assert [path.suffix for path in sorted((lab.root / "store/damaged").iterdir(), key=lambda p: p.suffix)] == [
        ".json",
        ".json",
        ".parquet",
    ]


def test_with_no_warehouse_either_the_inbox_gives_the_paths_and_no_row_is_doubled(lab):
    for folder in (lab.lab.manifest.copies, lab.root / "snapshots"):
        shutil.rmtree(folder)
    (lab.root / "inbox/a/grows.log").unlink()
    cut(lab, 2)
    lost = "\n".join(repair(lab.lab).lost)
    publish(lab.lab)
    assert [row[:2] for row in lab.rows(ROWS)] == [(1, "unknown"), (2, "unknown"), (3, "a"), (4, "a"), (5, "b")]
    assert all(text in lost for text in ("the path, device, run", "any run, time, origin or labels", "any build"))


@pytest.mark.parametrize(("takes_back", "said"), [(False, "for the reason 'on purpose'"), (True, "was taken back")])
def test_a_lost_decision_on_a_regression_is_listed(bench, takes_back, said):
    values = steady(12, 1)
    values[-1] *= 2
    load(bench, values)
    [finding] = accept(bench.lab, None, "on purpose")
    if takes_back:
        take_back(bench.lab, [finding.change_id])
    publish(bench.lab)
    shutil.rmtree(bench.lab.manifest.copies)
    cut(bench, bench.lab.state().head)
    [lost] = repair(bench.lab).lost
    assert finding.change_id in lost
    assert said in lost
