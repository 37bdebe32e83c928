"""Ties and the Pareto front. The marts' own SQL runs on scripted rows, so that no verdict depends on this machine."""

import duckdb
import pytest

from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.warehouse.marts import lab_marts
from hwassets.lab.warehouse.schema import create_table_sql


@pytest.fixture
def mart(bench):
    """Returns a function that gives a mart's rows, if the tables and marts that it reads hold these."""

    def rows(name, columns, **contents):
        database = duckdb.connect(config={"threads": 1})
        database.execute("".join(map(create_table_sql, bench.lab.tables())))
        database.execute("".join(one.empty_table_sql() for one in lab_marts(bench.lab) if one.named))
        for table, own in contents.items():
            for row in own:
                database.execute(
                    f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values())
                )
        return database.execute(f"SELECT {columns} FROM ({shipped_sql(name)}\n) ORDER BY ALL").fetchall()

    return rows


@pytest.mark.parametrize(
    ("low", "median", "tied_with"), [(10.4, 10.6, "B"), (10.6, 12, None), (None, 10.2, "B"), (None, 11, None)]
)
def test_the_fastest_variant_names_those_that_it_ties_with(mart, low, median, tied_with):
    shared = {"device": "cpu", "config": "net", "status": "ok", "mae": 0, "event": 0}
    events = [
        shared | {"variant": "A", "runtime_ms": 10, "runtime_max_ms": low and 10.5},
        shared | {"variant": "B", "runtime_ms": median, "runtime_min_ms": low},
        shared | {"variant": "C", "runtime_ms": 10, "breach": "it is wrong"},
    ]
    assert mart("models/marts/onnx_parity", "variant, is_fastest, tied_with", onnx_latest=events) == [
        *(("A", True, tied_with), ("B", False, None), ("C", False, None))
    ]


@pytest.mark.parametrize(("ms", "spread", "tied_with"), [(1.02, None, "coo"), (1.1, 0.05, "coo"), (1.1, 0.01, None)])
def test_the_best_spmv_names_those_that_it_ties_with(mart, ms, spread, tied_with):
    shared = {"device": "cpu", "matrix": "m", "time_spread": spread}
    records = [
        shared | {"config": name, "time_per_spmv_ms": time} for name, time in (("csr", 1), ("coo", ms), ("bsr", 2))
    ]
    assert mart("spmv/marts/spmv_best", "config, tied_with", spmv_latest=records) == [("csr", tied_with)]


def test_the_front_has_what_nothing_that_may_be_shipped_beats(mart):
    variants = {  # accuracy, ms, bytes, passed
        "float32": (0.9, 10, 400, None),
        "as_fast_and_smaller": (0.9, 10.2, 300, True),
        "small": (0.8, 20, 100, True),
        "fast": (0.85, 5, 300, True),
        "worse_than_fast": (0.84, 6, 300, True),
        "tied_with_fast": (0.85, 5.1, 300, True),
        "broken": (0.95, 1, 10, False),
        "unjudged": (0.95, 1, 10, None),
    }
    contents = {name: [] for name in ("model_files", "model_targets", "onnx_scores", "onnx_comparisons")}
    for name, (accuracy, ms, size, passed) in variants.items():
        is_variant, build = name != "float32", {"config": name, "device": "cpu", "materialization_id": "id"}
        file = {"name": name, "version_of": "net", "bytes": size, "precision": "float32"}
        contents["model_files"].append(file | ({"reference": "float32", "variant": name} if is_variant else {}))
        contents["model_targets"].append(
            {"model": name, "kind": "runtime", "target": "cpu", "latency_ms": 4 * ms, "batch": 4}
        )
        contents["onnx_scores"].append(build | {"metric": "accuracy", "value": accuracy, "is_main": True})
        contents["onnx_comparisons"] += [
            build | {"reference": "float32", "passed": passed, "min_top1": 0.9}
        ] * is_variant
    contents["materializations"] = [{"materialization_id": "id", "is_current": True}]
    rows = mart("models/marts/model_candidates", "variant, on_front, latency_ms", **contents)
    assert [(name, ms) for name, on_front, ms in rows if on_front] == [
        *(("as_fast_and_smaller", 10.2), ("fast", 5), ("small", 20), ("tied_with_fast", 5.1))
    ]
