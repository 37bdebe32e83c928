"""A table that is read by columns gives the rows and the messages that it gives when read row by row."""

import random

import pytest

from hwassets.base import clean_lines, delimited
from hwassets.base.errors import Refusal
from hwassets_tests.support.reading import read

N_TABLES = 50
RESULTS = {
    "benchmark": ["fft", "gemm a", "total", "Max", "größe", "f(1, 2)", 'say "hi"', " padded "],
    "value": [],
    "unit": ["ms", "s", "tokens/s", "ms/token", "widgets", "MiB"],
    "commit": ["c1", "c2", "3fa9c1", ""],
    "measured_at": ["2026-01-01", "2026-01-02T03:04Z", ""],
    "device": ["rig", "big  rig", "n/a"],
    "size": ["64", "4.0", "1,000", "TRUE", ""],
    "std": ["0.1", "0.2"],
    "failure": ["", "", "", "crashed", "false"],
    "is_watched": ["true", "true", "0"],
}
GEMMS = {
    "kernel": ["k1", "k2", "tile 128", "summit", "k,3"],
    **{size: ["64", "128", "4096"] for size in "mnk"},
    "time_us": [],
    "dtype": ["fp16", "bf16", ""],
    "gflops": [],
    "status": ["ok", "ok", "timeout"],
    "tile_m": ["16", "32"],
    "repeat": ["1", "2"],
}
ODD_CELLS = [
    "",
    " ",
    "\u00a0",
    "nan",
    "-1.5",
    "1,5",
    "1.234",
    "1e999",
    "N/A",
    "#3",
    "# no",
    "```",
    "Total:",
    "mean",
    "sum",
]
ODD_CELLS += ['"', 'a"b', ' "x"', "x\ty", "\x07", "\ufffd", "0", "two\nlines", "x" * 5000, "2026-13-01", "١٢"]


def figure(rng):
    value = rng.lognormvariate(0, 5)
    return rng.choice([f"{value:.3f}", f"{value:.0f}", repr(value), f"{value:.2e}", f" {value:.17g}", f"{value:.11f}"])


def table(rng, cells, n_required):
    names = [*list(cells)[:n_required], *(name for name in list(cells)[n_required:] if rng.random() < 0.5)]
    delimiter, oddness = rng.choice(",,,;\t|"), rng.choice([0, 0.002, 0.02])
    if rng.random() < 0.5:
        rng.shuffle(names)

    def written(cell):
        needs_quotes = delimiter in cell or cell.count('"') > 1 or "\n" in cell or (cell and rng.random() < 0.01)
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    lines = [delimiter.join(names)]
    for _ in range(150):
        if rng.random() < oddness:
            rng.shuffle(names)
            lines.append(rng.choice([delimiter.join(names), delimiter.join(names), "", "# remark", "a,b"]))
        row = [rng.choice(cells[name]) if cells[name] else figure(rng) for name in names]
        lines.append(delimiter.join(written(rng.choice(ODD_CELLS) if rng.random() < oddness else one) for one in row))
    return rng.choice(["\n", "\r\n"]).join([*lines, *rng.choice([[""], []])]).encode()


def outcome(path):
    try:
        rows, notes = read(path)
    except Refusal as refusal:
        return str(refusal)
    return repr(rows), notes


@pytest.mark.parametrize(("cells", "n_required"), [(RESULTS, 3), (GEMMS, 5)], ids=["benchmarks", "GEMMs"])
def test_columns_give_what_rows_give(tmp_path, monkeypatch, cells, n_required):
    sizes, columns = [], delimited.Columns
    monkeypatch.setattr(delimited, "_SAMPLE_LINES", 10)
    monkeypatch.setattr(delimited, "Columns", lambda layout, lines: sizes.append(len(lines)) or columns(layout, lines))
    monkeypatch.setattr(clean_lines, "LINES_AT_ONCE", 60)
    for seed in range(N_TABLES):
        (path := tmp_path / f"{seed}.csv").write_bytes(table(random.Random(seed), cells, n_required))
        monkeypatch.setattr(clean_lines, "FEWEST_LINES", 61)
        by_rows = outcome(path)
        monkeypatch.setattr(clean_lines, "FEWEST_LINES", 3)
        assert outcome(path) == by_rows, seed
    assert sum(sizes) > N_TABLES * 150 / 3
