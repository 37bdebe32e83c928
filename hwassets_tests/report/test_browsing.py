"""What a reader does with one report, in each browser."""

import csv
import io
import json
import math
import random
import re
from contextlib import redirect_stdout

import pytest
from playwright.sync_api import expect

from hwassets.cli.main import run
from hwassets.output.figures import UNIT_FAMILIES, change, with_unit
from hwassets.report.page import write_report
from hwassets_tests.gemm.ck_files import record
from hwassets_tests.support.bench import Bench
from hwassets_tests.support.browsers import BROWSERS, new_page
from hwassets_tests.support.server import wait_for

pytestmark = pytest.mark.browser

FORMULA = '=HYPERLINK("x"), µ'
LONG = "query_benchmarks.query_order_by.benchmark.QueryOrderBy.time_query_order_by"
NIGHTS = 110


def commit(night):
    return f"{night:03}e{night:03}"  # a spreadsheet would take it for a number


def seconds(night):
    """Each benchmark's level in that night."""
    return {
        FORMULA: 0.2,
        LONG: 987e-6,
        "mended": 0.003 if 20 <= night < 40 else 0.001,
        "half mended": 0.001 if night < 50 else 0.004 if night < 75 else 0.002,
        "much slower": 1e-6 if night < 60 else 128e-6,
        "slower": 1e-6 if night < 90 else 6.75e-6,
    } | {f"steady benchmark {n}": 1e-5 * (n + 1) for n in range(30)}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    bench, noise, table = Bench(tmp_path_factory.mktemp("browsed") / "lab"), random.Random(0), io.StringIO()
    rows = [["date", "commit", *(f"{name} (s)" for name in seconds(0))]]
    for night in range(NIGHTS):
        values = (f"{level * noise.gauss(1, 0.004):.5g}" for level in seconds(night).values())
        rows.append([f"2026-{1 + night // 28:02}-{1 + night % 28:02}", commit(night), *values])
    csv.writer(table).writerows(rows)
    bench.drop("rig/history.csv", table.getvalue())
    shapes = [(16 * (n + 1), 4096, 1024) for n in range(12)]
    bench.drop("a/sweep.log", "".join(record(64, shape, ms=900) for shape in shapes))
    bench.drop("b/sweep.log", "".join(record(64, shape, ms=450) for shape in shapes[:3]))
    bench.ingest()
    write_report(bench.lab)
    return bench


@pytest.fixture(scope="module", params=BROWSERS)
def browser_page(request, lab, tmp_path_factory):
    with new_page(request.param, downloads := tmp_path_factory.mktemp("downloads")) as page:
        page.errors, page.downloads = [], downloads
        page.on("pageerror", lambda error: page.errors.append(error))
        yield page


@pytest.fixture
def visit(browser_page, lab):
    def open_view(state="", width=1200):
        browser_page.goto("about:blank")
        browser_page.set_viewport_size({"width": width, "height": 800})
        browser_page.goto(f"{(lab.root / 'reports/report.html').as_uri()}#{state}")
        return browser_page

    yield open_view
    assert browser_page.errors == []


def cells(page, heading):
    return page.locator(f"#view td[data-heading='{heading}']")


def saved(page, button):
    """Playwright is not told of Firefox's downloads, so this watches their folder."""

    def finished():
        files = set(page.downloads.iterdir()) - before
        return [file for file in files if file.suffix not in (".part", ".crdownload") and file.stat().st_size]

    before = set(page.downloads.iterdir())
    page.locator("#view").get_by_role("button", name=button).first.click()
    [file] = wait_for(finished, 60)
    return file.read_bytes()


def saved_rows(page, button):
    return list(csv.DictReader(io.StringIO(saved(page, button).decode("utf-8-sig"))))


