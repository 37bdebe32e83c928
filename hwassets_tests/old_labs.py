"""Small synthetic labs that later releases must open. `python -m hwassets_tests.old_labs` adds this format's."""

import json
import socket
import tarfile
import tempfile
from pathlib import Path

from hwassets.cli.main import run
from hwassets.lab.storage.entries import FORMAT_VERSION
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.bench import Bench

LABS = Path(__file__).with_name("labs")
SETTINGS = """
models = { devices = ["cpu"], benchmark_seconds = 0.01 }
pim.architectures = ["arch-a"]
[spmv]
matrices = ["array"]
formats = ["csr"]
backends = ["scipy"]
devices = ["cpu"]
min_time_s = 0.01
"""


def tables_of(bench, columns):
    rows = {name: bench.rows(f"SELECT {', '.join(map(json.dumps, own))} FROM {name}") for name, own in columns.items()}
    return {name: {"columns": columns[name], "rows": sorted(map(repr, rows[name]))} for name in columns}


def write_lab(folder):
    from hwassets_tests.specimens import specimens, write

    bench = Bench(folder)
    bench.configure(SETTINGS)
    write(folder / "inbox/bench", specimens() | {"junk": "junk", "gone.log": log(1)})
    bench.ingest(run="first", origin="synthetic", labels={"commit": "abc"})
    bench.drop("bench/sweep.log", log(64, 128, 256) + '{\n "name": "cut')
    run(["materialize", "--lab", str(folder)])  # some specimens fail checks
    for arguments in (["relabel", "executable.csv", "--device", "other"], ["forget", "gone.log"], ["gc"]):
        assert run([*arguments, "--lab", str(folder)]) == 0
    expected = tables_of(bench, {table.name: list(table.names) for table in bench.lab.tables()})
    (folder / "expected.json").write_text(json.dumps(expected))
    with tarfile.open(LABS / f"format-{FORMAT_VERSION}.tar.xz", "x:xz") as archive:
        for name in ("store", "hwassets.toml", "expected.json"):
            archive.add(folder / name, name, filter=lambda member: member.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    socket.gethostname = lambda: "example"
    LABS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_lab(Path(scratch))
