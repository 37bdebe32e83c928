"""The demo's suite: a made-up project whose benchmark counts the misses of a simulated cache, with one bad commit."""

import json
import sys
from pathlib import Path

from hwassets.host.git import git_in_own_clone

SUITE = "transpose"
GOOD_COMMITS = "main~20..main~14"
SETTINGS = f"""\
[suites.{SUITE}]
repository = "{SUITE}"
run = [{json.dumps(sys.executable, ensure_ascii=False)}, "-S", "bench.py"]
devices = ["cpu"]
"""
_BENCHMARK = """\
from functools import lru_cache
from itertools import product

TILE, SIDE = {tile}, 64
load = lru_cache(maxsize=32)(lambda matrix, line: None)
for top, left, i, j in product(range(0, SIDE, TILE), range(0, SIDE, TILE), range(TILE), range(TILE)):
    load("in", ((top + i) * SIDE + left + j) // 8)
    load("out", ((left + j) * SIDE + top + i) // 8)
print("benchmark,metric,value,unit,better,origin")
print(f"transpose,cache_misses,{{load.cache_info().misses}},misses,lower,synthetic")
"""
_N_COMMITS, _BAD_COMMIT = 21, 15


def write_repository(root: Path) -> None:
    if (folder := root / SUITE).exists():
        return
    folder.mkdir()
    git_in_own_clone(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    as_the_demo = ("-c", "user.name=demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false")
    for number in range(_N_COMMITS):
        (folder / "bench.py").write_text(_BENCHMARK.format(tile=8 if number < _BAD_COMMIT else 32))
        subject = "Use larger tiles" if number == _BAD_COMMIT else f"Made-up change {number}"
        git_in_own_clone(folder, "add", "bench.py")
        git_in_own_clone(folder, *as_the_demo, "commit", "--quiet", "--no-verify", "--allow-empty", "-m", subject)
