"""A report quotes a record and its header, and no other line of the file."""

import json
import math

from hwassets.report import citations
from hwassets.report.excerpts import excerpts_of
from hwassets_tests.gemm.ck_files import record
from hwassets_tests.support.reports import report_blocks

LEAK = "deploying to the cluster, with the phrase, open sesame"


def quoted(text, cited):
    return [line for _, line in excerpt(text, cited).lines]


def excerpt(text, cited):
    return excerpts_of(enumerate(text.splitlines(), 1), {cited})[cited]


def fields(text, cited):
    return list(zip(*excerpt(text, cited)[1:], strict=True))


def test_a_row_comes_with_the_header_above_it():
    text = f'{LEAK}\nbenchmark,value,unit\na,1,s\n# x, y, z\nb,,s\n"c,d",3,s\ne,4,s\n{LEAK}\n'
    assert excerpt(text, 6) == ([], ["benchmark", "value", "unit"], ["c,d", "3", "s"])


def test_a_remark_between_rows_is_no_header_and_no_part_of_an_indented_row():
    text = f"benchmark,value,unit\na,1,s\n{LEAK}\n  b,2,s\n  {LEAK}\nunit,benchmark,value\ns,c,3\n"
    assert excerpt(text, 4) == ([], ["benchmark", "value", "unit"], ["b", "2", "s"])
    assert fields(text, 7) == [("unit", "s"), ("benchmark", "c"), ("value", "3")]


def test_a_json_record_ends_at_its_brace_and_leaves_out_what_another_process_printed():
    lines = record().splitlines()
    assert quoted("\n".join([LEAK, *lines, '{"next": 1}', LEAK]), 2) == lines
    assert quoted("\n".join(["{", ' "m": 1,', LEAK, ' "n": 2', "}", LEAK]), 1) == ["{", ' "m": 1,', ' "n": 2', "}"]
    assert quoted('{"a": 1, "b": "{"}\n{"a": 2}\n', 1) == ['{"a": 1, "b": "{"}']


def test_a_record_that_is_cited_by_a_member_ends_with_its_object():
    assert quoted('[{\n "command": "a",\n "mean": 1\n},\n{\n "command": "b"\n}]', 2) == [
        ' "command": "a",',
        ' "mean": 1',
        "},",
    ]


def test_a_table_of_two_columns_has_its_header_only_in_the_first_line():
    assert fields("commit,fft (ms)\nabc,1.5", 2) == [("commit", "abc"), ("fft (ms)", "1.5")]
    assert quoted("# log\nopen, sesame\nabc,1.5", 3) == ["abc,1.5"]


def test_a_wide_row_keeps_its_last_cell():
    text = ",".join(f"fft(n={n}) (ms)" for n in range(200)) + "\n" + ",".join(f"{n}.25" for n in range(200))
    assert fields(text, 2)[-1] == ("fft(n=199) (ms)", "199.25")


def test_a_json_record_that_is_too_long_gives_its_numbers_and_no_text():
    runs = [{"name": "fft", "note": LEAK, "times": [1.5, math.nan]}, {"name": "sort", "mean": "2.5e-3"}]
    record = {"padding": ["x" * 20] * 50, "password": 1234, "runs": runs}
    for indent in (None, 1):
        assert fields(json.dumps(record, indent=indent), 1) == [("fft runs.times", "1.5"), ("sort runs.mean", "2.5e-3")]


def test_a_printed_block_ends_with_its_indentation():
    assert quoted(f"  Problem ID: 1\n\n     Runtime: 2 ms\n{LEAK}\n  more", 1) == [
        "  Problem ID: 1",
        "     Runtime: 2 ms",
    ]


def test_the_report_holds_no_secret_of_a_log(bench):
    rows = "benchmark,value,unit,caveat\nfft,1,ms,\n# export HF_TOKEN=hf_first\n# open sesame\n"
    bench.ingest(bench.drop("rig/env.log", rows))
    bench.cli("report")
    [lines] = [block for name, block in report_blocks(bench.root).items() if name.startswith("lines")]
    assert lines == {"2": [[], ["benchmark", "value", "unit", "caveat"], ["fft", "1", "ms", ""]]}
    assert quoted('{"value": 1, "api_key": "abc"}', 1) == ['{"value": 1, "api_key": ***}']


def test_no_more_lines_are_quoted_than_the_limit(bench, monkeypatch):
    [outcome] = bench.ingest(bench.drop("gpu/a.log", record()))
    lab, n_lines = bench.lab, len(record().splitlines())
    for limit, n_files in ((n_lines, 1), (n_lines - 1, 0)):
        monkeypatch.setattr(citations, "_QUOTED_LINES", limit)
        excerpts, total = citations._excerpts(lab, lab.state(), {outcome.source_id: {1}})
        assert (len(excerpts), total) == (n_files, 1)
