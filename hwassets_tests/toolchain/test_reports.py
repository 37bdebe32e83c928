import json

import pytest

from hwassets_tests.support.reading import read
from hwassets_tests.support.samples import SAMPLES
from hwassets_tests.toolchain.report_files import KEYS

NODES = [
    ["", "node", "type", "node backend", "runtime(ms)"],
    ["0", "a&amp;b", "NPU", "f", "1.5"],
    ["1", "c", "CPU", "↑", "NaN"],
]
TEXT = "".join(f"{key}: {value}\n" for key, value in KEYS.items()).replace("Log: /a/b//Pow: /c", "N/A")
TEXT += "\n" + "".join(", ".join(row) + ",\n" for row in NODES)
LEGACY = "*** Warning: this model has 3 CPU ops ***\n[Evaluation Result]\nestimate FPS float = 50\ntotal time = 20 ms\n"


def table(rows):
    return (
        "<table>"
        + "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
        + "</table>"
    )


HTML = f"{table([('', 'info'), *KEYS.items()])}<h2>kdp720</h2>{table(NODES)}"


def test_every_form_is_read_and_a_folders_two_files_are_one_run(bench, tmp_path):
    files = {
        "yolo/model_fx_report.json": json.dumps(KEYS),
        "text.txt": TEXT,
        "old.txt": LEGACY,
        "yolo/fw_info.txt": "x",
    }
    files["none/model_fx_report.json"] = json.dumps({"docker_version": KEYS["docker_version"]})
    files["wrong.json"] = json.dumps(KEYS | {"kdp720/ip_eval/fps": "5"})
    for more in (files, {"yolo/model_fx_report.html": HTML}):
        for name, content in more.items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_text(content)
        bench.ingest(tmp_path / "in")
    assert bench.rows(
        "SELECT config, device, status, fps, latency_ms, n_cpu_nodes, origin FROM toolchain_reports ORDER BY 1"
    ) == [
        ("none", "unknown", "failed", None, None, None, "estimated"),
        ("old", "unknown", "ok", 50, 20, 3, "estimated"),
        ("text", "kdp720", "ok", 50, 20, 1, "estimated"),
        ("wrong.json", "kdp720", "failed", None, None, 2, "estimated"),
        ("yolo", "kdp720", "ok", 50, 20, 2, "estimated"),
    ]
    nodes = "SELECT node, backend, runtime_ms FROM toolchain_report_nodes WHERE config = 'yolo' ORDER BY 1"
    assert bench.rows(nodes) == [("a&b", "f", 1.5), ("c", "f", None)]


def test_a_row_that_is_closed_twice_or_never_opened_counts_once(tmp_path):
    clean, _ = read(tmp_path / "report.html", HTML)
    assert len(clean) == 3
    assert read(tmp_path / "report.html", HTML.replace("</tr>", "</tr></tr>"))[0] == clean
    unopened, _ = read(tmp_path / "report.html", HTML.replace("<tr>", ""))
    assert [row.get("node") for row in unopened] == [None, "a&b", "c"]


def test_reports_pasted_with_no_break_spaces_read_like_clean_ones(bench):
    bench.ingest(*(bench.drop(name, text.replace(" ", "\xa0")) for name, text in (("a.txt", TEXT), ("b.txt", LEGACY))))
    found = bench.rows("SELECT config, fps, latency_ms, n_cpu_nodes FROM toolchain_reports ORDER BY 1")
    assert found == [("a", 50, 20, 1), ("b", 50, 20, 3)]
    assert bench.rows("SELECT DISTINCT backend FROM toolchain_report_nodes") == [("f",)]


@pytest.mark.samples
def test_real_reports_give_their_stated_values(bench):
    assert {outcome.status for outcome in bench.ingest(SAMPLES / "kneron/reports")} == {"ok"}
    assert bench.rows(
        "SELECT platform, fps, latency_ms, toolchain_version, n_cpu_nodes FROM toolchain_reports ORDER BY fps"
    ) == [
        (530, 14.3784, 69.5489, "v0.32.1", 2),
        (520, 21.352, 46.8341, "v0.23.0", 1),
        (None, 22.5861, 44.2751, None, 1),
        (None, None, None, "v0.32.0", None),
    ]
    sums = "count(runtime_ms), sum(mac_cycles), round(sum(runtime_ms), 4), "
    sums += "sum(rdma_bytes), sum(wdma_bytes), sum(weight_bytes)"
    assert bench.rows(f"SELECT count(*), {sums} FROM toolchain_report_nodes GROUP BY platform ORDER BY platform") == [
        (35, 0, *[None] * 5),
        (642, 484, 16988534, 81.7734, 92738656, 67809600, 4617248),
    ]


def test_timestamps_and_stray_lines_change_nothing_and_a_cut_figure_is_none(bench):
    bench.drop("stamped.txt", "".join(f"[2026-03-19 10:00:01] {line}" for line in TEXT.splitlines(True)))
    bench.drop("noisy.txt", f"batch size = 1\n{TEXT}")
    bench.drop("cut.txt", LEGACY.partition("0\n")[0])
    assert [outcome.status for outcome in bench.ingest()] == ["partial", "ok", "ok"]
    assert bench.rows("SELECT config, fps FROM toolchain_reports ORDER BY 1") == [
        *(("cut", None), ("noisy", 50), ("stamped", 50))
    ]


def test_the_evaluators_output_result_form_is_read(bench):
    lines = ["===== Configuration =====", "MAC# = 512", "RDMA_bandwidth_GBPs = 4 GB/s", "===== Output result ====="]
    lines += ["output_fps = 40", "output_total_time = 25 ms", "", "output_total_time_no_Sync = 26 ms", ""]
    bench.ingest(bench.drop("kdp720/net.txt", "\n".join(lines)))
    assert bench.rows("SELECT status, fps, latency_ms, rdma_gb_s FROM toolchain_reports") == [("ok", 40, 25, 4)]
