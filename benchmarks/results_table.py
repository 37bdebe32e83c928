"""Ingests a table of 624,000 benchmark results with real noise, and one of a tenth of the size."""

import itertools
import sys
import tempfile
import time
from pathlib import Path

from measuring import HWASSETS, SHARED_TOOLS, cost_of, print_machine

HISTORY = SHARED_TOOLS.parent / "samples" / "histories" / "numpy_i7.csv.gz"

if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        whole, tenth = Path(scratch, "whole.csv"), Path(scratch, "tenth.csv")
        cost_of(sys.executable, SHARED_TOOLS / "make_history.py", "gate", HISTORY, whole)
        with whole.open() as lines:
            tenth.write_text("".join(itertools.islice(lines, 62_401)))
        time.sleep(2)  # or the ingest would wait for the files to be quiet
        costs = [
            cost_of(HWASSETS, "ingest", path, "--origin", "synthetic", "--lab", path.with_suffix(".lab"))
            for path in (tenth, whole)
        ]
    print(f" 62,400 rows {costs[0]}\n624,000 rows {costs[1]}")
    print(
        f"{costs[1].cpu_s / costs[0].cpu_s:.1f} times the CPU, {costs[1].peak_mib / costs[0].peak_mib:.1f} the memory"
    )
