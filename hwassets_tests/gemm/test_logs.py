import codecs
import gzip
import itertools
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwassets.base import content
from hwassets.base.errors import Refusal
from hwassets.gemm.readers.cktile import logs
from hwassets_tests.gemm.ck_files import column, header, kernel, log, read, record, summary

VERDICT = "For {0} Relative error threshold is 0.001\nThe verification result is:"
PASS, FAIL = VERDICT + "correct\n", VERDICT + "fail\nVerification failed, skip kernel: {0}\n"


def each_line(prefix):
    return lambda text: "".join(prefix(index) + line for index, line in enumerate(text.splitlines(True))).encode()


def test_a_record_gives_every_column(tmp_path):
    [row], notes = read(tmp_path, log(128, shape=(2048, 1024, 512), ms=0.0123))
    assert column([row], "m", "n", "k", "split_k", "config") == [(2048, 1024, 512, 1, "gemm_universal-fp16-rcr")]
    assert column([row], "latency_ms", "measured_tflops", "bandwidth_gb_s") == [(0.01, 174.59, 596.75)]
    assert column([row], "tile_m", "warp_m", "persistent", "vec_a", "gpu_index") == [(128, 4, True, 0, 0)]
    assert column([row], "arch", "is_valid", "source_line") == [(None, True, 6)]
    assert row["time_ms"] == pytest.approx(0.0123, rel=3e-5)
    assert (notes.problems, notes.warnings) == ([], [])


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(lambda text: text.replace("\n", "\r\r\n").encode(), id="crlf twice"),
        pytest.param(lambda text: text.replace("\n", "\r").encode(), id="cr"),
        pytest.param(lambda text: text.encode("utf-8-sig"), id="bom"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-16"), id="powershell"),
        pytest.param(lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"), id="utf-16-be"),
        pytest.param(lambda text: gzip.compress(text.encode("utf-16")), id="gzip"),
        pytest.param(
            lambda text: gzip.compress(text[:700].encode()) + gzip.compress(text[700:].encode()), id="2 gzips"
        ),
        pytest.param(lambda text: text.replace("\n", "\x1b[0m\n\x1b[1;32m").encode(), id="colour"),
        pytest.param(lambda text: text.encode().replace(b"Run", b"R\xe9n").replace(b",\n", b",\n\xff", 3), id="latin"),
        pytest.param(lambda text: text.rstrip().encode(), id="no last newline"),
        pytest.param(lambda text: text.replace("\n", "  \n").replace("   ", "\t").encode(), id="tabs and spaces"),
        pytest.param(each_line(lambda i: f"[2026-03-19 23:24:{i % 60:02}.{i:03}] "), id="timestamp"),
        pytest.param(each_line(lambda i: f"2026-03-19T23:24:{i % 60:02}.{i}Z "), id="iso timestamp"),
        pytest.param(each_line(lambda i: f"Mar 19 23:24:{i % 60:02} node3 bench[77]: "), id="syslog"),
        pytest.param(each_line(lambda i: f"[{i / 7:12.6f}] "), id="uptime"),
        pytest.param(each_line(lambda i: f"{1773962642 + i}: "), id="epoch"),
        pytest.param(each_line(lambda i: "[1,0]<stdout>:"), id="mpirun"),
        pytest.param(each_line(lambda i: " 3: "), id="srun"),
        pytest.param(each_line(lambda i: f"12:00:{i % 60:02} [rank0]: "), id="time and rank"),
    ],
)
def test_logs_as_people_have_them_read_like_clean_ones(tmp_path, save):
    text = log(64, 128, 256)
    rows, notes = read(tmp_path, save(text))
    assert (rows, notes.problems) == (read(tmp_path, text)[0], [])
    assert len(rows) == 3


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(summary, id="brace opens mid-line"),
        pytest.param(lambda text: "Current kernel performance is: " + text[:-2], id="sed dropped the last brace"),
        pytest.param(lambda text: text + summary(text), id="logging prints it twice"),
        pytest.param(lambda text: "grid: {16, 16, 1}, blocks: {256, 1, 1}\n" + text, id="braces that are not JSON"),
        pytest.param(lambda text: text.replace('"n"', 'grid: {1, 1, 1}\n"n"'), id="noise inside"),
        pytest.param(lambda text: json.dumps(json.loads(text)) + "\n", id="one line"),
        pytest.param(lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True) + "\n", id="sorted keys"),
        pytest.param(lambda text: '{\n "name": "nightly",\n "jobs": 4\n}\n' + text, id="other JSON between"),
        pytest.param(
            lambda text: summary(
                text.replace('"gemm', '"{\ngemm')
                .replace('16",\n "problem": {', '16\n}",\n "problem": "{', 1)
                .replace("},", '}",'),
                "The best kernel instance is: ",
            ),
            id="2025 tile engine",
        ),
    ],
)
def test_every_printed_form_gives_each_record_once(tmp_path, form):
    rows, notes = read(tmp_path, form(record(64, ms=0.02)) + form(record(128, ms=0.01)))
    assert column(rows, "tile_m", "m", "measured_tflops") == [(64, 1024, 107.37), (128, 1024, 214.75)]
    assert notes.problems == []