def test_columns_sort_by_value_and_the_keyboard_stays_on_the_heading(visit):
    page = visit("view=table&name=changes")
    page.get_by_role("button", name="size").focus()
    page.keyboard.press("Enter")
    slower = [f"{ratio} times as slow" for ratio in ("128", "6.8", "3.0", "2.0")]
    sizes = [*slower, "2.0 times as fast", "3.0 times as fast"]
    expect(cells(page, "size")).to_have_text(sizes)
    page.keyboard.press("Enter")
    expect(cells(page, "size")).to_have_text(sizes[::-1])

    page = visit("view=table&name=latest_benchmarks&latest_benchmarks.sort=-value")
    expect(cells(page, "subject").first).to_have_text(FORMULA)
    assert cells(page, "subject").all_inner_texts()[1:4] == ["half mended", "mended", LONG]


def test_the_page_prints_figures_as_python_does(visit):
    page, draw = visit("view=table&name=best_kernels"), random.Random(1)
    expect(cells(page, "throughput").first).to_have_text("149.1 MFLOPS")  # 2 * 16 * 4096 * 1024 in 0.9 s
    units = ["", "us", "tokens/s", "s/op", *(unit for family in UNIT_FAMILIES for unit in family)]
    figures = [(10 ** draw.uniform(-9, 10), draw.choice(units)) for _ in range(500)]
    figures += [(0.99998, ""), (0, "s"), (999.99, "us")]
    assert page.evaluate("all => all.map((one) => withUnit(...one))", figures) == [with_unit(*one) for one in figures]
    changes = [(math.expm1(draw.gauss(0, draw.choice([0.01, 0.3, 3]))), draw.random() < 0.5) for _ in range(500)]
    assert page.evaluate("all => all.map((one) => changeText(...one))", changes) == [change(*one) for one in changes]


def test_a_fix_has_its_own_mark_and_a_partial_one_gives_the_size_that_is_left(visit):
    page = visit()
    expect(page.locator("#attention")).to_contain_text("half mended 2.0 times as slow (at first 4.0 times as slow)")
    page = visit("view=table&name=changes&changes.q=fixed")
    cells(page, "change id").get_by_role("link").click()
    expect(page.locator("#view .annotation")).to_have_text([f"fixed by {commit(40)}", commit(20)])


def test_a_preview_says_how_many_rows_there_are_and_sorts_them_all(visit):
    preview = visit().locator("[data-table=latest_benchmarks]")
    expect(preview).to_contain_text("The first 5 of 36 rows")
    for _ in ("largest first", "smallest first"):
        preview.get_by_role("button", name="value").click()
    expect(preview.locator("td[data-heading=subject]").first).to_have_text("slower")


def test_a_devices_filter_has_all_its_shapes_and_a_shape_is_found_as_any_log_prints_it(visit):
    page = visit("view=topic&column=shape")
    for device, count in (("a", 12), ("b", 3)):
        page.get_by_label("any device").select_option(device)
        expect(cells(page, "shape")).to_have_count(count)
    for typed in (
        "32\u00d74096\u00d71024",
        "4096x32x1024",
        "32,4096,1024",
        "32 x 4,096 x 1,024",
        "M=32 N=4096 K=1024",
        '"m": 32, "n": 4096, "k": 1024',
    ):
        page.get_by_label("Search the report").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("#view h2")).to_have_text(f"Found for “{typed}”")
        expect(page.locator("[data-table=shape] td[data-heading=shape]")).to_have_text(["32x4096x1024"])


def test_search_finds_any_commit_by_its_whole_hash_and_a_series_by_its_name(visit):
    page = visit(f"view=search&q={commit(33)}{'f' * 33}")
    page.locator("[data-table=runs]").get_by_role("link", name="compare").click()
    expect(page.locator("input[name=a]")).to_have_value(f"commit={commit(32)}")
    page = visit("view=search&q=time_query_order_by")
    expect(page.locator("[data-table=series] td[data-heading=subject]")).to_have_text(LONG)


def test_a_source_shows_the_cell_under_its_columns_name_and_its_link_is_never_cut(visit, lab):
    page = visit("view=table&name=series&series.q=benchmark+29", width=700)
    source = (
        page.get_by_role("row").filter(has_text="benchmark 29").get_by_role("link", name=f"history.csv:{NIGHTS + 1}")
    )
    expect(source).to_be_in_viewport(ratio=1)
    source.click()
    last_cell = (lab.root / "inbox/rig/history.csv").read_text().split()[-1].split(",")[-1]
    expect(page.locator("#view p.cited")).to_have_text(f"steady benchmark 29 (s): {last_cell}")


