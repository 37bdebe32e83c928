import gzip
import io
import json
import random
from datetime import datetime

import pandas as pd
import pytest

from hwassets.base.errors import Refusal
from hwassets_tests.gemm.ck_files import EXECUTABLE, SWEEP, benchmark_item, column, kernel, log, read, rocminfo

AITER = """gfx,cu_num,M,N,K,q_dtype_w,libtype,kernelId,splitK,us,kernelName,tflops,bw,errRatio
gfx942,80,1000,1000,1000,torch.int8,asm,0,3,20.0,_ZN5aiter_asm,100.0,200.0,0.2
gfx950,256,1000,1000,1000,torch.float8_e4m3fn,cktile,1,2,8.0,a8w8_bpreshuffle_cktile_x,250.0,500.0,0.0
"""


def structured(*benchmarks):
    rows = [
        {"kernel_name": kernel(), "m": 1000, "n": 1000, "k": 1000, "is_valid": True, "error": None} | b
        for b in benchmarks
    ]
    results = [{"kernel_config": {"name": kernel(), "pad_m": True}, "benchmarks": rows}]
    metadata = {"dtype": "fp16", "layout": "rcr", "timestamp": "2026-03-19 23:24:02"}
    return {"metadata": metadata, "problem_sizes": [{"m": 1, "n": 2, "k": 3}], "results": results}


def test_the_executables_csv(tmp_path):
    rows, _ = read(tmp_path, EXECUTABLE * 2)
    names = ("arch", "device", "rocm_version", "split_k", "measured_tflops", "layout", "source_line")
    assert column(rows, *names) == [("gfx942", "gfx942", "7.0.1", 2, 214.7484, "rcr", line) for line in (2, 4)]


def test_wrong_output_in_the_full_benchmark_is_invalid(tmp_path):
    rows, _ = read(tmp_path, SWEEP)
    assert column(rows, "invalid_reason") == [None, "the kernel's output is all zeros", "failed verification"]
    assert column(rows[:1], "gpu_index", "device", "time_ms", "config") == [
        (3, None, 0.0125, "gemm_universal-fp16-rcr")
    ]


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.replace(",", ";").replace(".", ","), id="german"),
        pytest.param(lambda text: "sep=;\n" + text.replace(",", ";"), id="sep line"),
        pytest.param(lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"), id="unicode text"),
        pytest.param(lambda text: "Nightly sweep,,\n\n" + text.replace("\n", ",,\n,,,\n"), id="title and empty cells"),
        pytest.param(lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"') + '"', id="all quoted"),
        pytest.param(
            lambda text: text.replace(",1024,", ',"1,024",').replace(",1374.38953472", ',"1,374.38953472"'), id="1,024"
        ),
        pytest.param(lambda text: text.replace(",", ";").replace(".", ",").replace(";1024;", ";1.024;"), id="1.024"),
        pytest.param(lambda text: text.replace("2097152", "2.09715E+06").replace(",4096,", ",4096.0,"), id="floats"),
        pytest.param(lambda text: text.replace("latency_ms", " Latency MS").replace(",False", ", FALSE"), id="case"),
    ],
)
def test_csv_saved_by_a_spreadsheet_reads_the_same(tmp_path, save):
    clean, (saved, notes) = read(tmp_path, SWEEP)[0], read(tmp_path, save(SWEEP))
    assert ([row | {"source_line": 0} for row in saved], notes.problems) == (
        [r | {"source_line": 0} for r in clean],
        [],
    )


def test_what_people_add_in_a_spreadsheet_is_no_result(tmp_path):
    head, first, *others = SWEEP.splitlines()
    lines = [
        f"note,{head}",
        f'"reran,\nsee log",{first}',
        *(f",{line}" for line in others),
        ",Total,0,3072,9,9,9,1,9,9,1,",
    ]
    rows, notes = read(tmp_path, "\n".join(lines) + "\n")
    assert (column(rows, "tile_m", "source_line"), notes.problems) == ([(64, 2), (96, 4), (128, 5)], [])
    assert "summary, 'Total'" in notes.warnings[0]


