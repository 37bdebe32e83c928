"""Counts how often `hwassets run --against main` finds a planted slowdown, and how often it fails unchanged code.

The benchmark sorts random numbers in C for about 50 ms, and hwassets times it. A slowdown is that much more of the same
work. The suite has its default settings. It takes the number of tries, by default 20, and needs a quiet machine.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from measuring import HWASSETS, busy_cores, git, print_machine

ROUNDS = 200
PROGRAM = """\
#include <stdlib.h>
static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int main(void) {
    static int numbers[4000];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 4000; i++) numbers[i] = rand() % 100000;
        qsort(numbers, 4000, sizeof *numbers, order);
    }
    return numbers[0] > numbers[1];
}
"""
SUITE = '[suites.sort]\nrepository = "../sort"\nbuild = ["cc", "-O2", "-o", "sort", "sort.c"]\nrun = ["./sort"]\n'
CASES = (("idle", 0), ("idle", 5), ("busy", 0), ("busy", 20))


def make_repository(folder: Path) -> None:
    """Each branch is called after its slowdown in per cent."""
    git(folder.parent, "init", "-b", "main", folder.name)
    for branch, percent in (("main", 0), *((f"plus-{percent}", percent) for percent in {p for _, p in CASES})):
        if branch != "main":
            git(folder, "checkout", "-b", branch, "main")
        (folder / "sort.c").write_text(f"/* {branch} */\n#define ROUNDS {ROUNDS * (100 + percent) // 100}\n{PROGRAM}")
        git(folder, "add", ".")
        git(folder, "commit", "-m", branch)


def one_try(lab: Path, branch: str) -> tuple[str, dict[str, float], float]:
    command, started = [HWASSETS, "--lab", lab, "run", "sort", branch, "--against", "main"], time.perf_counter()
    verdict = json.loads(subprocess.run([*command, "--format", "json"], stdout=subprocess.PIPE).stdout)
    timed = next(one for one in verdict["ratios"] if one["metric"] == "time")
    return verdict["outcome"], timed, time.perf_counter() - started


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        make_repository(Path(scratch, "sort"))
        (lab := Path(scratch, "lab")).mkdir()
        (lab / "hwassets.toml").write_text(SUITE)
        for host, percent in CASES:
            with busy_cores(host == "busy"):
                tries = [one_try(lab, f"plus-{percent}") for _ in range(int(sys.argv[1]) if sys.argv[1:] else 20)]
            outcomes, timed, seconds = zip(*tries, strict=True)
            pairs = [one["n_pairs"] for one in timed]
            ratio, before = (median(one[name] for one in timed) for name in ("ratio", "before"))
            print(
                f"{host} host, {percent:2}% slower: {dict(Counter(outcomes))}; "
                f"median ratio {ratio:.3f} of {before:.3f} s, "
                f"{median(pairs):.0f} pairs (at most {max(pairs)}), {median(seconds):.0f} s",
                flush=True,
            )
