"""A small project with a benchmark whose figures are made up, so that no test depends on a timing."""

import json

from hwassets.lab.building.graph import assets_of
from hwassets.lab.warehouse.publish import publish
from hwassets_tests.regressions.clones import Clone

# It reads its cost from the commit, a factor from the machine, and counts its builds and runs outside the checkout.
BUILD = 'set -e; . ./cost; echo "$1" >> "$2/builds"; echo "cc: fine"; [ "$cost" != nobuild ] || { echo "no such tile" >&2; exit 2; }; cp cost built\n'  # noqa: E501
BENCH = """\
. ./built; . "$1/machine"
echo run >> "$1/runs"
[ "$cost" != crash ] || kill -s SEGV $$
while [ -e "$1/hold" ]; do echo holding; echo $$ > "$1/holding"; sleep 0.1; done
[ -z "$driver" ] || echo "labels = { driver = '$driver' }" > "$3/hwassets-run.toml"
awk -v cost="$cost" -v factor="$factor" -v size="$2" -v n="$(wc -l < "$1/runs")" 'BEGIN {
  print "benchmark,value,unit,origin"
  printf "gemm,%.5f,ms,synthetic\\n", cost * factor * size * (1 + 0.004 * sin(n * n))
  printf "gemv,%.5f,ms,synthetic\\n", 2 * (1 + 0.004 * cos(n * n))
}' > "$3/results.csv"
"""


class Project(Clone):
    def __init__(self, folder, shared=None):
        """`shared` is a folder that the benchmark's host sees."""
        super().__init__(folder)
        self.shared = shared or folder.with_name("shared")
        self.shared.mkdir(exist_ok=True)
        (folder / "build.sh").write_text(BUILD)
        (folder / "bench.sh").write_text(BENCH)
        self.machine(1)

    def machine(self, factor, driver=""):
        (self.shared / "machine").write_text(f"factor={factor} driver={driver}\n")

    def change(self, *costs):
        """Makes a commit for each cost, and returns them."""
        made = []
        for cost in costs:
            (self.folder / "cost").write_text(f"cost={cost}\n")
            self.git("add", "-A")
            made.append(self.commit(f"cost {cost}"))
        return made

    def suite(self, more='devices = ["cpu"]', sizes=(1,)):
        shared = str(self.shared)
        return (
            f"[suites.mylib]\nrepository = {json.dumps(str(self.folder))}\nparameters = {{ size = {list(sizes)} }}\n"
            f"build = {json.dumps(['sh', 'build.sh', '{commit}', shared])}\n"
            f"run = {json.dumps(['sh', 'bench.sh', shared, '{size}', '{out}'])}\n{more}\n"
        )

    def built(self):
        """Returns the commits that were built since the last call."""
        log = self.shared / "builds"
        commits = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return commits

    def hold(self):
        """Makes the benchmark wait until `release`."""
        (self.shared / "holding").unlink(missing_ok=True)
        (self.shared / "hold").touch()

    def is_holding(self):
        return (self.shared / "holding").exists()

    def release(self):
        (self.shared / "hold").unlink(missing_ok=True)


def measure(bench, *commits, suite="mylib"):
    """Runs the suite's asset at each commit, without Dagster."""
    lab = bench.lab
    asset = next(one for one in assets_of(lab) if one.name == f"suite_{suite}")
    for asset.commit in commits or [None]:
        for partition in asset.partitions(lab):
            asset.materialize(lab, partition, True)
    publish(lab)
