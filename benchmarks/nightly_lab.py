"""What each command costs in labs of 300,000, 3 million and 30 million rows. It needs 15 GB of disk.

`python benchmarks/nightly_lab.py 2` leaves out the largest.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from measuring import HWASSETS, Cost, cost_of, print_machine, typical
from nightly_sweeps import small_log, write_night

from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.folder.sql_files import sql_files

SIZES = ((300, 1_000), (300, 10_000), (3_000, 10_000))
ROUNDS = 5


class NightlyLab:
    def __init__(self, folder: Path, nights: int, series: int) -> None:
        self.folder, self.nights, self.series = folder, nights, series
        self.costs: dict[str, list[Cost]] = {}
        folder.mkdir()
        for night in range(nights + ROUNDS):
            write_night(folder / ("history" if night < nights else "later"), night, series)
        for turn in range(ROUNDS):
            (folder / f"{turn}.log").write_text(small_log(turn))
        time.sleep(2)  # or the ingest would wait for the files to be quiet

    def run(self, name: str, *arguments: object) -> None:
        # A check may fail, since noise makes some series regress.
        statuses = (0, 1) if arguments[0] == "check" else (0,)
        cost = cost_of(HWASSETS, *arguments, "--lab", self.folder / "lab", statuses=statuses)
        self.costs.setdefault(name, []).append(cost)
        print(f"{self.nights * self.series:>10,} rows {cost}  {name}", file=sys.stderr)

    def ingest(self, name: str, path: str, device: str = "gpu") -> None:
        self.run(name, "ingest", self.folder / path, "--device", device, "--origin", "synthetic")

    def one_round(self, turn: int) -> None:
        self.ingest("one more night", f"later/{self.nights + turn:04}.parquet")
        self.ingest("a 50-row log", f"{turn}.log", "other")

    def corrections(self, turn: int) -> None:
        self.run("relabel an old night", "relabel", f"{100 + 30 * turn:04}.parquet", "--label", f"driver={turn}")
        self.run("forget an old night", "forget", f"{115 + 30 * turn:04}.parquet")

    def other_commands(self) -> None:
        for limit in (1, 2):
            (self.folder / "lab/sql/marts/mine.sql").write_text(f"FROM gemm_best LIMIT {limit}")
            self.run("publish an edited mart", "init")
        (self.folder / "lab/sql/marts/mine.sql").unlink()
        self.run("forget the latest night", "forget", f"{self.nights + ROUNDS - 1:04}.parquet")
        self.run("compare two devices", "compare", "gpu", "other")
        self.run("materialize a training set", "materialize", "gemm_training_set", "--device", "gpu")
        self.run("export every row", "sql", "from gemm_runs", "-o", self.folder / "all.parquet")
        for command in ("check", "status", "report", "rebuild", "gc"):
            self.run(command, command)
        megabytes = (self.folder / "lab/reports/report.html").stat().st_size / 1e6
        print(f"{self.nights * self.series:>10,} rows: the report has {megabytes:.1f} MB")
        for query in sql_files("queries", built_in_catalog()):
            self.run(f"sql {query.name}", "sql", query.name)
        shutil.rmtree(self.folder)


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        sizes = SIZES[: int(sys.argv[1])] if sys.argv[1:] else SIZES
        labs = [NightlyLab(Path(scratch, str(number)), *size) for number, size in enumerate(sizes)]
        for lab in labs:
            lab.ingest("ingest everything", "history")
        for turn in range(ROUNDS):  # side by side, since the machine's speed drifts
            for lab in labs:
                lab.one_round(turn)
                lab.corrections(turn)
        for lab in labs:
            lab.other_commands()
    for name in labs[0].costs:
        print(name)
        for lab in labs:
            print(f"  {lab.nights * lab.series:>10,} rows {typical(lab.costs[name])}")
    for name, figure, base in (("one more night", "cpu_s", labs[-2:][0]), ("a 50-row log", "written_mb", labs[0])):
        ratios = [
            getattr(typical(lab.costs[name]), figure) / getattr(typical(base.costs[name]), figure) for lab in labs
        ]
        print(f"{name}, {figure}: {', '.join(f'{ratio:.2f}' for ratio in ratios)}")
    for name in ("relabel an old night", "forget an old night"):
        ratios = [typical(lab.costs[name]).cpu_s / typical(lab.costs["one more night"]).cpu_s for lab in labs]
        print(f"{name}, in times one more night: {', '.join(f'{ratio:.2f}' for ratio in ratios)}")
