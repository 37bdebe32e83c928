"""A fault of the host is tried again, and a fault of the file is not."""

import dataclasses
import errno
import os
import signal

import pytest

from hwassets.base.errors import Refusal
from hwassets.gemm.readers.cktile.logs import LOG
from hwassets.host.children import ChildFailed, run_child
from hwassets.lab.storage.outdated import is_resting
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.bench import catalog_with


def end_by(number):
    os.kill(os.getpid(), number)
    yield


def killed(number):
    def fault():
        try:
            list(run_child(f"{__name__}:end_by", (number,), 60))
        except ChildFailed as error:
            raise Refusal(f"it cannot be read: {error}") from error

    return fault


def no_memory():
    raise MemoryError


def no_space():
    raise Refusal("it cannot be unpacked") from OSError(errno.ENOSPC, "No space left on device")


def with_faults(bench, *faults, version=LOG.version):
    """The log reader meets one of these faults at each try, and then works."""
    left = list(faults)

    def read(content, notes):
        if left:
            left.pop(0)()
        return LOG.read(content, notes)

    bench.catalog = catalog_with(readers=(dataclasses.replace(LOG, read=read, version=version),))
    return left


@pytest.fixture(autouse=True)
def _importable_in_a_child(monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))


@pytest.mark.parametrize("fault", [killed(signal.SIGKILL), no_memory, no_space])
def test_a_passing_fault_is_tried_again_by_the_next_ingest(bench, fault):
    with_faults(bench, fault)
    bench.drop("a/x.log", log(64))
    [outcome] = bench.ingest()
    assert (outcome.status, "will be tried again" in outcome.message) == ("refused", True)
    assert is_resting(bench.lab.state().sources[outcome.source_id])
    bench.ingest()
    assert bench.rows("SELECT tile_m FROM gemm_runs") == [(64,)]


def test_a_crash_is_the_files_fault(bench):
    with_faults(bench, killed(signal.SIGSEGV))
    path = bench.drop("a/x.log", log(64))
    assert [outcome.status for _ in range(2) for outcome in bench.ingest(path)] == ["refused"] * 2


def test_a_fault_that_keeps_coming_is_left_to_the_user(bench):
    left = with_faults(bench, *[no_memory] * 6)
    path = bench.drop("a/x.log", log(64))
    assert [len(bench.ingest()) for _ in range(7)] == [1, 0, 0, 0, 0, 0, 0]
    assert len(left) == 1
    assert "ingest it by name" in bench.ingest(path)[0].message
    assert [outcome.status for outcome in rebuild(bench.lab).reread] == ["ok"]


def test_a_fault_while_a_source_is_read_again_keeps_its_rows(bench):
    bench.ingest(bench.drop("a/x.log", log(64)))
    with_faults(bench, no_memory, version=LOG.version + 1)
    for version in (LOG.version, LOG.version + 1):
        bench.ingest()
        assert bench.rows("SELECT tile_m, reader_version FROM gemm_runs, sources") == [(64, version)]