@pytest.mark.parametrize("sides", [(f"commit={commit(45)}", f"commit={commit(95)}"), ("device=a", "device=b")])
def test_a_comparison_has_the_pairs_and_the_noise_of_the_command(visit, lab, sides):
    page = visit("view=compare")
    for name, side in zip("ab", sides, strict=True):
        page.locator(f"input[name={name}]").fill(side)
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#view code").last).to_have_text(f"hwassets compare {' '.join(sides)}")
    shown = {row["subject"].lstrip("'"): row for row in saved_rows(page, "Rows as CSV")}
    with redirect_stdout(io.StringIO()) as printed:
        run(["--lab", str(lab.root), "compare", *sides, "--format", "json"])
    pairs = {pair["subject"]: pair for pair in json.loads(printed.getvalue()) if pair["b_better_by"]}
    assert shown.keys() == pairs.keys()
    for subject, pair in pairs.items():
        verdict = {None: "noise unknown", False: "within noise", True: "worse"}[pair["is_beyond_noise"]]
        assert shown[subject]["verdict"] == verdict
        assert 1 + float(shown[subject]["worse_by"]) == pytest.approx(1 / pair["b_better_by"], 1e-5)
        assert float(shown[subject]["noise_percent"] or 0) == pytest.approx(
            100 * math.expm1(pair["log_noise"] or 0), 0.05
        )


def test_rows_and_points_are_saved_with_users_text_as_text_and_a_chart_as_a_picture(visit):
    page = visit("view=table&name=series&series.q=steady")
    assert len(saved_rows(page, "Rows as CSV")) == 30
    page.get_by_label("Filter series").fill("hyperlink")
    page.get_by_role("link", name="history", exact=True).click()
    points = saved_rows(page, "Points as CSV")
    assert [point["commit"] for point in points] == [f"'{commit(night)}" for night in range(NIGHTS)]
    assert (points[0]["subject"], float(points[0]["value"])) == (f"'{FORMULA}", pytest.approx(0.2, 0.02))
    assert saved(page, "Picture").startswith(b"\x89PNG")


def test_a_zoom_keeps_its_axis_and_is_in_the_link(visit):
    page = visit("view=table&name=series&series.q=half")
    page.get_by_role("link", name="history", exact=True).click()
    area = page.locator("#view .nsewdrag").bounding_box()
    middle = area["y"] + area["height"] / 2
    page.mouse.move(area["x"] + area["width"] * 44.8 / NIGHTS, middle)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] * 49.2 / NIGHTS, middle, steps=5)
    page.mouse.up()
    for _ in ("zoomed", "opened from the link"):
        expect(page.locator("#view .xtick")).to_have_text([re.compile(commit(night)) for night in range(45, 49)])
        page = visit(page.url.partition("#")[2])
    page.get_by_role("button", name="Zoom out").click()
    expect(page.locator("#view .annotation")).to_have_text([commit(50), f"{commit(75)} (improved)"])


def test_back_returns_to_the_same_row(visit):
    page = visit("view=runs")
    page.get_by_role("button", name="Show more").click()
    link = page.get_by_role("row").filter(has_text=commit(9)).get_by_role("link", name="compare")
    link.click()
    expect(page.locator("nav [aria-current]")).to_have_text("Compare")
    page.go_back()
    expect(link).to_be_in_viewport()
    assert link.evaluate("link => link === document.activeElement")


def test_the_current_tab_is_marked_and_in_reach_on_a_phone(visit):
    page = visit(width=420)
    for tab in page.locator("nav a").all()[::-1]:
        expect(tab).to_be_in_viewport(ratio=1)
        tab.click()
        expect(page.locator("nav [aria-current]")).to_have_text(tab.inner_text())
