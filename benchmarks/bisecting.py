"""Counts how often `hwassets bisect` gives the right cause on a real repository, with real timings.

It takes a clone, and the commands that build and run its benchmark. Each try has a lab of its own, which has measured
six commits, up to the one COUNT before the tip. Nights follow until `check` fails, and that is bisected:

  code         it measures the tip, in a copy of the history where PLANT has changed every commit from a random one
  environment  it measures the tip of the real history, and SLOWER is in its environment from then on
  busy         the same, but other processes keep all cores busy from then on
  noise        SLOWER is in the environment of those nights alone
"""

import argparse
import json
import math
import os
import random
import shlex
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from measuring import HWASSETS, busy_cores, git, print_machine

MOST_NIGHTS = 3
RIGHT_CAUSES = {"code": "code", "environment": "environment", "busy": "environment", "noise": "noise"}


def hwassets(lab: Path, *arguments: str, variables: dict[str, str] | None = None) -> str:
    command, environment = [HWASSETS, "--lab", lab, *arguments], os.environ | (variables or {})
    return subprocess.run(command, capture_output=True, text=True, env=environment).stdout


def plant(clone: Path, commits: list[str], command: str) -> str:
    """Writes these commits again, each changed by the command, and returns the first."""
    parent, written = f"{commits[0]}^", []
    for commit in commits:
        git(clone, "read-tree", "-u", "--reset", commit)
        subprocess.run(command, shell=True, cwd=clone, check=True)
        git(clone, "add", "-u")
        message = git(clone, "log", "-1", "--format=%s", commit)
        written.append(parent := git(clone, "commit-tree", "-p", parent, "-m", message, git(clone, "write-tree")))
    git(clone, "reset", "--hard", parent)
    return written[0]


def first_finding(lab: Path, variables: dict[str, str]) -> tuple[dict | None, int]:
    """On a noisy host, `check` may need several nights to be sure. Also returns how many it took."""
    for night in range(1, MOST_NIGHTS + 1):
        hwassets(lab, "run", "real", "--force", variables=variables)
        findings = json.loads(hwassets(lab, "check", "--format", "json"))["findings"]
        if finding := next((one for one in findings if one["metric"] == "time"), None):
            return finding, night
    return None, MOST_NIGHTS


def one_try(options: argparse.Namespace, case: str, seed: int, scratch: Path) -> bool | None:
    """Returns whether the cause is right, or None if there was no finding to bisect."""
    clone, lab = scratch / "clone", scratch / "lab"
    git(scratch, "clone", options.repository, clone)
    git(clone, "remote", "remove", "origin")
    good, *later = git(clone, "rev-list", "--first-parent", "--reverse", f"-{options.count + 1}", "HEAD").split()
    culprit = (
        plant(clone, later[random.Random(seed).randrange(len(later)) :], options.plant) if case == "code" else None
    )
    build, run = (json.dumps(shlex.split(command)) for command in (options.build, options.run))
    lab.mkdir()
    suite = f'[suites.real]\nrepository = "../clone"\nbuild = {build}\nrun = {run}\nrepeats = {options.repeats}\n'
    (lab / "hwassets.toml").write_text(suite)
    hwassets(lab, "run", "real", f"{good}~6..{good}")
    slower = dict([options.slower.split("=", 1)]) if case in ("environment", "noise") else {}
    with busy_cores(case == "busy", for_each_core=3):
        finding, n_nights = first_finding(lab, slower)
        if not finding:
            print(f"{case} {seed}: check found nothing", flush=True)
            return None
        started, today = time.perf_counter(), {} if case == "noise" else slower
        verdict = json.loads(hwassets(lab, "bisect", finding["change_id"], "--format", "json", variables=today))
    is_right = (verdict["cause"], verdict["commit"]) == (RIGHT_CAUSES[case], culprit)
    print(
        f"{case} {seed}: {'right' if is_right else 'WRONG'}; {finding['series'][0]['worse_by']:.0%} slower, "
        f"found in night {n_nights}, "
        f"{verdict['n_builds']} builds of at most {math.log2(len(later)) + 3:.1f}, "
        f"{time.perf_counter() - started:.0f} s; {verdict['verdict'][:60]}",
        flush=True,
    )
    return is_right


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=lambda text: Path(text).resolve())
    parser.add_argument("cases", nargs="+", choices=RIGHT_CAUSES)
    parser.add_argument("--build", required=True, metavar="'CMD ARG'")
    parser.add_argument("--run", required=True, metavar="'CMD ARG'")
    parser.add_argument("--plant", required=True, help="a shell command that makes a checkout slower")
    parser.add_argument("--slower", required=True, metavar="NAME=VALUE")
    parser.add_argument("--count", type=int, default=128)
    parser.add_argument("--repeats", type=int, default=9, help="of a night, if the command has no results of its own")
    parser.add_argument("--tries", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0, help="a seed picks the commit that is made slower")
    options = parser.parse_args()
    print_machine()
    for case in options.cases:
        outcomes = Counter()
        for seed in range(options.first_seed, options.first_seed + 2 * options.tries):
            if outcomes[True] + outcomes[False] < options.tries:
                with tempfile.TemporaryDirectory() as scratch:
                    outcomes[one_try(options, case, seed, Path(scratch))] += 1
        print(f"{case}: {outcomes[True]} right, {outcomes[False]} wrong; {outcomes[None]} more gave no finding")
