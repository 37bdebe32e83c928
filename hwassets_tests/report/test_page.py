import json

import numpy as np
import pytest
from playwright.sync_api import expect

from hwassets.output.figures import scale_of
from hwassets.report import page as report_page
from hwassets.report import series
from hwassets_tests.gemm.ck_files import kernel
from hwassets_tests.models.onnx_files import dense
from hwassets_tests.report.sweeps import NASTY
from hwassets_tests.support.reports import report_blocks
from hwassets_tests.toolchain.report_files import KEYS


def opened(bench, request, width=1200):
    bench.cli("report")
    page = request.getfixturevalue("page")  # only now: its event loop would be in Dagster's way
    page.troubles = []
    for event in ("pageerror", "dialog", "requestfailed", "console"):
        page.on(event, lambda trouble: page.troubles.append(trouble))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((bench.root / "reports/report.html").as_uri())
    return page


def drawn(page):
    expect(page.locator("#view .scatterlayer .point").first).to_be_visible()
    return page.evaluate("document.querySelector('#view .js-plotly-plot').data[0]")


@pytest.mark.browser
def test_a_regression_leads_to_its_history_its_commit_and_its_line(nights, request):
    page = opened(nights, request)
    expect(page.locator("#attention .status > summary")).to_have_text(
        "2 kernels 2.0 times as slow on gpu, c7..c8, driver unchanged (synthetic)"
    )
    expect(page.locator("#attention .annotation")).to_have_text(["driver <b>old → new", "c8"])
    expect(page.locator("#attention")).to_contain_text("inbox/gpu/<i>junk is refused")
    expect(page.locator("#attention .why li").first).to_contain_text("<b>gemm(float *, int) accounts for all of the")

    page.locator("#attention .legend").get_by_text(f"{NASTY} 4096x4096x4096").click()
    expect(page.locator("#view h2")).to_have_text(f"{NASTY} 4096x4096x4096")
    assert drawn(page)["y"] == pytest.approx([4] * 8 + [8] * 4, rel=0.01)
    page.locator("#view .scatterlayer .point").nth(4).hover(force=True)
    for part in (NASTY, "commit c4", "driver <b>old → new"):
        expect(page.locator(".hovertext")).to_contain_text(part)

    page.reload()  # as a colleague who was sent the link
    expect(page.locator("#view .annotation").last).to_have_text("c8")
    page.locator("#view .scatterlayer .point").nth(8).click(force=True)
    lines = (nights.root / "inbox/gpu/8/sweep.log").read_text().splitlines()
    number = next(number for number, line in enumerate(lines, 1) if NASTY in line) - 1
    expect(page.locator("#view h2")).to_have_text(f"inbox/gpu/8/sweep.log, line {number}")
    expect(page.locator("#view pre")).to_contain_text(lines[number].strip())
    assert (page.troubles, page.locator("img, i:text('junk')").count()) == ([], 0)


@pytest.mark.browser
def test_a_shape_is_found_and_a_sorted_and_filtered_table_is_in_the_url(nights, request):
    page = opened(nights, request)
    page.get_by_label("Search the report").fill("2048x")
    page.keyboard.press("Enter")
    page.locator("[data-table=shape]").get_by_text("2048x4096x4096").click()
    best = page.locator("[data-table=best_kernels]")
    expect(page.locator("#view h2")).to_have_text("2048x4096x4096")
    tflops = float(best.locator("[data-heading=throughput]").inner_text().removesuffix(" TFLOPS"))
    assert tflops == pytest.approx(2 * 2048 * 4096**2 / 0.5e9, rel=0.01)
    best.get_by_text("1x64x32", exact=True).click()
    expect(best).to_contain_text(kernel(1))
    expect(page.locator("#view .ytick").last).to_contain_text(NASTY[:20])

    page.get_by_role("link", name="Series", exact=True).click()
    page.get_by_role("button", name="latest", exact=True).click()
    expect(page.locator("td[data-heading=subject]").first).to_have_text(f"{NASTY} 4096x4096x4096")
    page.goto(f"{page.url}&series.q=2048&series.is.status=ok")
    expect(page.locator("td[data-heading=subject]")).to_have_text([f"{n}x64x32 2048x4096x4096" for n in (2, 1)])
    assert page.troubles == []


