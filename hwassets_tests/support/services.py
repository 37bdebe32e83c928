"""Real PostgreSQL and Redis, each with a password, on free loopback ports."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from hwassets_tests.support.server import free_port, wait_for


@contextmanager
def running(*command, **options):
    with subprocess.Popen(
        list(map(str, command)), **{"stdout": subprocess.DEVNULL, "stderr": subprocess.STDOUT} | options
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(2)  # for PostgreSQL, without waiting for its clients
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def redis_server(password):
    """Yields its URL."""
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    port = free_port()

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", password]
    with tempfile.TemporaryDirectory() as folder, running("redis-server", *options, cwd=folder):
        wait_for(is_listening)
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def services(password):
    """Yields the lines of [cluster]."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(initdb).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        user = {"cwd": folder} | (
            {"user": pwd.getpwnam("nobody").pw_uid} if os.geteuid() == 0 else {}
        )  # it refuses root
        Path(folder, "password").write_text(password)
        os.chown(folder, user.get("user", -1), -1)
        creation = [
            initdb,
            "-D",
            "data",
            "-U",
            "hwassets",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-N",
            "-E",
            "UTF8",
            "--no-locale",
        ]
        subprocess.run(creation, check=True, stdout=subprocess.DEVNULL, **user)
        with (
            running(programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", **user),
            redis_server(password) as redis,
        ):
            is_ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_for(lambda: subprocess.run(is_ready).returncode == 0)
            yield f'postgres = "postgresql://hwassets@127.0.0.1:{port}/postgres"\nredis = "{redis}"\n'
