"""A record's config, and the figures that follow from its time and energy."""

from collections.abc import Mapping
from typing import Any

from hwassets.base.values import finite_or_none

Row = dict[str, Any]


def config_name(row: Mapping[str, Any]) -> str:
    threads = row.get("threads") and f"t{row['threads']}"
    return "-".join(filter(None, (*(row.get(key) for key in ("matrix", "format", "backend", "dtype")), threads)))


def completed(row: Row) -> Row:
    """Adds the derived figures to a row, and joins its list of `caveats` into one text."""
    row = dict(row)
    caveat = "; ".join(row.pop("caveats", ())) or None
    count, seconds, energy, idle = row["iterations"], row["time_s"], row.get("energy_j"), row.get("idle_w")
    dynamic = None if energy is None or idle is None else energy - idle * seconds
    entries = count * (row.get("stored") or 0) or None
    gflop = entries and entries * (8 if "complex" in (row.get("dtype") or "") else 2) / 1e9
    distinct = dynamic is not None and dynamic > (row.get("dynamic_energy_uncertainty_j") or 0)
    return row | {
        "config": config_name(row),
        "caveat": caveat,
        "power_w": _ratio(energy, seconds),
        "dynamic_energy_j": dynamic,
        "time_per_spmv_ms": _ratio(seconds, count / 1e3),
        "energy_per_spmv_mj": _ratio(energy, count / 1e3),
        "gflops": _ratio(gflop, seconds),
        "effective_gb_s": _ratio(row.get("bytes_per_spmv"), 1e9 * seconds / count),
        "nj_per_entry": _ratio(energy, entries and entries / 1e9),
        "dynamic_nj_per_entry": _ratio(dynamic, entries and entries / 1e9),
        "gflops_per_w": _ratio(gflop, energy),
        "dynamic_gflops_per_w": _ratio(gflop, dynamic if distinct else None),
    }


def _ratio(amount: float | None, per: float | None) -> float | None:
    return finite_or_none(amount / per) if amount is not None and per else None
