import csv
import ctypes
import json
import math
import os
import sys
from pathlib import Path

import lightgbm
import pytest

from hwassets_tests.docs.pages import blocks, section
from hwassets_tests.gemm import ck_files
from hwassets_tests.gemm.toy_sweeps import HEADER, SHAPES, row, table
from hwassets_tests.support.bench import shared_lab

CONFIG = "custom_gemm-fp16-rcr"
UNITS = "[devices.gpu]\ncompute_units = 8\n"


@shared_lab
def trained(bench):
    bench.configure(UNITS)
    bench.drop("gpu/sweep.csv", table())
    bench.drop("few/sweep.csv", table(SHAPES[:9]))
    bench.cli("materialize", "gemm_picker_scores")


def picks(bench, *arguments, status=0):
    return json.loads(bench.cli("cktile", "pick", *arguments, "--format", "json", status=status).out)


def names(bench, *arguments):
    return [pick["kernel_name"] for pick in picks(bench, *arguments)]


def test_a_new_shape_gets_an_estimate_and_a_measured_one_its_results(trained):
    new, other, measured = picks(trained, "64x512x8192", "1024x2048x100", "16x256x128")
    assert list(new)[:3] == ["m", "n", "k"]
    assert (new["rank"], new["kernel_name"], new["basis"], new["origin"]) == (1, "t64s4", "predicted", "estimated")
    assert (new["distance"], new["nearest_shape"], new["tflops"]) == (1, "64x256x8192", None)
    assert other["kernel_name"] == "t256s2"
    assert (measured["kernel_name"], measured["basis"], measured["tflops"]) == ("t16s2", "measured", 100)
    assert (measured["distance"], measured["origin"]) == (0, "imported")
    assert trained.value("select count(*) from gemm_best where device = 'gpu'") == len(SHAPES)
    assert "nothing was measured near 64x65536x128" in trained.cli("cktile", "pick", "64x65536x128").err


def test_the_docs_suite_measures_the_likely_winners_and_then_the_rest(trained):
    [(_, suite)] = blocks(section("gemm-picker.md", "`pick`"), "toml")
    suite = suite.replace('"3000x4096x4096", "16x7168x2048"', '"64x512x8192"').replace('"cuda"', '"cpu"')
    trained.configure(suite.replace("mi300x", "gpu").replace("[suites", "compute_units = 8\n[suites"))
    # It stands in for the GPU, and looks up what each kernel would do.
    (trained.root / "all.csv").write_text(table([(64, 512, 8192)]))
    driver = trained.root / "time-kernels"
    driver.write_text("#!/bin/sh\nhead -n 1 all.csv\ngrep -o 't[0-9]*s[24]' | grep -f - all.csv\n")
    driver.chmod(0o755)
    best = "SELECT kernel_name FROM gemm_best WHERE m = 64 AND n = 512"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        assert "5 results" in trained.cli("run", "tune").out
        assert trained.value(best) == "t64s4"
        assert "1 result" in trained.cli("run", "tune", "--force").out
    assert trained.value(best) == "t64s4"
    done = trained.cli("cktile", "pick", "64x512x8192", "--unmeasured")
    assert (done.out, "nothing is left to measure on 64x512x8192" in done.err) == ("", True)


def test_the_pairs_file_lists_each_shapes_picks_in_order(trained, tmp_path):
    trained.cli("cktile", "pick", "64x512x8192", "12x512x200", "--top", 2, "--pairs", tmp_path / "new" / "pairs.json")
    assert json.loads((tmp_path / "new" / "pairs.json").read_text()) == {
        "64x512x8192": ["t64s4", "t64s2"],
        "12x512x200": ["t16s2", "t16s4"],
    }
    own = trained.root / "store" / "pairs.json"
    assert "the lab's own data" in trained.cli("cktile", "pick", "1x1x1", "--pairs", own, status=2).err


def test_candidates_are_ranked_by_their_traits_though_never_seen(trained, tmp_path):
    a, b, file = (72, 512, 8000), (600, 512, 160), tmp_path / "candidates.csv"
    rows = [
        *(row(a, 16, 4), row(a, 64, 4, "=new"), row(a, 64, 2, "slower"), row(a, 64, 4, "unpadded", "false")),
        *(row(b, 64, 2), row(b, 256, 2, "big"), row(b, 256, 2, "other").replace("fp16", "bf16")),
    ]
    file.write_text("\n".join([HEADER, *rows, ""]))
    assert names(trained, "--candidates", file, "--top", 9) == ["=new", "slower", "t16s4", "big", "t64s2"]
    printed = trained.cli("cktile", "pick", "72x512x8000", "1x2x3", "--candidates", file, "--format", "csv", status=1)
    assert [one["kernel_name"] for one in csv.DictReader(printed.out.splitlines())] == ["'=new"]
    assert "there is no candidate for 1x2x3" in printed.err
    assert "left out 1 row of another type or layout" in printed.err