def test_ditto_marks_hide_no_row(tmp_path):
    head, *lines = SWEEP.splitlines()
    rows, _ = read(tmp_path, f"{head},note\n" + "".join(f'{line},"\n' for line in lines))
    assert column(rows, "tile_m") == [64, 96, 128]


def test_a_translated_truth_value_is_a_problem_that_says_what_to_write(tmp_path):
    _, notes = read(tmp_path, SWEEP.replace("True\n", "WAHR\n", 1))
    assert "'WAHR', neither true nor false; write it in English" in notes.problems[0].message


def test_a_number_that_could_be_read_two_ways_is_not_guessed(tmp_path):
    with pytest.raises(Refusal, match=r"line 2: M is '1\.024'.*decimals or thousands"):
        read(tmp_path, "kernel;M;N;K;latency_ms;tflops;non_zero\nk;1.024;8;8;2;3;1\n")


def test_damaged_rows_cost_only_themselves(tmp_path):
    good = SWEEP.splitlines(True)[1]
    rows, notes = read(tmp_path, SWEEP + good.replace("0.0125", "#DIV/0!") + '"' + good + good + good[:-20])
    assert (len(rows), [problem.line for problem in notes.problems]) == (4, [5, 6, 8])


def test_a_file_that_ends_inside_its_last_number(tmp_path):
    rows, notes = read(tmp_path, "M,N,K,us,kernelName,bw\n8,8,8,1.5,a,417.92\n8,8,16,1.5,a,41")
    assert (column(rows, "bandwidth_gb_s"), notes.problems[0].line) == ([417.92], 3)


def test_aiter(tmp_path):
    rows, _ = read(tmp_path, AITER)
    assert column(rows, "device", "arch", "config", "library", "latency_ms", "split_k", "variant", "tile_m") == [
        ("gfx942-80cu", "gfx942", "aiter_a8w8_bpreshuffle-int8", "asm", 0.02, None, "splitK=3", None),
        ("gfx950-256cu", "gfx950", "aiter_a8w8_bpreshuffle-fp8", "cktile", 0.008, 4, "splitK=2", None),
    ]
    assert [row["caveat"] is not None for row in rows] == [True, False]


@pytest.mark.parametrize("dump", [{"indent": 2}, {}, {"sort_keys": True, "indent": 1}])
def test_structured_json(tmp_path, dump):
    document = structured(
        {"avg_time_ms": 0.0, "tflops": 500.0},
        {"avg_time_ms": 0, "tflops": 0},
        {"avg_time_ms": 0.0, "tflops": float("inf")},
        {"avg_time_ms": 0.01, "tflops": 200.0, "is_valid": False},
        {"avg_time_ms": 0, "tflops": 0, "is_valid": False, "error": 'timeout {"m": 1}'},
    )
    rows, notes = read(tmp_path, json.dumps(document, **dump))
    assert column(rows, "is_valid") == [True, False, False, False, False]
    assert column(rows[:1], "time_ms", "bandwidth_gb_s", "pad_m") == [(0.004, None, False)]
    assert (rows[4]["invalid_reason"], notes.problems) == ('the benchmark failed: timeout {"m": 1}', [])
    assert rows[0]["measured_at"] == datetime.fromisoformat("2026-03-19T23:24:02")
    partial, _ = read(tmp_path, json.dumps(document["results"], **dump))
    assert column(partial, "config", "is_valid") == column(rows, "config", "is_valid")


def test_damaged_json_keeps_its_other_records(tmp_path):
    text = json.dumps(
        structured(*({"avg_time_ms": 2 / tflops, "tflops": tflops} for tflops in (1.0, 2.0, 4.0))), indent=1
    )
    rows, notes = read(tmp_path, text.replace('"tflops": 2.0', '"tflops": 2.0.0'))
    assert (column(rows, "measured_tflops"), len(notes.problems)) == ([1.0, 4.0], 1)
    assert text.splitlines()[rows[1]["source_line"] + 7].strip() == '"tflops": 4.0'
    for end in (text.index('"tflops": 4.0') + 11, text.rindex('"kernel_name"') - 8):
        rows, notes = read(tmp_path, text[:end])
        assert (column(rows, "measured_tflops"), len(notes.problems)) == ([1.0, 2.0], 1)


