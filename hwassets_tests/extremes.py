"""Takes files with extreme times, sizes and values through a whole lab. `python -m hwassets_tests.extremes SEEDS`."""

import contextlib
import csv
import io
import json
import os
import random
import re
import sys
import tempfile
import traceback
from pathlib import Path
from xml.etree import ElementTree

from hwassets.cli.main import run
from hwassets.lab.querying.named_queries import named_queries
from hwassets_tests.specimens import specimens, write
from hwassets_tests.support.bench import Bench

VALUES = [
    "0",
    "-0.0",
    "5e-324",
    "1e-300",
    "1e-30",
    "1",
    "1e30",
    "1e300",
    "1.79e308",
    "-1",
    "-1.79e308",
    "inf",
    "nan",
    "",
]
SIZES = ["1", "0", str(2**31), str(2**40), str(2**53 - 1), str(2**63)]
TIMES = [
    *("0001-01-01T00:00:00Z", "1026-03-04", "1970-01-01T00:00:00+01:00", "1970-01-01", "1970-01-01T00:00:00.000001"),
    *("1791112901836", "1000000000", "9999999999", "2262-04-12", "9999-12-31T23:59:59.999999", ""),
]
FILE_TIMES = [-(2**31), -1, 0, 1, 10**9, 2**33]
NAMES = ["x" * 1024, "\ufffe\uffff", "'\"; --", "$x^{", "</script>", "\U0001f600" * 300, "%s{0}\\", "../..", "0"]
UNITS = ["ns", "h", "TiB", "GB/s", "TFLOPS", "kWh"]
NIGHTS = 14


def history(rng, usual, extremes):
    """A steady value, which becomes an extreme one for good, and has a few others in between."""
    before, after, step = (
        rng.choice([usual, rng.choice(extremes)]),
        rng.choice(extremes),
        rng.choice([0, 9, NIGHTS - 1]),
    )
    return [
        rng.choice(extremes) if rng.random() < 0.05 else before if night < step else after for night in range(NIGHTS)
    ]


def times(rng):
    share = rng.choice([0, 0.2, 1])
    return [rng.choice(TIMES) if rng.random() < share else f"2026-01-{night + 1:02}" for night in range(NIGHTS)]


def benchmark_table(rng):
    rows, when = [("benchmark", "value", "unit", "commit", "measured_at", "size")], times(rng)
    for _ in range(rng.choice([1, 10])):
        name, unit, size = rng.choice(NAMES), rng.choice(UNITS), rng.choice(SIZES + NAMES)
        values = history(rng, "10", VALUES)
        rows += [(name, values[night], unit, f"c{night}", when[night], size) for night in range(NIGHTS)]
    return rows


def gemm_table(rng):
    rows, when = (
        [("kernel", "m", "n", "k", "batch", "dtype", rng.choice(["tflops", "time_us"]), "measured_at")],
        times(rng),
    )
    for _ in range(3):
        shape = [rng.choice([*SIZES, "64", "64"]) for _ in range(4)]
        for name in rng.sample(NAMES, 3):
            values = history(rng, "10", VALUES)
            rows += [(name, *shape, "fp16", values[night], when[night]) for night in range(NIGHTS)]
    return rows


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def with_extreme_numbers(text, rng):
    numbers = list(re.finditer(r"(?<![\w.])\d+(\.\d+)?(?![\w.])", text))
    for found in sorted(rng.sample(numbers, min(len(numbers), rng.choice([1, 3]))), key=lambda found: -found.start()):
        text = text[: found.start()] + rng.choice(VALUES[:-1] if found[1] else SIZES) + text[found.end() :]
    return text


def fill(bench, seed):
    rng = random.Random(seed)
    for number in range(12):
        bench.drop(f"table{number}/t.csv", as_csv(benchmark_table(rng)))
        bench.drop(f"gemm{number}/t.csv", as_csv(gemm_table(rng)))
    for name, content in specimens().items():
        for number in range(3 if isinstance(content, str) else 0):
            write(bench.root / f"inbox/specimen/{number}/{name}", with_extreme_numbers(content, rng))
    for path in sorted((bench.root / "inbox").rglob("*.*")):
        if rng.random() < 0.3:
            os.utime(path, (0, rng.choice(FILE_TIMES)))
    bench.drop("plain/t.csv", "benchmark,value,unit\nfft,1.5,ms\n")


def printed_by(bench, *arguments):
    with contextlib.redirect_stdout(out := io.StringIO()), contextlib.redirect_stderr(err := io.StringIO()):
        status = run(["--lab", str(bench.root), *arguments])
    assert status in (0, 1) if arguments[0] == "check" else status == 0, (arguments, err.getvalue())
    return out.getvalue()


def try_seed(bench, seed):
    fill(bench, seed)
    outcomes = bench.ingest()
    faults = [(one.path, one.message) for one in outcomes if "a fault in hwassets" in (one.message or "")]
    assert not faults, faults
    assert bench.rows("SELECT name, cause FROM publishing.set_aside") == []
    assert bench.rows("SELECT value FROM measurements WHERE device = 'plain'") == [(0.0015,)]
    assert bench.value("SELECT count(*) FROM changes") > 0
    assert json.loads(printed_by(bench, "check", "--format", "json"))["findings"]
    assert ElementTree.fromstring(printed_by(bench, "check", "--format", "junit")).findall("*/*/failure")
    for command in ("check", "changes"):
        assert printed_by(bench, command)
        assert len(printed_by(bench, command, "--format", "markdown")) <= 65_536
    for (table,) in bench.rows("SHOW TABLES"):
        bench.rows(f"SELECT max(hash(COLUMNS(*))) FROM {table}")
    for name in named_queries(bench.lab.paths):
        printed_by(bench, "sql", name)
    assert printed_by(bench, "report").startswith("Wrote")


if __name__ == "__main__":
    failures = 0
    for seed in map(int, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            try:
                try_seed(Bench(Path(folder)), seed)
            except Exception:
                failures += 1
                print(f"seed {seed}: {traceback.format_exc(-4)[-3000:]}")
    print(f"{failures} of {len(sys.argv) - 1} seeds failed")
    sys.exit(failures > 0)
