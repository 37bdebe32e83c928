import itertools
import os
import signal

import dagster as dg
import pytest

from hwassets.defs.instance.opening import open_instance
from hwassets.lab.upkeep.garbage import collect_garbage
from hwassets.lab.warehouse.publish import publish
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.lab.stores import client
from hwassets_tests.support.bench import Bench
from hwassets_tests.support.forks import FORKS, Command

PER_SOURCE = "SELECT count(*) FROM gemm_runs GROUP BY source_id"


def ingest_until(root, step):
    """Dies, as kill -9 would have it, just before that call among those that make something durable or visible."""
    calls = itertools.count(1)

    def mortal(call):
        def wrapped(*arguments, **options):
            if next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(*arguments, **options)

        return wrapped

    os.fsync, os.replace, os.rename = map(mortal, (os.fsync, os.replace, os.rename))
    Bench(root).ingest()


@pytest.mark.dagster_on_disk
def test_eight_ingests_at_once_beside_open_connections(bench):
    shared = bench.drop("all/shared.log", log(100, 101))
    own = [bench.drop(f"d{index}/x.log", log(index + 1, index + 11)) for index in range(8)]
    publish(bench.lab)
    with client(bench, read_only=True) as reading:
        publish(bench.lab, afresh=True)  # DuckDB gives one file to readers or to a writer, not to both
        with client(bench) as writing:
            processes = [Command(bench, "ingest", path, shared) for path in own]
            outputs = [process.output() for process in processes]
            assert [process.returncode for process in processes] == [0] * 8, outputs
            assert not any("warning" in output for output in outputs), outputs
            assert (reading(), writing()) == (0, 0)
    assert bench.rows(PER_SOURCE) == [(2,)] * 9
    with open_instance(bench.lab) as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS] * 8
        assert len(instance.get_materialized_partitions(dg.AssetKey("gemm_runs"))) == 9


def test_a_kill_at_each_durable_step_leaves_whole_sources(bench):
    tiles = [1]
    bench.ingest(bench.drop("a/grows.log", log(*tiles)))
    for step in range(1, 100):
        tiles.append(step + 1)
        bench.drop("a/grows.log", log(*tiles))
        (died := FORKS.Process(target=ingest_until, args=(bench.root, step))).start()
        died.join()
        assert bench.rows(PER_SOURCE) in ([(len(tiles) - 1,)], [(len(tiles),)])
        bench.ingest()
        assert bench.value("SELECT list(tile_m ORDER BY tile_m) FROM gemm_runs") == tiles
        if died.exitcode == 0:
            break
        assert died.exitcode == -9
    assert 10 < step < 99
    collect_garbage(bench.lab)
    assert [path.name for path in bench.root.rglob("*") if path.suffix in (".tmp", ".link")] == []