def test_the_best_of_several_logged_kernels_is_not_counted_again(tmp_path):
    records = [record(tile, ms=ms) for tile, ms in ((32, 0.03), (64, 0.01), (128, 0.02))]
    rows, _ = read(tmp_path, "".join(records) + summary(records[1], "The best kernel instance is: "))
    assert column(rows, "tile_m") == [32, 64, 128]


def test_equal_repeated_runs_all_count(tmp_path):
    assert len(read(tmp_path, record() * 2 + header() + summary(record()) * 2)[0]) == 4


def test_a_cut_at_any_byte_costs_only_that_record(tmp_path):
    victim = record(96)
    for length in range(1, len(victim) - 4, 7):
        for tail, tiles in (("", [64]), ("\n" + record(128), [64, 128]), (record(128), [64, 128])):
            rows, notes = read(tmp_path, record(64) + victim[:length] + tail)
            assert column(rows, "tile_m", "bandwidth_gb_s") == [(tile, 629.15) for tile in tiles], length
            assert [problem.line for problem in notes.problems] == [26], (length, tail[:1])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"m":1024', b'"m":10\xff4'),
        (b'"m":1024', b'"m":10Benchmark failed\n24'),
        (b'"m":1024', b'"m":-1024'),
        (b'"m":1024', b'"m":1024,\n   "m":512'),
        (b"214.75", b"214.7.5"),
        (b"compv3", b"comp\xffv3"),
        (b'   "tflops(TFlops)": 214.75,\n', b""),
        (b'   "k":1024,\n', b""),
        (b"RowMajor", b"RowMa"),
    ],
)
def test_a_garbled_value_is_a_problem_and_never_a_number(tmp_path, old, new):
    rows, notes = read(tmp_path, record(64).encode() + record(96).encode().replace(old, new) + record(128).encode())
    assert (column(rows, "tile_m"), [problem.line for problem in notes.problems]) == ([64, 128], [26])


def test_zeros_left_by_a_crash_do_not_join_two_records(tmp_path):
    first, second = record(64, ms=0.02), record(96)
    text = first[: first.index(' "perf')] + "\0" * 4096 + "\n" + second[second.index(' "perf') :] + record(128)
    rows, notes = read(tmp_path, text)
    assert column(rows, "tile_m") == [128]
    assert any("zero bytes" in problem.message for problem in notes.problems)


def test_ranks_that_print_at_once_are_told_apart(tmp_path):
    streams = [
        [f"[{rank}] {line}" for line in record(tile, ms=ms).splitlines(True)]
        for rank, tile, ms in ((0, 64, 0.02), (1, 128, 0.01))
    ]
    rows, notes = read(tmp_path, "".join(itertools.chain(*zip(*streams, strict=True))))
    assert (column(rows, "tile_m", "measured_tflops"), notes.problems) == ([(64, 107.37), (128, 214.75)], [])


