import json

import pytest

from hwassets.lab.querying.named_queries import named_queries
from hwassets_tests.ck_files import kernel, log, record
from hwassets_tests.onnx_files import dense
from hwassets_tests.regressions.test_regressions import night
from hwassets_tests.toolchain.test_reports import KEYS

NASTY = "<img src=x onerror=alert(1)>"


def ask(bench, name, *columns, **given):
    options = [part for key, value in given.items() for part in ("-p", f"{key}={value}")]
    rows = json.loads(bench.cli("sql", name, *options, "--format", "json").out)
    return [tuple(row[column] for column in columns) for row in rows]


@pytest.fixture
def filled(bench):
    for number in range(7):
        night(bench, number, {1: 2 if number == 6 else 1, 2: 1.5}, noise=0)
    bench.drop(f"{NASTY}/x.log", log(64) + record(96, (8, 8, 8), name=NASTY))
    bench.drop("gpu/junk", "junk")
    bench.drop("report.json", json.dumps(KEYS))
    bench.drop("net.onnx", dense().SerializeToString())
    bench.ingest()
    return bench


def test_named_queries_answer_on_known_data(filled):
    assert ask(filled, "best_kernels", "kernel_name", shape="8x8x8") == [(NASTY,)]
    assert ask(filled, "top_kernels", "kernel_name", "tflops", device="gpu") == [(kernel(2), 91.63)]
    assert ask(filled, "default_kernels", "kernel_name", "mean_percent", device="gpu") == [(kernel(2), 100)]
    assert ask(filled, "history", "value", subject=kernel(1))[:2] == [(pytest.approx(ms, rel=1e-3),) for ms in (2, 1)]
    assert ask(filled, "runs", "n_values", device="gpu") == [(2,)] * 7
    assert ask(filled, "kneron_speeds", "platform", "fps") == [(720, 50)]
    assert ask(filled, "problems", "path") == [("inbox/gpu/junk",)]
    assert ask(filled, "built_on", "asset", "device", source="6.log") == [("gemm_runs", "gpu")]
    assert all("not been built" in reason for (reason,) in ask(filled, "where_to_run", "reason", model="net"))
    [(source, fails)] = ask(filled, "worst_regressions", "source", "run_fails")
    [(path, line, libraries)] = ask(filled, "behind", "what", "line", "libraries", id=source)
    assert (fails, path, line, "pyarrow" in libraries) == (True, "inbox/gpu/6.log", 3, True)
    assert "it has device" in filled.cli("sql", "runs", "-p", "devise=x", status=2).err


def test_every_query_declares_its_parameters_and_every_column_has_a_comment(filled):
    queries = named_queries(filled.lab.paths)
    assert len(queries) >= 12
    for query in queries.values():
        ask(filled, query.name, **dict.fromkeys(query.fields, "'; --"))
    assert (
        filled.rows("SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal AND comment IS NULL") == []
    )


@pytest.mark.browser
def test_the_report_puts_trouble_first_escapes_names_and_fits_a_phone(filled, request):
    filled.cli("materialize", "report", "--config", "gemm_universal-fp16-rcr", status=1)  # the regression
    page = request.getfixturevalue("page")  # only now: its event loop would be in Dagster's way
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto((filled.root / "reports/report.html").as_uri())
    assert page.locator("h2").all_inner_texts() == [
        "Needs attention",
        "Models on every target",
        "CK Tile GEMM",
        "Kneron",
        "Sources",
    ]
    text = page.locator("body").inner_text()
    assert all(part in text for part in (NASTY, "no run regressed", "100.0% worse", "inbox/gpu/junk"))
    assert page.locator("img:not([src^='data:'])").count() == 0
    assert page.locator("td.number.synthetic").count() > 0 < page.locator("td.number.estimated").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.evaluate("[...document.links].every(link => document.getElementById(link.hash.slice(1)))")
