"""What one more run costs in labs of 500 and 50,000 small records, with and without a git repository."""

import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from measuring import HWASSETS, Cost, cost_of, print_machine, typical

SIZES, ROUNDS = (500, 50_000), 7
RECORD = """
import hwassets, random, sys
with hwassets.record(sys.argv[1], device="rig", labels={"commit": sys.argv[2]}) as run:
    for index in range(5):
        run.add(f"b{index}", random.gauss(10 + index, 0.05), "ms")
"""
IDLE_TICK = """
import dagster as dg, resource, sys, time
from hwassets.definitions import build_definitions
with dg.DagsterInstance.from_config(f"{sys.argv[1]}/dagster") as instance:
    sensor, times = build_definitions(sys.argv[1]).resolve_sensor_def("inbox"), []
    for _ in range(2 + 20):
        assert isinstance(sensor(dg.build_sensor_context(instance=instance)), dg.SkipReason)
        times.append(time.process_time())
print((times[-1] - times[1]) / 20, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


class BusyLab:
    def __init__(self, folder: Path, size: int, has_git: bool) -> None:
        self.root, self._repository, self._table = folder / "lab", folder / "mylib", folder / "results.csv"
        self.costs: defaultdict[str, list[Cost]] = defaultdict(list)
        folder.mkdir()
        # In a process of its own, since a child's peak memory starts at that of its parent.
        cost_of(sys.executable, Path(__file__).with_name("many_records.py"), self.root, self._repository, size)
        commits = subprocess.check_output(
            ["git", "-C", self._repository, "rev-list", "--reverse", "main"], text=True
        ).split()
        self._later, self._noise = iter(commits[size:]), iter(range(100))
        self._move_main(commits[size - 1])
        named = f'regressions.repositories = ["{self._repository}"]' if has_git else ""
        (self.root / "hwassets.toml").write_text(f"sensor.quiet_seconds = 0\n{named}")
        print(f"{size:>7,} records: the first ingest {self._command('ingest')}", flush=True)
        self.one_round()  # it makes the second snapshot
        self.costs.clear()

    def one_round(self) -> None:
        costs, step = self.costs, next(self._noise) / 1000
        costs["record"].append(cost_of(sys.executable, "-c", RECORD, self.root, self._next_commit()))
        self._table.write_text("benchmark,value,unit\n" + "".join(f"b{n},{10 + n + step},ms\n" for n in range(5)))
        labelled = ("--device", "rig", "--label", f"commit={self._next_commit()}")
        costs["ingest"].append(self._command("ingest", self._table, *labelled))
        for name in ("status", "check"):
            costs[name].append(self._command(name))
        costs["sql"].append(self._command("sql", "select 1"))
        cpu_s, peak_mib = map(float, subprocess.check_output([sys.executable, "-c", IDLE_TICK, self.root]).split())
        costs["an idle tick"].append(Cost(cpu_s, cpu_s, peak_mib, 0))

    def _command(self, *arguments: object) -> Cost:
        statuses = (0, 1) if arguments[0] == "check" else (0,)  # noise may make a series regress
        return cost_of(HWASSETS, *arguments, "--lab", self.root, statuses=statuses)

    def _next_commit(self) -> str:
        self._move_main(commit := next(self._later))
        return commit

    def _move_main(self, commit: str) -> None:
        subprocess.run(["git", "-C", self._repository, "update-ref", "refs/heads/main", commit], check=True)


def compare(folder: Path, has_git: bool) -> None:
    print("With a repository" if has_git else "Without a repository")
    labs = [BusyLab(folder / f"{size}-{has_git}", size, has_git) for size in SIZES]
    for _ in range(ROUNDS):  # side by side, since the machine's speed drifts
        for lab in labs:
            lab.one_round()
    for name in labs[0].costs:
        few, many = (typical(lab.costs[name]) for lab in labs)
        ratios = f"{many.cpu_s / few.cpu_s:.2f}x the CPU, {many.peak_mib / few.peak_mib:.2f}x the memory"
        print(f"{name:<13}{few} |{many} | {ratios}")
    for lab in labs:
        pairs = zip(lab.costs["record"], lab.costs["sql"], strict=True)
        print(f"a record takes {median(record.cpu_s / sql.cpu_s for record, sql in pairs):.1f}x the CPU of a query")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for has_git in (False, True):
            compare(Path(scratch), has_git)
