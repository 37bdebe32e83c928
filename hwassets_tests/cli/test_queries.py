import json
import re

import pytest
from markdown_it import MarkdownIt

from hwassets.lab.querying.named_queries import named_queries
from hwassets_tests.gemm.ck_files import kernel, log, record
from hwassets_tests.models.onnx_files import dense
from hwassets_tests.regressions.nights import night
from hwassets_tests.support.bench import shared_lab
from hwassets_tests.toolchain.report_files import KEYS

NASTY = "<img src=x onerror=alert(1)>"


def ask(bench, name, *columns, **given):
    options = [part for key, value in given.items() for part in ("-p", f"{key}={value}")]
    rows = json.loads(bench.cli("sql", name, *options, "--format", "json").out)
    return [tuple(row[column] for column in columns) for row in rows]


@shared_lab
def filled(bench):
    for number in range(7):
        night(bench, number, {1: 2 if number == 6 else 1, 2: 1.5}, noise=0)
    bench.drop(f"{NASTY}/x.log", log(64) + record(96, (8, 8, 8), name=NASTY))
    bench.drop("gpu/junk", "junk")
    bench.drop("report.json", json.dumps(KEYS))
    bench.drop("net.onnx", dense().SerializeToString())
    bench.ingest()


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
        ask(filled, query.name, **dict.fromkeys(query.parameters, "'; --"))
    assert (
        filled.rows("SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal AND comment IS NULL") == []
    )


def test_a_mistyped_value_of_any_parameter_gets_those_that_exist(filled):
    def remarks(name, *given):
        return filled.cli("sql", name, *(part for one in given for part in ("-p", one))).err.splitlines()

    assert remarks("best_kernels", "shape=8x8x9", "device=gpv") == [
        "no row has the device 'gpv'; did you mean gpu?",
        "no row has the shape '8x8x9'; did you mean 8x8x8?",
    ]
    assert remarks("best_kernels", "shape=8x8x8", "device=gpu") == ["no row has that device and shape together"]
    assert remarks("built_on", "source=gpu/66.log")[0].startswith(
        "no row has the source 'gpu/66.log'; did you mean inbox/gpu/6.log"
    )
    for query in named_queries(filled.lab.paths).values():
        for name in query.parameters:
            [remark] = remarks(query.name, f"{name}=nothing")
            assert remark.startswith(f"no row has the {name} 'nothing'; ")


def test_tables_for_papers_keep_text_as_text(bench):
    bench.ingest()
    query = r"SELECT * FROM (VALUES ('[a_b] & 5% \x --y', -0.1::DOUBLE - 0.2), ('<b>|*', NULL)) AS t (kernel_name, ms)"
    bench.cli("sql", query, "-o", table := bench.root / "table.tex")
    assert table.read_text().splitlines() == [
        *(r"\begin{tabular}{lr}", r"\toprule", r"kernel\_name & ms \\", r"\midrule"),
        r"{[}a\_b] \& 5\% \textbackslash{}x -{}-y & $-$0.3 \\",
        r"\textless{}b\textgreater{}\textbar{}{*} &  \\",
        *(r"\bottomrule", r"\end{tabular}"),
    ]
    html = MarkdownIt("js-default", {"html": True}).render(bench.cli("sql", query, "--format", "markdown").out)
    assert re.findall("<td[^>]*>(.*)</td>", html) == [r"[a_b] &amp; 5% \x --y", "-0.3", "&lt;b&gt;|*", ""]


def test_check_fits_120_columns_and_names_each_kernel_in_full(filled):
    lines = filled.cli("check", status=1).out.splitlines()
    assert max(map(len, lines)) <= 120
    assert kernel(1) in map(str.strip, lines)
    assert any(
        line.split() == ["4096x4096x4096", "1", "ms", "->", "2", "ms", "2.0", "times", "as", "slow"] for line in lines
    )
    assert "warning: files_are_read: inbox/gpu/junk is refused" in "".join(lines)
    assert any(line.startswith("  `hwassets sql problems` lists each cause") for line in lines)
