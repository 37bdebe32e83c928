"""A plugin's reader goes before the built-in ones."""

from hwassets.lab.extraction.rereading import reread
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.plugins.thermal import edit

TAKES_ALL = ('return find_header(content, ["celsius"]) is not None', "return True")
READS_ONE = ('read_rows(content, ["celsius"], notes, parse)', '[{"celsius": 1.0}]')
REFUSES = ("    yield TEMPERATURES,", '    raise Refusal("not mine")\n    yield TEMPERATURES,')


def kinds_with(bench, *edits):
    edit(bench, ("import BadRecord", "import BadRecord, Refusal"), *edits)
    bench.configure('plugins = ["thermal.py"]')
    files = bench.drop("gpu/x.log", log(64)), bench.drop("gpu/junk", "junk")
    return [(outcome.kind, outcome.message) for outcome in bench.ingest(*files)]


def test_a_plugin_gets_any_format_that_it_recognises(bench):
    assert kinds_with(bench, TAKES_ALL, READS_ONE) == [("thermal_csv", None)] * 2


def test_a_file_that_it_refuses_goes_on_and_keeps_that_cause_if_no_other_reads_it(bench):
    assert kinds_with(bench, TAKES_ALL, REFUSES) == [("cktile_log", None), ("thermal_csv", "not mine")]


def test_a_later_plugin_takes_no_rows_from_a_built_in_table(bench):
    bench.ingest(bench.drop("gpu/x.log", log(64)))
    edit(bench, TAKES_ALL, READS_ONE)
    bench.configure('plugins = ["thermal.py"]')
    assert [outcome.kind for outcome in reread(bench.lab, bench.lab.state().live_sources())] == ["cktile_log"]
