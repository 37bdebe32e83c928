from datetime import timedelta
from xml.etree import ElementTree as ET

import numpy as np
import pytest

from hwassets.lab.warehouse.publish import published
from hwassets.regressions.findings import findings
from hwassets.regressions.histories import find_series, histories
from hwassets.report import pictures
from hwassets.spmv import domain as spmv
from hwassets_tests.gemm.ck_files import kernel, record
from hwassets_tests.regressions.histories import START
from hwassets_tests.report.sweeps import NASTY, SHAPES


def texts(axes):
    return [text.get_text() for text in axes.texts if text.get_text()]


def test_a_history_has_the_median_and_range_of_repeats_and_leaves_out_other_branches(bench):
    rows = ["1,a,main,1", "1,a,main,2", "1,a,main,6", "2,b,main,3", "3,c,try,9"]
    bench.drop(
        "gpu/x.csv", "measured_at,commit,branch,value,benchmark,unit\n" + "".join(f"2026-01-0{r},fft,s\n" for r in rows)
    )
    bench.ingest()
    with published(bench.lab) as (database, _):
        [bars] = pictures.history(database, "fft", {}).containers
    assert bars.lines[0].get_ydata().tolist() == [2, 3]
    assert bars.lines[2][0].get_segments()[0][:, 1].tolist() == pytest.approx([1, 6])


def test_the_best_of_a_shape_has_a_history_across_its_kernels(bench):
    for night in range(12):
        times = {1: 1 if night < 8 else 3, 2: 2}
        bench.ingest(
            bench.drop(
                f"gpu/{night}.log", "".join(record(tile, SHAPES[0], ms=ms + night / 1e3) for tile, ms in times.items())
            ),
            measured_at=START + timedelta(days=night),
        )
    with published(bench.lab) as (database, _):
        found, _ = find_series(database, 9, subject="best")
        [best] = histories(database, dict.fromkeys(found, 20), findings(database))
    assert [point.value for point in best.points] == pytest.approx([1] * 8 + [2] * 4, rel=0.01)
    assert [place for place, _ in best.marks] == [8]


def test_each_kind_draws_the_right_values_with_names_and_a_legend_outside(nights):
    nights.configure("devices.gpu = { memory_bandwidth_gb_s = 1000, peak_tflops = { fp16 = 500 } }")
    spmv.DOMAIN.demo.write_files(nights.root)
    nights.ingest()
    kinds = {plot.name: plot for domain in nights.lab.catalog.domains for plot in domain.plots}
    with published(nights.lab) as (database, _):
        history = pictures.history(database, findings(database)[0].change_id, {})
        comparison = pictures.comparison(database, nights.lab.paths, "commit=c7", "commit=c8", {})
        roofline, energy = (pictures.declared(database, nights.lab.paths, kinds[k], {}) for k in ("roofline", "energy"))
    assert texts(history) == ["c8", "driver new"]
    assert history.containers[0].lines[0].get_ydata() == pytest.approx([1] * 8 + [2] * 4, rel=0.01)
    assert comparison.containers[0].lines[0].get_xdata() == pytest.approx([0.5] * 4, rel=0.02)
    assert sorted(texts(roofline)) == ["2048x4096x4096", "4096x4096x4096"]
    assert roofline.lines[-1].get_xydata()[:2] == pytest.approx(np.array([[250, 250], [500, 500]]))
    assert (set(texts(energy)), len(energy.containers)) == ({"laplace3d_160", "random_10000_1e-3"}, 2)
    for axes in (history, comparison, roofline, energy):
        axes.figure.draw_without_rendering()
        assert not axes.figure.legends[0].get_window_extent().overlaps(axes.get_tightbbox())


def test_plot_writes_three_forms_and_says_what_to_choose(nights, tmp_path):
    for name in ("a.svg", "b.svg", "c.PNG", "d.pdf"):
        nights.cli("plot", "history", f"{NASTY} 4096x4096x4096", "-o", tmp_path / name)
    assert ET.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert "Wrote" in nights.cli("plot", "history", "3x64x32 2048x4096x4096", "-o", tmp_path / "short.svg").out
    assert (tmp_path / "c.PNG").read_bytes()[1:4] == b"PNG"
    assert b"/Type3" not in (tmp_path / "d.pdf").read_bytes()
    nights.ingest(nights.drop("other/x.log", record(shape=SHAPES[0])))
    for arguments, status, said in (
        (["history", "4096x4096"], 2, "9 series fit '4096x4096'"),
        (["history", kernel(9)], 2, "part of no such subject"),
        (["roofline"], 2, "--device NAME from gpu, other"),
        (["roofline", "--device", "gpv"], 1, "did you mean gpu?"),
        (["energy"], 1, "nothing to draw"),
        (["compare", "gpu"], 2, "takes A B"),
        (["roofline", "-o", "x.jpg"], 2, "no .svg, .pdf or .png"),
    ):
        assert said in nights.cli("plot", *arguments, status=status).err
