import csv
import json

import pytest

from hwassets_tests.support.bench import shared_lab

# By the SHA-256 of their names, the first two shapes lie in one fold and the third in another.
RESULTS = {
    (16, 64, 64): {"small": 10, "even": 8.5, "-big": 2},
    (32, 64, 64): {"small": 10, "even": 9, "-big": 3},
    (8000, 64, 64): {"small": 10, "even": 70, "-big": 100},
}
CONFIG = "custom_gemm"


@shared_lab
def swept(bench):
    rows = [
        f"{name},{m},{n},{k},{tflops},16,{name != '-big'}"
        for (m, n, k), own in RESULTS.items()
        for name, tflops in own.items()
    ]
    bench.drop("gpu/sweep.csv", "\n".join(["kernel,m,n,k,tflops,tile_m,pad_m", *rows, ""]))
    bench.ingest()


def listed(bench, *arguments):
    return json.loads(bench.cli("cktile", "shortlist", *arguments, "--format", "json").out)


def test_each_kernel_is_the_one_that_adds_most(swept, tmp_path):
    kernels = listed(swept, "--count", 2, "-o", tmp_path / "shapes.csv")
    assert [(one["kernel_name"], one["n_shapes"]) for one in kernels] == [("even", 2), ("-big", 1)]
    assert [one["coverage"] for one in kernels] == pytest.approx([2.45 / 3, 2.75 / 3])
    # Chosen on the other fold, the first kernel is -big for the small shapes and small for the large one.
    assert kernels[0]["held_out_coverage"] == pytest.approx((0.2 + 0.3 + 0.1) / 3)
    shapes = list(csv.DictReader((tmp_path / "shapes.csv").read_text().splitlines()))
    assert [(one["m"], one["kernel_name"], one["efficiency"]) for one in shapes] == [
        ("16", "even", "0.85"),
        ("32", "even", "0.9"),
        ("8000", "'-big", "1.0"),
    ]
    assert "no kernel adds anything to the first 3" in swept.cli("cktile", "shortlist", "--count", 9).err


def test_weights_decide_and_an_unmeasured_shape_is_estimated_from_its_nearest(swept, tmp_path):
    (file := tmp_path / "calls.csv").write_text("m,n,k,count\n16,64,64,1\n8000,64,64,4\n8000,64,64,4\n8001,64,64,1\n")
    [kernel] = listed(swept, "--count", 1, "--weights", file, "-o", tmp_path / "shapes.json")
    assert (kernel["kernel_name"], kernel["origin"]) == ("-big", "estimated")
    assert kernel["coverage"] == pytest.approx((0.2 + 8 + 0) / 10)
    last = json.loads((tmp_path / "shapes.json").read_text())[-1]
    assert (last["m"], last["kernel_name"], last["nearest_shape"]) == (8001, None, "8000x64x64")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m,n,k,count\n1,1,1,-2\n", "line 2: count is '-2'"),
        ("m,n,k,count\n1,1,1,0\n", "every count in it is 0"),
        ("m,n,k,count,weight\n1,1,1,2,3\n", "both give a weight"),
    ],
)
def test_damaged_weights_are_refused_by_name(swept, tmp_path, text, cause):
    (file := tmp_path / "calls.csv").write_text(text)
    error = swept.cli("cktile", "shortlist", "--count", 1, "--weights", file, status=2).err
    assert str(file) in error
    assert cause in error


def test_the_asset_follows_its_settings_and_exports_each_shapes_kernel(swept):
    swept.configure('[gemm]\nshortlist_count = 1\nshortlist_weights = "calls.csv"\npickers = ["other/*"]\n')
    (swept.root / "calls.csv").write_text("m,n,k\n16,64,64\n")
    swept.cli("materialize", "gemm_shortlist")
    assert swept.rows("select kernel_name, coverage, held_out_coverage from gemm_shortlist") == [("small", 1, None)]
    (swept.root / "calls.csv").write_text("m,n,k\n8000,64,64\n")
    swept.cli("materialize")
    exports = swept.root / "exports/gemm_shortlist/gpu"
    assert [one["kernel_name"] for one in json.loads((exports / f"{CONFIG}.json").read_text())] == ["-big"]
    assert "8000,64,64,,'-big," in (exports / f"{CONFIG}.csv").read_text()
    assert swept.value("select count(*) from materializations where asset like 'gemm_picker%'") == 0
