"""Which CPUs the work runs on, and which are left for the sampler."""

import os
from collections.abc import Collection

from hwassets.base.errors import Unavailable
from hwassets.host.machine import read_sys, sysfs


def _listed(text: str) -> set[int]:
    spans = (part.partition("-") for part in text.split(",") if part)
    return {cpu for low, _, high in spans for cpu in range(int(low), int(high or low) + 1)}


def cpu_list(cpus: Collection[int]) -> str:
    return ",".join(map(str, sorted(cpus)))


def _siblings(cpu: int) -> set[int]:
    return _listed(read_sys(sysfs() / f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")) | {cpu}


def choose_cpus(threads: int | None, allowed: set[int]) -> tuple[list[int], int]:
    """One CPU for each thread, and the number of NUMA nodes that they span. By default, every core of one node."""
    listed = (_listed(read_sys(path)) & allowed for path in sorted(sysfs().glob("devices/system/node/node*/cpulist")))
    nodes = sorted(filter(None, listed), key=len, reverse=True) or [allowed]
    second = {cpu for cpu in allowed if cpu != min(_siblings(cpu) & allowed)}
    # Whole cores before their second threads, and from the top: CPU 0 takes the most interrupts.
    order = [cpu for node in nodes for cpu in sorted(node, key=lambda cpu: (cpu in second, -cpu))]
    threads = threads or len(nodes[0] - second)
    if threads > len(order):
        raise Unavailable(f"it asks for {threads} threads, and this process may use {len(order)} CPUs")
    return sorted(order[:threads]), sum(not node.isdisjoint(order[:threads]) for node in nodes)


def spare_cpus(working: Collection[int]) -> set[int]:
    allowed = os.sched_getaffinity(0)
    return allowed.difference(*map(_siblings, working)) or allowed.difference(working) or allowed


def cache_bytes(cpu: int) -> int | None:
    sizes = [read_sys(path) for path in sysfs().glob(f"devices/system/cpu/cpu{cpu}/cache/index*/size")]
    return max((1024 * int(size[:-1]) for size in sizes if size.endswith("K")), default=None)
