"""Asks CUDA itself how it numbers the GPUs, where NVML cannot tell."""

import ctypes
import uuid
from collections.abc import Iterator
from functools import cache

from hwassets.host.children import ChildFailed, Launch, run_child

_NO_DEVICE = 100
_TIME_LIMIT_S = 60


@cache
def numbered_uuids(order: str, visible: str | None) -> list[str] | None:
    """Returns the UUIDs of cuda:0, cuda:1 and so on, or None if CUDA does not answer.

    It asks in a child process, since CUDA reads its variables once, and keeps the GPUs open from then on.
    """
    variables = {"CUDA_DEVICE_ORDER": order} | ({} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
    try:
        return list(run_child(f"{__name__}:list_uuids", (), _TIME_LIMIT_S, Launch(environment=variables)))
    except ChildFailed:
        return None


def list_uuids() -> Iterator[str]:
    cuda = ctypes.CDLL("libcuda.so.1")
    if (status := cuda.cuInit(0)) == _NO_DEVICE:
        return
    count, device, found = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    _check(status or cuda.cuDeviceGetCount(ctypes.byref(count)))
    for number in range(count.value):
        _check(cuda.cuDeviceGet(ctypes.byref(device), number))
        _check(cuda.cuDeviceGetUuid_v2(found, device))  # for a MIG instance, the first version gives its GPU's
        yield str(uuid.UUID(bytes=found.raw))


def _check(status: int) -> None:
    if status:
        raise OSError(f"CUDA gave error {status}")
