"""Carries a lab's results to another lab."""

from hwassets_tests.support.bench import Bench

ALL = "SELECT * REPLACE (list_sort(map_entries(labels))::VARCHAR AS labels) FROM measurements ORDER BY ALL"


def beside(bench, name="other"):
    return Bench(bench.root.with_name(name), bench._capture)


def assert_moves_whole(bench):
    archive, other = bench.root.with_name("all.tar.gz"), beside(bench)
    bench.cli("export", "-o", archive)
    other.cli("import", archive)
    assert other.rows(ALL) == bench.rows(ALL) != []
    commits = other.lab.state().head, bench.lab.state().head
    for lab in (other, bench):
        assert "imported 0 sources and 0 built results" in lab.cli("import", archive).out
    assert (other.lab.state().head, bench.lab.state().head) == commits
    for command in ("ingest", "gc", "rebuild", "status", "report"):
        other.cli(command)
    assert other.rows(ALL) == bench.rows(ALL)
    return other
