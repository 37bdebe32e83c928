"""Carries a lab's results to another lab."""

ALL = "SELECT * REPLACE (list_sort(map_entries(labels))::VARCHAR AS labels) FROM measurements ORDER BY ALL"


def assert_moves_whole(bench):
    archive, other = bench.root.with_name("all.tar.gz"), bench.beside()
    bench.cli("export", "-o", archive)
    other.cli("import", archive)
    assert other.rows(ALL) == bench.rows(ALL) != []
    transactions = other.lab.state().head, bench.lab.state().head
    for lab in (other, bench):
        assert "imported 0 sources and 0 built results" in lab.cli("import", archive).out
    assert (other.lab.state().head, bench.lab.state().head) == transactions
    for command in ("ingest", "gc", "rebuild", "status", "report"):
        other.cli(command)
    assert other.rows(ALL) == bench.rows(ALL)
    return other
