"""Which build of ONNX Runtime a measurement records."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from hwassets.models.running.runtime_builds import installed_version
from hwassets_tests.specimens import write

# In a process of its own, with only the fake packages in sight: versions are looked up once.
RECORD = """
import json, sys
from hwassets.lab.storage.provenance import library_versions
from hwassets.models.running.runtime_builds import RUNTIMES
sys.path[:] = [entry for entry in sys.path if "-packages" not in entry] + sys.argv[1:]
print(json.dumps(library_versions(*RUNTIMES)))
"""


@pytest.mark.parametrize("build", ["gpu", "rocm", "migraphx"])
def test_the_installed_build_is_recorded_and_an_add_on_is_not(tmp_path, build):
    for name, module in ((f"onnxruntime_{build}", "onnxruntime"), ("onnxruntime_genai", "onnxruntime_genai")):
        about = {"METADATA": f"Name: {name}\nVersion: 1.25.0\n", "RECORD": f"{module}/__init__.py,,\n"}
        write(tmp_path, {f"{name}-1.25.0.dist-info": about, module: {"__init__.py": ""}})
    command = [sys.executable, "-c", RECORD, str(tmp_path)]
    found = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    absent = dict.fromkeys(("onnxruntime", "onnxruntime-gpu"), "not installed")
    assert found == absent | {f"onnxruntime-{build}": "1.25.0"}
    assert installed_version(found) == "1.25.0"