def test_untagged_processes_that_mix_give_no_valid_row_with_the_others_figures(tmp_path):
    (head_a, tail_a), (head_b, tail_b) = (record(tile, ms=ms).split(' "perf') for tile, ms in ((64, 0.02), (128, 0.01)))
    rows, notes = read(tmp_path, f'{head_a}{head_b} "perf{tail_a} "perf{tail_b}')
    assert column(rows, "tile_m", "is_valid") == [(128, False)]
    assert len(notes.problems) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(record() + FAIL.format(kernel()), [(1024, False)], id="logged before its verdict"),
        pytest.param(
            record() + f"Verification failed, skip kernel: {kernel()}\n", [(1024, False)], id="skip line only"
        ),
        pytest.param(record() + PASS.format(kernel()) + summary(record()), [(1024, True)], id="passes"),
        pytest.param(header((8, 16, 32)) + FAIL.format(kernel()), [(8, False)], id="no record is printed"),
        pytest.param(record() + FAIL.format(kernel(128)), [(1024, True), (None, False)], id="another kernel"),
        pytest.param(record() + header((8, 8, 8)) + FAIL.format(kernel()), [(1024, True), (8, False)], id="next shape"),
        pytest.param(
            PASS.format(kernel()) + record() + FAIL.format(kernel()), [(1024, True), (None, False)], id="next call"
        ),
    ],
)
def test_failed_verification_neither_counts_nor_vanishes(tmp_path, text, expected):
    rows, notes = read(tmp_path, text)
    assert column(rows, "m", "is_valid") == expected
    assert all(row["invalid_reason"] == (None if row["is_valid"] else "failed verification") for row in rows)
    assert notes.problems == []


def test_the_header_is_only_a_fallback(tmp_path):
    bare = f'{{"name": "{kernel()}", "perf_result": {{"latency(ms)": 1.00, "tflops(TFlops)": 2.00}}}}\n'
    rows, _ = read(tmp_path, header((1000, 1000, 1000), "bf16") + record(shape=(8, 16, 32)) + bare)
    assert column(rows, "m", "dtype") == [(8, "fp16"), (1000, "bf16")]


def test_variants_of_the_record(tmp_path):
    streamk = record(name="gemm_fp16_rcr_compv3_cshuffle_intrawave_False_False_False_True_atomic_8x8x8_1x1x1_8x8x8")
    streamk = streamk.replace(
        ' "problem"', ' "dp_persistent": "PersistentKernel",\n "reduction_strategy": "Atomic",\n "problem"'
    )
    grouped = record(name="unheard_of").replace(
        '"split_k":1,\n   "m":1024,\n   "n":1024,\n   "k":1024', '"group_count":8,\n   "kbatch":2'
    )
    rows, _ = read(tmp_path, streamk + grouped + record().replace(":false", ":true"))
    assert column(rows, "op_type", "variant", "m", "split_k", "tile_m") == [
        ("gemm_streamk", "PersistentKernel Atomic", 1024, 1, 8),
        ("grouped_gemm", "group_count=8", None, 2, None),
        ("gemm_universal_sparse", None, 1024, 1, 64),
    ]


def test_results_after_a_long_preamble_are_found(tmp_path):
    assert len(read(tmp_path, "[ 50%] Building CXX object\n" * 10_000 + record())[0]) == 1


def test_a_log_where_no_kernel_ran_is_accepted_and_says_so(tmp_path):
    rows, notes = read(tmp_path, header() + "Found 4608 kernels\n")
    assert (rows, notes.warnings) == ([], ["it holds no results"])