def test_a_known_candidate_needs_only_its_name(trained, tmp_path):
    (file := tmp_path / "c.csv").write_text("Kernel;M;N;K\nt16s2;70;512;5000\nt64s4;70;512;5000\nt64s4;8;256;128\n")
    assert [(one["kernel_name"], one["basis"]) for one in picks(trained, "--candidates", file)] == [
        ("t64s4", "predicted"),
        ("t64s4", "measured"),
    ]
    assert [one["batch_count"] for one in picks(trained, "--candidates", file, "--batch", 8)] == [8, 8]
    assert "overwritten" in trained.cli("cktile", "pick", "--candidates", file, "--pairs", file, status=2).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kernel,m,n\na,1,2\n", "no header with the columns kernel, m, n, k"),
        ("kernel,m,n,k\na,1,2,3\nb,1,x,3\n", "line 3: n is 'x'"),
        ("kernel,m,n,k\n", "it has no row to use"),
    ],
)
def test_damaged_candidates_are_refused_by_name(trained, tmp_path, text, cause):
    (file := tmp_path / "c.csv").write_text(text)
    error = trained.cli("cktile", "pick", "--candidates", file, status=2).err
    assert str(file) in error
    assert cause in error


def test_newer_results_count_at_once_and_a_plain_materialize_trains_again(trained):
    shape, other = (64, 256, 8192), (64, 512, 8192)
    rows = f"{row(shape, 64, 4)},,failed\n{row(other, 256, 2)},5,ok\n"
    trained.ingest(trained.drop("gpu/new.csv", f"{HEADER},tflops,status\n{rows}"))
    assert "t64s4" not in names(trained, "64x256x8192", "--top", 9)
    printed = trained.cli("cktile", "pick", "64x512x8192", "--top", 2, "--format", "json")
    assert [one["kernel_name"] for one in json.loads(printed.out)] == ["t256s2", "t64s4"]
    assert "the picker is out of date" in printed.err
    trained.drop("third/sweep.csv", table())
    trained.cli("materialize")
    assert trained.rows("select device, n_results, out_of_date from gemm_picker") == [
        ("gpu", 6 * len(SHAPES) - 1, None)
    ]


def test_too_few_shapes_give_the_reason(trained):
    assert (
        "too few shapes: a picker needs 10" in trained.cli("cktile", "pick", "1x1x1", "--device", "few", status=1).err
    )
    assert "gpu / " + CONFIG in trained.cli("cktile", "pick", "1x1x1", "--device", "absent", status=2).err
    assert "'4x0x4' is not a shape" in trained.cli("cktile", "pick", "4x0x4", status=2).err


def test_a_damaged_picker_is_named(trained):
    [path] = (trained.root / "store" / "artifacts").glob("*.npz")
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:1000])
    assert f"{path} cannot be read" in trained.cli("cktile", "pick", "1x1x1", status=1).err


def test_the_scores_are_held_out_and_beat_the_baselines(trained):
    scores = {one["method"]: one for one in trained.sql("from gemm_picker_scores")}
    assert scores["picker"]["mean_efficiency"] == 1
    assert scores["picker"]["n_shapes"] == len(SHAPES)
    assert scores["best_fixed_kernel"]["mean_efficiency"] < 0.8
    assert scores["best_fixed_kernel"]["picker_gain"] == pytest.approx(
        1 - scores["best_fixed_kernel"]["mean_efficiency"]
    )
    assert (trained.root / "exports/gemm_picker_scores/gpu" / f"{CONFIG}.png").read_bytes().startswith(b"\x89PNG")


