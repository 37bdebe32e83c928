"""Real git repositories, and results that are labelled with their commits."""

import os
import subprocess
from datetime import timedelta

import numpy as np

from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.storage.entries import Assertions
from hwassets_tests.regressions.histories import START


class Clone:
    def __init__(self, folder, *cloned):
        self.folder = folder
        subprocess.run(["git", *(["clone", *cloned] if cloned else ["init", "-b", "main"]), "-q", folder], check=True)

    def git(self, *arguments, day=0):
        person = {"NAME": "test", "EMAIL": "test@example.com", "DATE": f"{START + timedelta(days=day)} +0000"}
        environment = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()}
        command = ["git", "-C", self.folder, "-c", "commit.gpgsign=false", *arguments]
        return subprocess.check_output(command, env=os.environ | environment, text=True).strip()

    def commit(self, subject, day=0):
        self.git("commit", "-q", "--allow-empty", "-m", subject, day=day)
        return self.git("rev-parse", "HEAD")

    def commits(self, count):
        """Their dates run backwards, as they may after a rebase."""
        return [self.commit(f"change {number}", day=count - number) for number in range(count)]


def use(bench, *clones, more=""):
    bench.configure(f"regressions.repositories = {[str(clone.folder) for clone in clones]}\n{more}")


def results(seed, **milliseconds):
    noise = np.random.default_rng(seed).normal(1, 0.004, len(milliseconds))
    rows = (f"{name},{ms * own:.5f},ms\n" for (name, ms), own in zip(milliseconds.items(), noise, strict=True))
    return f"benchmark,value,unit\n{''.join(rows)}"


def measure(bench, commit, day, gemm, **labels):
    """Stores a run in which gemm takes so many ms and gemv 2. Does not publish."""
    path = bench.drop(f"rig/{day}.csv", results(round(100 * day), gemm=gemm, gemv=2))
    said = Assertions(labels={"commit": commit, **labels}, measured_at=START + timedelta(days=day), origin="synthetic")
    ingest(lab := bench.lab, Finder(lab).find([path]), said)
