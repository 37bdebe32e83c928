"""Looks into a lab's store and warehouse, and harms them."""

import subprocess
import sys
from contextlib import contextmanager

COUNT = "SELECT count(*) FROM gemm_runs"


def everything(bench):
    names = [name for (name,) in bench.rows("SHOW TABLES")]
    return {name: bench.rows(f"FROM {name} ORDER BY ALL") for name in names}


def damage(path):
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[::-1])


@contextmanager
def client(bench, statement="SELECT 1", read_only=False):
    """Another process with the warehouse open. Yields a function that counts the rows that it sees."""
    code = (
        f"import duckdb, sys; db = duckdb.connect(sys.argv[1], read_only={read_only}); db.execute({statement!r})\n"
        f"for _ in sys.stdin: print(db.execute({COUNT!r}).fetchall()[0][0], flush=True)"
    )
    command = [sys.executable, "-c", code, str(bench.root / "warehouse.duckdb")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:

        def count():
            process.stdin.write("\n")
            return int(process.stdout.readline())

        count()
        yield count
