"""The picks as the `--pairs` file of Composable Kernel's benchmark drivers."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hwassets.gemm.rows.kernel_names import parse_kernel_name


def pairs_file(picks: Sequence[Mapping[str, Any]], warn: Callable[[str], None]) -> bytes:
    """Lists each problem's kernels in order, under MxNxK, or for the batched driver under BxMxNxK."""
    names: dict[str, dict[str, None]] = {}
    for pick in picks:
        is_batched = pick["batch_count"] or parse_kernel_name(pick["kernel_name"]).op_type == "batched_gemm"
        sizes = [pick["batch_count"] or 1] * bool(is_batched) + [pick["m"], pick["n"], pick["k"]]
        names.setdefault("x".join(map(str, sizes)), {})[pick["kernel_name"]] = None
    if any(pick["split_k"] > 1 and "_splitk" not in pick["kernel_name"] for pick in picks):
        warn("the pairs have only sizes and names, so give the benchmark the picks' split_k yourself")
    return json.dumps({problem: list(own) for problem, own in names.items()}, indent=1).encode() + b"\n"
