import os
import re
import subprocess
import sys
import zipfile

from hatch_build import Dependencies, other_build
from hwassets.models.running.runtime_builds import clash
from hwassets_tests.schema_page import schema_page
from hwassets_tests.specimens import write


def test_the_schema_page_is_current(request):
    assert (request.config.rootpath / "docs/schema.md").read_text() == schema_page(), "run `make docs`"


def test_the_wheel_works_outside_the_checkout(request, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=request.config.rootpath,
        check=True,
    )
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    (tmp_path / "x.log").write_text("Shape 1: M=8 N=8 K=8\n")
    code = "from hwassets.base.release import SHIPPED; print(SHIPPED); import hwassets.__main__"
    result = subprocess.run(
        [sys.executable, "-c", code, "ingest", "../x.log"], cwd=tmp_path / "site", capture_output=True, text=True
    )
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, str(tmp_path / "site/hwassets/_shipped")), (
        result.stderr
    )
    assert (tmp_path / "site/hwassets/_shipped/workspace.yaml").exists()


def test_the_shared_code_names_no_domain(request):
    root = request.config.rootpath
    words = re.compile(r"ck.?tile|gemm|gfx|rocm|mlpf|onnx|spmv|\bpim|kneron|toolchain", re.IGNORECASE)
    folders = [f"hwassets/{name}" for name in ("lab", "plugins", "defs", "cli", "report", "regressions", "suites")]
    files = [
        path
        for folder in (*folders, "sql/lab", "sql/regressions")
        for path in (root / folder).rglob("*.*")
        if path.suffix != ".pyc"
    ]
    assert len(files) > 80
    assert {path.name: found for path in files if (found := words.findall(path.read_text()))} == {}


def test_a_gpu_build_of_onnx_runtime_is_required_in_place_of_the_cpus_and_a_clash_is_told(tmp_path, monkeypatch):
    for name, file in (
        ("onnxruntime_genai", "onnxruntime_genai/__init__.py"),
        ("onnxruntime_gpu", "onnxruntime/__init__.py"),
    ):
        assert other_build([str(tmp_path)]) is None
        about = {"METADATA": f"Name: {name.replace('_', '-')}\nVersion: 1.30.0\n", "RECORD": f"{file},,\n"}
        write(tmp_path, {f"{name}-1.30.0.dist-info": about, file: ""})
        os.utime(tmp_path, (len(name), len(name)))  # importlib keeps a folder's listing until its time changes
    monkeypatch.setattr("sysconfig.get_paths", lambda: dict.fromkeys(("purelib", "platlib"), str(tmp_path)))
    Dependencies("", {"dependencies": ["numpy"], "onnxruntime": ">=1.24"}).update(project := {})
    assert project == {"dependencies": ["numpy", "onnxruntime-gpu>=1.24"]}
    assert clash() is None
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    assert "pip install onnxruntime-gpu==1.30.0" in clash()
