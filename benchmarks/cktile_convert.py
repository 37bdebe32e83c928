"""`hwassets cktile convert` beside Composable Kernel's parser, on synthetic logs. Needs ../shared/tools."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import HWASSETS, SHARED_TOOLS, cost_of, print_machine, typical

ROWS, ROUNDS = 365_000, 5


def make_log(path: Path, rows: int, dirty: float = 0) -> int:
    command = [sys.executable, SHARED_TOOLS / "make_ck_log.py", path, str(rows), "--dirty", str(dirty)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["rows"]


def valid_rows(path: Path) -> int:
    """In another process: a child's peak memory starts from its parent's."""
    code = "import duckdb, sys; print(duckdb.read_parquet(sys.argv[1]).filter('is_valid').shape[0])"
    return int(subprocess.run([sys.executable, "-c", code, path], capture_output=True, check=True).stdout)


def main(folder: Path) -> None:
    logs = {"clean": (ROWS, 0), "damaged": (ROWS, 0.001), "ten times": (10 * ROWS, 0)}
    intact = {name: make_log(folder / name, *settings) for name, settings in logs.items()}
    costs = {name: [] for name in ("upstream", *logs)}
    for turn in range(ROUNDS):
        costs["upstream"].append(
            cost_of(sys.executable, SHARED_TOOLS / "baseline.py", "cktile", folder / "clean", folder / "up")
        )
        for name in list(logs)[: 2 if turn else 3]:
            output = folder / f"{name}.parquet"
            costs[name].append(cost_of(HWASSETS, "cktile", "convert", folder / name, "-o", output, "--arch", "gfx950"))
    print_machine()
    upstream = typical(costs["upstream"])
    print(f"upstream   {upstream}")
    for name, (rows, _) in logs.items():
        cost, lost = typical(costs[name]), intact[name] - valid_rows(folder / f"{name}.parquet")
        times = upstream.cpu_s * rows / ROWS / cost.cpu_s
        print(f"{name:<10} {cost}  1/{times:.1f} of upstream's CPU a row, {lost} rows lost")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
