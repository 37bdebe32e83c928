"""Kills, a full disk and damage, against one lab. `python -m hwassets_tests.faults [KILLS]` prints the counts."""

import contextlib
import io
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import duckdb

from hwassets.cli.main import run
from hwassets.lab.warehouse.publish import publish
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.bench import Bench
from hwassets_tests.support.forks import FORKS

ROWS = 40
COUNTS = "SELECT count(*) FROM gemm_runs GROUP BY source_id"
TABLES = ("gemm_runs", "sources", "series_verdicts", "materializations", "lineage")


def command(root, *arguments):
    """The exit status, and what it printed."""
    with contextlib.redirect_stdout(printed := io.StringIO()), contextlib.redirect_stderr(printed):
        return run([*arguments, "--lab", str(root)]), printed.getvalue()


def victim(root, kind, started):
    """It is forked with its imports done, so that a kill meets its work."""
    started.set()
    if kind == "publish":
        publish(Bench(root).lab, afresh=True)
    else:
        status, printed = command(root, *kind.split())
        sys.exit(f"{kind} ended with {status}:\n{printed}" if status else 0)


def drop_log(bench, number):
    bench.drop(f"d{number % 2}/{number}.log", log(*range(ROWS), ms=0.1 + number / 1e4))


@contextlib.contextmanager
def readers(bench, counts, pause_s):
    """Queries throughout, from another process than the victims."""
    stop = threading.Event()

    def ask():
        while not stop.wait(pause_s):
            try:
                counts["reads" if set(bench.rows(COUNTS)) <= {(ROWS,)} else "BAD reads"] += 1
            except duckdb.Error:
                counts["BAD reads"] += 1

    (thread := threading.Thread(target=ask)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def kills(bench, count, counts, pause_s=0.02):
    rng, lasts, number, acknowledged = random.Random(0), {}, 0, 0
    bench.ingest()
    with readers(bench, counts, pause_s):
        while sum(n for key, n in counts.items() if key.startswith("killed")) < count:
            kind = ("ingest", "materialize gemm_training_set", "publish")[number % 3]
            drop_log(bench, number)
            number += 1
            (process := FORKS.Process(target=victim, args=(bench.root, kind, started := FORKS.Event()))).start()
            assert started.wait(120)
            began = time.monotonic()
            process.join(rng.uniform(0, lasts[kind]) if kind in lasts else None)
            process.kill()
            process.join()
            assert process.exitcode in (0, -9), (kind, process.exitcode)
            counts[f"{'killed' if process.exitcode else 'finished'} {kind.split()[0]}"] += 1
            lasts[kind] = 1.02 * lasts[kind] if process.exitcode else time.monotonic() - began
            acknowledged = number if not process.exitcode and kind != "publish" else acknowledged
            assert len(bench.rows(COUNTS)) >= acknowledged
    assert command(bench.root, "materialize", "gemm_training_set")[0] == 0
    assert (bench.rows(COUNTS), counts["BAD reads"]) == ([(ROWS,)] * number, 0)
    counts["sources"] = number


def contents(bench):
    return {name: sorted(bench.rows(f"FROM {name}"), key=repr) for name in TABLES}


def damage(bench, counts):
    """Each fault is mended, with the same tables as before."""
    before, parquet = contents(bench), bench.lab.store.path(bench.lab.state().live_sources()[0].reading.tables[0].file)
    for path in (bench.root / "snapshots", bench.root / "cache"):
        shutil.rmtree(path)
    assert command(bench.root, "sql", "select 1")[0] == 0
    assert contents(bench) == before
    counts["deleted warehouses"] += 1
    parquet.chmod(0o644)
    parquet.write_bytes(parquet.read_bytes()[::-1])
    assert command(bench.root, "rebuild")[0] == 0
    assert contents(bench) == before
    counts["damaged Parquet files"] += 1
    (transaction := bench.lab.manifest.path(2)).chmod(0o644)
    transaction.write_bytes(transaction.read_bytes()[:40])
    assert [command(bench.root, name)[0] for name in ("status", "repair", "rebuild")] == [1, 0, 0]
    assert contents(bench) == before
    counts["damaged manifest files"] += 1
    bench.root = bench.root.rename(bench.root.with_name("verschoben å ß 移動"))
    for arguments in (["gc"], ["rebuild"], ["materialize", "gemm_training_set"]):
        assert command(bench.root, *arguments)[0] == 0
    assert contents(bench) == before
    counts["moved labs"] += 1


def on_a_full_disk(folder, margins):
    """In a mount namespace, where the folder is a small file system of its own."""
    bench, filler, refused = Bench(folder / "lab"), folder / "filler", 0
    assert command(bench.root, "ingest")[0] == 0
    for number, margin in enumerate(margins):
        drop_log(bench, number)
        filler.write_bytes(bytes(max(0, shutil.disk_usage(folder).free - 1024 * margin)))
        ended = subprocess.run(
            [sys.executable, "-m", "hwassets", "ingest", "--lab", bench.root], capture_output=True, text=True
        )
        assert ended.returncode == 0 or ("space" in ended.stderr and "Traceback" not in ended.stderr), (
            margin,
            ended.stderr,
        )
        assert bench.rows(COUNTS) in ([(ROWS,)] * (number + 1), [(ROWS,)] * (number + (ended.returncode == 0)))
        refused += ended.returncode != 0
        filler.unlink()
        assert command(bench.root, "ingest")[0] == 0
        assert bench.rows(COUNTS) == [(ROWS,)] * (number + 1)
    print(refused)


def full_disk(folder, margins):
    """How many ingests it stopped, with so many KiB left for each. None if this user cannot make such a disk."""
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=96m none "$0" && exec "$@"', folder]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        return None
    code = f"import pathlib, sys, {__spec__.name} as f; f.on_a_full_disk(pathlib.Path(sys.argv[1]), {margins})"
    ended = subprocess.run(
        [*mounted, sys.executable, "-c", code, folder], capture_output=True, text=True, cwd=Path(__file__).parents[1]
    )
    assert ended.returncode == 0, ended.stderr[-3000:]
    return int(ended.stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HWASSETS_HOST_LOCK"] = f"{scratch}/host.lock"
        lab, tally = Bench(Path(scratch, "läb with spaces")), Counter()
        kills(lab, int(sys.argv[1]) if sys.argv[1:] else 200, tally)
        damage(lab, tally)
        tally["ingests stopped by a full disk, of 8"] = full_disk(Path(scratch), [0, 16, 64, 200, 400, 800, 2000, 5000])
    print("\n".join(f"{count!s:>7} {what}" for what, count in sorted(tally.items())))
