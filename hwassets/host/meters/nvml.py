"""NVIDIA's energy counter, and its instant power beside it or, on old GPUs, in its place."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pynvml

from hwassets.base.errors import Unavailable
from hwassets.host.gpus import nvml_handles
from hwassets.host.meters import INSTANT_DOMAIN, Meter, Sensor


def find() -> list[Meter]:
    try:
        meters = list(map(_meter, nvml_handles()))
    except pynvml.NVMLError_LibraryNotFound as error:
        raise Unavailable("absent") from error
    except pynvml.NVMLError as error:
        raise Unavailable(str(error)) from error
    if not any(meter.sensors for meter in meters):
        raise Unavailable("no GPU reports its power")
    return [meter for meter in meters if meter.sensors]


def _meter(gpu: Any) -> Meter:
    name = pynvml.nvmlDeviceGetName(gpu)
    counter = Sensor(
        "gpu", f"energy counter of {name}", partial(_milli, pynvml.nvmlDeviceGetTotalEnergyConsumption, gpu), True
    )
    instant = Sensor(INSTANT_DOMAIN, f"instant power of {name}", partial(_milli, _instant_mw, gpu), False)
    usage = Sensor(INSTANT_DOMAIN, f"power of {name}", partial(_milli, pynvml.nvmlDeviceGetPowerUsage, gpu), False)
    # The plain reading is instant on GPUs too old for the others, and a lagging average on later ones.
    sensors = tuple(filter(_works, (counter, instant))) or tuple(filter(_works, (usage,)))
    return Meter("nvml", sensors, True, pynvml.nvmlDeviceGetUUID(gpu))


def _instant_mw(gpu: Any) -> int:
    [found] = pynvml.nvmlDeviceGetFieldValues(gpu, [pynvml.NVML_FI_DEV_POWER_INSTANT])
    if found.nvmlReturn:
        raise pynvml.NVMLError(found.nvmlReturn)
    return int(found.value.uiVal)


def _milli(read: Callable[[Any], int], gpu: Any) -> float:
    try:
        return read(gpu) / 1000
    except pynvml.NVMLError as error:
        raise OSError(str(error)) from error


def _works(sensor: Sensor) -> bool:
    try:
        sensor.read()
    except OSError:
        return False
    return True