def test_a_picker_that_adds_nothing_is_warned_of(bench):
    """One kernel always wins, and the results of a branch must not change that."""
    runs = [(shape, tile, speed) for shape in SHAPES[:12] for tile, speed in ((16, 9), (64, 5))]
    bench.drop("gpu/a.csv", f"{HEADER},tflops\n" + "".join(f"{row(s, tile, 2)},{x}\n" for s, tile, x in runs))
    bench.ingest()
    branch = bench.root.parent / "b.csv"
    branch.write_text(f"{HEADER},tflops\n" + "".join(f"{row(s, 256, 2)},50\n" for s in SHAPES[:12]))
    bench.ingest(branch, device="gpu", labels={"branch": "faster"})
    assert "the picker does not beat" in bench.cli("materialize", "gemm_picker_scores").out
    assert "reaches 100.0%, and the baseline" in bench.cli("check").out
    printed = bench.cli("cktile", "pick", "9x300x200")
    assert "t16s2" in printed.out
    assert "does not beat best_fixed_kernel or nearest_shape" in printed.err
    assert "set devices.NAME.compute_units" in printed.err


def test_lightgbms_c_library_scores_alike_from_the_exported_files_alone(trained):
    folder, (m, n, k) = trained.root / "exports/gemm_picker/gpu" / CONFIG, (70, 500, 3000)
    described = json.loads((folder / "features.json").read_text())
    library = ctypes.CDLL(str(next(Path(lightgbm.__file__).parent.rglob("lib_lightgbm.so"))))
    model, count, score, scores = ctypes.c_void_p(), ctypes.c_int64(), ctypes.c_double(), {}
    assert not library.LGBM_BoosterCreateFromModelfile(bytes(folder / "model.txt"), *map(ctypes.byref, (count, model)))
    kernels = {}
    for kernel in csv.DictReader((folder / "kernels.csv").read_text().splitlines()):
        values = kernels[kernel["kernel_name"]] = {"m": m, "n": n, "k": k, "batch": 1}
        for feature in described["features"]:
            if feature["from"] == "kernel":
                values[feature["name"]] = float(kernel[feature["name"]] or "nan")
            elif feature["from"] == "formula":
                values[feature["name"]] = eval(feature["formula"], vars(math) | described["constants"], values)
    for name, values in kernels.items():
        for ratio in (feature for feature in described["features"] if feature["from"] == "ratio"):
            values[ratio["name"]] = values[ratio["of"]] / min(other[ratio["of"]] for other in kernels.values())
        cells = (ctypes.c_float * len(values))(*(values[feature["name"]] for feature in described["features"]))
        results = map(ctypes.byref, (count, score))
        assert not library.LGBM_BoosterPredictForMat(model, cells, 0, 1, len(cells), 1, 0, 0, -1, b"", *results)
        scores[name] = round(score.value, 4)
    assert described["constants"] == {"compute_units": 8}
    assert scores == {one["kernel_name"]: one["score"] for one in picks(trained, f"{m}x{n}x{k}", "--top", 9)}


def test_the_same_seed_gives_the_same_model(trained):
    model = trained.root / "exports/gemm_picker/gpu" / CONFIG / "model.txt"
    first = model.read_text()
    trained.cli("materialize", "gemm_picker", "--device", "gpu", "--force")
    assert trained.rows(
        "select count(*), count(distinct data_version) from materializations where asset = 'gemm_picker' and n_rows > 0"
    ) == [(2, 1)]
    trained.configure(UNITS + "[gemm]\nseed = 1\n")
    trained.cli("materialize", "gemm_picker", "--device", "gpu")
    assert model.read_text().partition("end of trees")[0] != first.partition("end of trees")[0]


def test_an_unpadded_ck_tile_kernel_is_picked_only_where_its_tile_divides(bench):
    unpadded = ck_files.kernel(128)
    padded = unpadded.replace("False_False_False", "True_True_True")
    shapes = [(128 * i, 1024, 512 * i) for i in range(1, 13)]
    runs = (ck_files.record(shape=s, name=name, ms=ms) for s in shapes for name, ms in ((unpadded, 0.5), (padded, 0.7)))
    bench.drop("mi300x/sweep.log", "".join(runs))
    bench.drop("mi300x/rocminfo.txt", ck_files.rocminfo())
    bench.cli("materialize", "gemm_picker")
    assert bench.value("select compute_units from gemm_picker") == 304
    assert names(bench, "256x192x96", "--top", 2) == [unpadded, padded]
    assert names(bench, "200x192x96", "256x200x96", "256x192x104", "--top", 2) == [padded] * 3
    assert "K is a multiple of 8" in picks(bench, "256x192x100")[0]["caveat"]