@pytest.mark.parametrize("sort_keys", [False, True])
def test_benchmark_json_counts_the_best_kernels_once(tmp_path, sort_keys):
    items = [benchmark_item(64), benchmark_item(128)]
    document = {"benchmark_metadata": {}, "kernel_results": items, "best_kernels_by_problem": {"p": items[0]}}
    rows, notes = read(
        tmp_path, json.dumps(document | {"performance_summary": {"best": items[0]}}, sort_keys=sort_keys)
    )
    assert column(rows, "kernel_name", "tile_m", "measured_tflops") == [(kernel(t), t, 214.75) for t in (64, 128)]
    assert notes.problems == []
    assert len(read(tmp_path, "// nightly\n" + json.dumps(document))[0]) == 2


def test_benchmark_csv_with_python_dicts(tmp_path):
    rows, _ = read(tmp_path, pd.DataFrame([benchmark_item(64)]).to_csv(index=False))
    assert column(rows, "m", "layout", "bandwidth_gb_s", "tile_m") == [(1024, "rcr", 629.15, 64)]


def upstream_parquet(run_id="0a1b2c3d4e5f"):
    shared = {"m": 1000.0, "n": 1000, "k": 1000, "dtype": "fp16", "layout": "rcr", "op_type": "gemm_universal"}
    shared |= {"arch": "unknown", "run_id": run_id, "pipeline": None, "pad_m": True, "bandwidth_gb_s": 0.0}
    frame = pd.DataFrame(
        [
            shared | {"kernel_name": kernel(), "measured_tflops": 500.0, "latency_ms": 0.0, "is_valid": False},
            shared | {"kernel_name": "novel", "measured_tflops": 100.0, "latency_ms": 0.02, "is_valid": True},
            shared | {"kernel_name": "novel", "measured_tflops": 100.0, "latency_ms": 0.02, "is_valid": False},
        ]
    )
    file = io.BytesIO()
    frame.to_parquet(file)
    return file.getvalue()


def test_upstreams_parquet(tmp_path):
    rows, _ = read(tmp_path, upstream_parquet())
    assert column(rows, "m", "is_valid", "time_ms", "pad_m", "arch", "caveat") == [
        (1000, True, 0.004, False, None, None),
        (1000, True, 0.02, None, None, None),
        (1000, False, None, None, None, None),
    ]
    assert read(tmp_path, gzip.compress(upstream_parquet()))[0] == rows
    assert "rounded time" in read(tmp_path, upstream_parquet(run_id=0))[0][0]["caveat"]


def test_rocminfo_takes_the_gpu_agents_own_values(tmp_path):
    [row], _ = read(tmp_path, rocminfo(gpus=4))
    names = ("hw_gfx_name", "hw_marketing_name", "hw_num_cus", "hw_l3_cache_kb", "hw_lds_capacity", "gpu_count")
    assert column([row], *names) == [("gfx942", "AMD Instinct MI300X", 304, None, 65536, 4)]
    flat = "".join(f"[12:00:00] {line.strip()}\r\n" for line in rocminfo(gpus=4).splitlines())
    assert read(tmp_path, flat)[0] == [row]
    assert "GPU-" not in str(row)


