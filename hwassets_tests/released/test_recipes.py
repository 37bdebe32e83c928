from hwassets.base.readers import Catalog
from hwassets.defs.graph import all_steps
from hwassets.defs.launcher import Launcher, Request
from hwassets.defs.resources import Reporter
from hwassets.domains import CATALOG
from hwassets_tests.conftest import Bench
from hwassets_tests.released.recipes import OUR_CSV, THERMAL, Counts, thermal_steps


def materialized(bench):
    bench.catalog = Catalog(readers=(OUR_CSV,)) + THERMAL + CATALOG
    bench.drop("gpu/times.csv", "kernel,rows,cols,depth,millis\nmine,1000,2000,500,0.5\n")
    bench.drop("gpu/heat.csv", "second,celsius\n0,41.5\n1,63\n")
    steps = [*all_steps(bench.catalog), *thermal_steps(bench.catalog), Counts()]
    with Launcher(bench.lab, Reporter(), steps) as launcher:
        launcher.materialize(Request(["reading_counts"]))


def test_a_program_that_follows_the_released_recipes_works(bench):
    materialized(bench)
    assert bench.rows("SELECT kernel_name, m, n, k, time_ms FROM gemm_runs") == [("mine", 1000, 2000, 500, 0.5)]
    assert bench.rows("SELECT device, celsius, source_line FROM temperatures") == [("gpu", 41.5, 2), ("gpu", 63, 3)]
    assert bench.rows("SELECT asset, n_rows, note FROM materializations WHERE config IS NULL ORDER BY ALL") == [
        ("reading_counts", 2, "counted on gpu"),
        ("temperatures", 2, None),
    ]


def test_its_table_outlasts_the_commands_that_do_not_know_it(bench, capsys):
    materialized(bench)
    plain, query = Bench(bench.root, capsys), "SELECT device, celsius FROM temperatures ORDER BY ALL"
    for command in ("check", "gc", "rebuild", "ingest"):
        plain.cli(command)
        assert plain.rows(query) == [("gpu", 41.5), ("gpu", 63)], command
        assert plain.value("SELECT count(*) FROM gemm_runs") == 1, command
    for declaration in (bench.root / "store/declarations").iterdir():  # release 0.2 wrote none
        declaration.unlink()
    plain.cli("rebuild")
    assert plain.rows(query) == [("gpu", 41.5), ("gpu", 63)]