@pytest.mark.browser
def test_every_view_fits_a_phone_and_a_model_has_its_targets_sweep_and_profile(nights, request):
    nights.configure('[models]\ndevices = ["cpu"]\nbenchmark_seconds = 0.02\nthreads = [1, 2]\ninputs.pair = "x.npz"')
    np.savez(nights.root / "x.npz", x=np.ones((4, 300), "f"), labels=[0, 0, 0, 1])
    nights.drop("pair.onnx", dense(("n", 300)).SerializeToString())
    nights.drop("pair_O2.onnx", dense(("m", 300)).SerializeToString())
    nights.drop("report.json", json.dumps(KEYS))
    nights.drop("net.onnx", dense().SerializeToString())
    nights.cli("materialize", "onnx_benchmarks", "onnx_scores", "onnx_comparisons")
    nights.cli("materialize", "onnx_profile", "--config", "net")
    page = opened(nights, request, 420)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 31)")
    expect(page.locator("#attention .scatterlayer")).to_be_in_viewport(ratio=1)
    home = page.url
    for address in page.locator("nav a").evaluate_all("links => links.map(link => link.hash)")[1:]:
        page.goto("about:blank")
        page.goto(home + address)
        expect(page.locator("#view td").first).to_be_in_viewport()
        expect(page.locator("nav [aria-current]")).to_have_attribute("href", address)
        expect(page.locator("nav [aria-current]")).to_be_in_viewport(ratio=1)
        assert (
            page.evaluate("Math.max(...[...document.querySelectorAll('html, .scroll')].map(e => e.scrollWidth))") <= 420
        )
    assert page.locator("td.estimated").count() > 0
    page.goto(f"{home}#view=topic&column=model&value=net")
    measured = nights.rows("SELECT threads, latency_p50_ms FROM onnx_benchmarks WHERE config = 'net' ORDER BY threads")
    line = drawn(page)
    factor, _ = scale_of(max(ms for _, ms in measured), "ms")
    assert (line["x"], line["y"]) == (
        [n for n, _ in measured],
        pytest.approx([ms * factor for _, ms in measured], 1e-5),
    )
    tables = page.locator("[data-table]").evaluate_all("tables => tables.map(table => table.dataset.table)")
    assert tables == ["what_to_ship", "where_to_run", "model_scaling", "slowest_operators"]
    page.goto("about:blank")
    page.goto(f"{home}#view=topic&column=model&value=pair")
    front = drawn(page)
    assert (front["y"][0], front["text"][0] in ("float32", "pair_O2"), page.troubles) == (0.75, True, [])


def test_a_report_that_would_be_too_large_says_what_it_leaves_out(nights, monkeypatch):
    monkeypatch.setattr(series, "_MAX_POINTS", 8 * 5)
    nights.cli("report")
    path = nights.root / "reports/report.html"
    histories = [
        one for name, own in report_blocks(nights.root).items() if name.startswith("hist") for one in own.values()
    ]
    assert sorted((len(one["values"]), one["isCut"]) for one in histories) == [(5, True)] * 4 + [(12, False)] * 4
    assert "4 histories have only their latest runs" in path.read_text()

    monkeypatch.setattr(report_page, "MAX_BYTES", len(report_page.get_plotlyjs().encode()) + 700_000 + 9_000)
    nights.cli("report")
    assert "It has 0 of 1 plots. For the others, run <code>hwassets up</code>" in path.read_text()
    assert len(report_blocks(nights.root)["table best_kernels"]["shape"]) == 2