def test_rocminfo_keeps_different_gpus_apart(tmp_path):
    rows, _ = read(tmp_path, rocminfo() + rocminfo("gfx90a", "", 104))
    assert column(rows, "device", "hw_num_cus") == [("AMD Instinct MI300X", 304), ("gfx90a-104cu", 104)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\ufeff \r\n", "empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 5\n", "Git LFS"),
        ("transA;transB;m;n;k;hipblaslt-Gflops;us\nN;N;8;8;8;5.0;2.0\n", "hipblaslt-bench"),
        ("Problem,Provider,OperationKind,m,n,k,Runtime\n1,CUTLASS,gemm,8,8,8,2\n", "CUTLASS"),
        ("Launching kernel with args\nPerf: 0.5 ms, 3.7 TFlops, 12.5 GB/s, DeviceGemm<1, 2>\n", "ckProfiler"),
        (SWEEP.replace("latency_ms", "time"), "no column 'latency_ms'"),
        ("dear diary\n", "not one that hwassets reads"),
        (rocminfo(gpus=0), "no GPU"),
        (rocminfo()[: rocminfo().index("304") + 2], "no 'Compute Unit'"),
        (upstream_parquet()[:-9], "damaged Parquet"),
        ('{"kernel_config": ' + "[" * 100_000, "nested deeper"),
        (gzip.compress(b" " * 100_000_000, 9), "400 times its size"),
        (gzip.compress(b"\n" * 40_000_000, 1), "20 lines a byte"),
        (gzip.compress(log(64).encode())[:-8] + b"\1" * 8, "gzip stream is damaged"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_cause(tmp_path, content, cause):
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "clean",
    [
        *(log(64, 128), EXECUTABLE, SWEEP, AITER, rocminfo(), upstream_parquet()),
        json.dumps(structured({"avg_time_ms": 0.01, "tflops": 200.0})),
        json.dumps({"kernel_results": [benchmark_item(64)]}),
    ],
    ids=["log", "executable", "sweep", "aiter", "rocminfo", "parquet", "structured", "benchmark"],
)
def test_mutated_files_give_rows_or_a_refusal(tmp_path, clean):
    rng, accepted = random.Random(1), 0
    pieces = [b"", b"{", b"}", b'"', b",", b"\n", b"\0", b"\xff", b"9" * 30, b"-", b"e999", b"[]", b"null", b"\\ud800"]
    for _ in range(150):
        data = bytearray(clean if isinstance(clean, bytes) else clean.encode())
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data))
            data[start : start + rng.choice([0, 1, 1, 8])] = rng.choice(pieces)
        try:
            rows, _ = read(tmp_path, bytes(data))
        except Refusal:
            continue
        accepted += 1
        assert all(row.get("time_ms") is None or row["time_ms"] > 0 for row in rows)
    assert accepted


def test_half_a_surrogate_pair_costs_its_record_and_a_whole_one_is_text(tmp_path):
    names = ["a\ud800", "b\U0001f600", "c\\ud800"]
    document = structured(*({"kernel_name": name, "avg_time_ms": 1, "tflops": 2} for name in names))
    rows, notes = read(tmp_path, json.dumps(document))
    assert (column(rows, "kernel_name"), len(notes.problems)) == (names[1:], 1)


def test_a_column_that_is_not_read_does_not_decide_the_decimal_mark(tmp_path):
    text = 'kernel,M,N,K,latency_ms,tflops,non_zero,gpus\nk,1000,1000,1000,1.250,1.600,5,"2,3"\n'
    assert column(read(tmp_path, text)[0], "latency_ms", "measured_tflops") == [(1.25, 1.6)]


def test_a_name_that_looks_like_a_comment_or_a_summary_is_a_row(tmp_path):
    rows = [("max", 2), ("#2", 4), ("min", 8), ("# off", 16), ("Mean", 14 / 3)]
    lines = [f"{name},1000,1000,1000,{ms},{2 / ms},5\n" for name, ms in rows]
    lines[-1] = f"Mean,1000,1000,1000,{14 / 3},{1.75 / 3},5\n"
    found, notes = read(tmp_path, "kernel,M,N,K,latency_ms,tflops,non_zero\n# a remark\n" + "".join(lines))
    assert column(found, "kernel_name") == ["max", "#2", "min"]
    assert [warning.split()[1] for warning in notes.warnings] == ["4", "6", "7"]


def test_each_group_may_have_its_own_average(tmp_path):
    rows = [("a", 1), ("b", 3), ("Average", 2), ("c", 5), ("Average", 5)]
    text = "kernel,M,N,K,latency_ms,tflops,non_zero\n" + "".join(f"{name},8,8,8,{ms},1,5\n" for name, ms in rows)
    assert column(read(tmp_path, text)[0], "kernel_name") == ["a", "b", "c"]