def test_a_cut_gzip_keeps_its_whole_records(tmp_path):
    packed = gzip.compress(log(*range(1, 400)).encode())
    rows, notes = read(tmp_path, packed[: len(packed) // 2])
    assert 100 < len(rows) < 399
    assert column(rows, "tile_m") == list(range(1, len(rows) + 1))
    assert "gzip" in notes.problems[-1].message


def test_limits(tmp_path):
    rows, notes = read(tmp_path, record(64) + "x" * 9_000_000 + "\n" + record(128) + record(name="k" * 2000))
    assert column(rows, "tile_m", "source_line") == [(64, 1), (128, 27)]
    assert [(problem.line, "limit" in problem.message) for problem in notes.problems] == [(26, True), (52, True)]
    with pytest.raises(Refusal, match="nested deeper than the limit of 64"):
        read(tmp_path, record() + '"name": "gemm",\n' + '"a": {\n' * 100)


@given(
    st.lists(st.sampled_from(["whole", "summary", "sed", "cut", "noise", "inf", "fail"]), max_size=25), st.integers()
)
def test_any_mix_of_damage_keeps_exactly_the_intact_records_whatever_the_block_size(tmp_path_factory, kinds, seed):
    rng, text, expected = random.Random(seed), header(), []
    for tile, kind in enumerate(["whole", *kinds], 1):
        ms = rng.uniform(0.01, 0.5)
        whole = record(tile, ms=ms, printed=("0.00", "inf", "-nan") if kind == "inf" else None)
        if kind not in ("cut", "noise"):
            tflops = None if kind == "inf" else round(2 * 1024**3 / 1e9 / ms, 2)
            expected.append((tile, tflops, kind not in ("inf", "fail"), text.count("\n") + 1 + 2 * (kind == "summary")))
        text += {
            "summary": summary(whole),
            "sed": whole[:-2],
            "cut": whole[: rng.randrange(10, len(whole) - 6)] + "\n",
            "noise": "Benchmark failed: Wrong! Arguments not supported! Skipping gemm!\n",
            "fail": whole + FAIL.format(kernel(tile)),
        }.get(kind, whole)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content.Content.blocks, "__defaults__", (rng.choice([97, 1500, 10**6]),))
        patch.setattr(logs, "BATCH_ROWS", 3)
        rows, notes = read(tmp_path_factory.mktemp("log"), text)
    assert column(rows, "tile_m", "measured_tflops", "is_valid", "source_line") == expected
    assert len(notes.problems) == kinds.count("cut")


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("utf-16", "utf-8", "starts as UTF-16 and goes on as UTF-8"),
        ("utf-8", "utf-16", "UTF-16 text, but does not start with a byte order mark"),
        ("utf-16-le", "utf-16-le", "UTF-16 text, but does not start with a byte order mark"),
    ],
)
def test_text_that_no_byte_order_mark_announces_is_refused_with_that_cause(tmp_path, first, second, cause):
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, log(64).encode(first) + (record(96) * 2).encode(second))


def test_chinese_in_a_log_is_no_second_encoding(tmp_path):
    rows, notes = read(tmp_path, log(64) + "本次测试在温度正常的情况下完成所有内核均已执行完毕\n" + record(96))
    assert (column(rows, "tile_m"), notes.problems) == ([64, 96], [])


@pytest.mark.parametrize("damage", ["214,75", "21\nwarning: low memory\n4.75"])
def test_a_number_that_was_broken_in_two_is_damage(tmp_path, damage):
    rows, notes = read(tmp_path, log(64) + record(96, printed=("0.01", damage, "629.15")))
    assert (column(rows, "tile_m"), len(notes.problems)) == ([64], 1)


def test_a_table_inside_a_log_is_not_lost_in_silence(tmp_path):
    _, notes = read(tmp_path, log(64) + f"{kernel(96)},0.01,214.75,629.15\n")
    assert "CSV table inside a log" in notes.problems[0].message


def test_a_counter_before_each_line_is_no_rank(tmp_path):
    rows, notes = read(tmp_path, each_line(lambda index: f"[{1000 + index}] ")(log(64, 96)))
    assert (column(rows, "tile_m"), notes.problems) == ([64, 96], [])
