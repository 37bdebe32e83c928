"""What `check` writes for a pull request and for a CI system."""

from xml.etree import ElementTree

from hwassets.output import markdown
from hwassets_tests.regressions.histories import steady, table


def test_a_comment_fits_and_names_every_finding_and_junit_stays_xml(bench):
    values = steady(8, 14)
    values[-1] *= 1.3
    for device in range(9):
        long_names = table(values, device=f"node{device}\ufffe").replace(",b", f",{'*' * 900}\uffff")
        bench.drop(f"{device}.csv", long_names.replace(long_names.partition("\n")[0], table([]).strip()))
    bench.ingest()
    comment = bench.cli("check", "--format", "markdown", status=1).out
    assert 30_000 < len(comment) <= 65_536
    assert all(f"slower on node{device}" in comment for device in range(9))
    assert comment.rstrip().endswith("with too little history.")
    assert ElementTree.fromstring(bench.cli("check", "--format", "junit", status=1).out).findall("*/*/failure")


def test_what_no_comment_can_hold_is_cut_at_a_line_and_says_so():
    lines = markdown.as_comment(["é" * 20_000] * 5, ["the end"])
    assert (len(lines), lines[-1]) == (3, "the end")
    assert "too long" in lines[-2]
