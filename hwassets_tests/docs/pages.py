"""Runs the commands of a page of the manual in bash, and compares what they print with what the page shows."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

from hwassets_tests.support.forks import forking_script

DOCS = Path(__file__).resolve().parents[2] / "docs"
_MARK = "=== next command ==="


def section(page, heading):
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", (DOCS / page).read_text(), re.M | re.S)[1]


def blocks(text, *languages):
    return [found for found in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S) if found[0] in languages]


def commands(text):
    """Each is a script and what it should print. A `sh` block may print anything."""
    for language, block in blocks(text, "sh", "console"):
        if language == "sh":
            yield block, "..."
        else:
            yield from re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.M)


def follow(steps, folder):
    """Every command must succeed, unless the page has it print its exit status."""
    steps = list(steps)
    script = "".join(f"set {'+e' if '$?' in command else '-e'}\n{command}\necho '{_MARK}'\n" for command, _ in steps)
    with forking_script() as scripts:
        path = os.pathsep.join([scripts, str(Path(sys.executable).parent), os.environ["PATH"]])
        ran = subprocess.run(
            ["bash", "-c", script],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    assert ran.returncode == 0, ran.stdout
    for (command, shown), printed in zip(steps, ran.stdout.split(f"{_MARK}\n")[:-1], strict=True):
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"$ {command}\n{printed}"
