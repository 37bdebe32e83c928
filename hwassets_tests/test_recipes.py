import re

from hwassets.base.readers import Catalog
from hwassets.defs.graph import all_steps
from hwassets.defs.launcher import Launcher, Request
from hwassets.defs.resources import Reporter
from hwassets.domains import CATALOG


def test_the_recipes_of_the_architecture_page_work(bench, request):
    page, made = (request.config.rootpath / "docs/architecture.md").read_text(), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), made)
    bench.catalog = Catalog(readers=(made["OUR_CSV"],)) + made["THERMAL"] + CATALOG
    bench.drop("gpu/times.csv", "kernel,rows,cols,depth,millis\nmine,1000,2000,500,0.5\n")
    bench.drop("gpu/heat.csv", "second,celsius\n0,41.5\n1,63\n")
    with Launcher(bench.lab, Reporter(), all_steps(bench.catalog) + made["thermal_steps"](bench.catalog)) as launcher:
        launcher.materialize(Request(["temperatures"]))
    assert bench.rows("SELECT kernel_name, m, n, k, time_ms FROM gemm_runs") == [("mine", 1000, 2000, 500, 0.5)]
    assert bench.rows("SELECT device, celsius, source_line FROM temperatures") == [("gpu", 41.5, 2), ("gpu", 63, 3)]
    assert bench.rows("SELECT device, n_rows FROM materializations WHERE asset = 'temperatures'") == [("gpu", 2)]
