import re
import subprocess
import sys
import zipfile

from hwassets_tests.schema_page import schema_page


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
    code = "from hwassets.lab.paths import SHIPPED; print(SHIPPED); import hwassets.__main__"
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
    folders = [f"hwassets/{name}" for name in ("lab", "defs", "cli", "report", "regressions")]
    files = [
        path
        for folder in (*folders, "sql/lab", "sql/regressions")
        for path in (root / folder).rglob("*.*")
        if path.suffix != ".pyc"
    ]
    assert len(files) > 80
    assert {path.name: found for path in files if (found := words.findall(path.read_text()))} == {}
