"""A target: pimsim-nn's config, with its defaults, and its network's table."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import Refusal, UsageError
from hwassets.base.json_records import load_json
from hwassets.base.keys import fingerprint

MATRIX_STAGES = ("dac", "sample_hold", "adc", "shift_adder", "output_buffer")
_MEMORY = {"data_width": 16, "period": 1, "read_latency_cycle": 8, "write_latency_cycle": 10, "memory_size": 2**20}
_MEMORY |= {"read_dynamic_energy": 0, "write_dynamic_energy": 0, "static_power": 1}
_MATRIX = {
    "xbar_array_count": 1,
    "xbar_size": [128, 128],
    "cell_precision": 2,
    "period": 1 / 1.28,
    "pipeline_mode": True,
    "xbar_latency": 30,
    "xbar_read_power": 0,
    "dac_resolution": 1,
    "dac_count": 128,
    "adc_resolution": 1,
    "adc_count": 1,
}
_MATRIX |= {
    f"{stage}_{key}": value
    for stage in MATRIX_STAGES
    for key, value in (("latency_cycle", 1), ("static_power", 0), ("dynamic_power", 0))
}
_CORE = {"period": 1, "rob_size": 1, "vector_width": 16, "vector_latency_cycle": 8, "global_memory_switch_id": -10}
_CORE |= {f"vector_{part}_dynamic_energy": 0 for part in ("alu", "reg_read", "reg_write")}
_UNITS = (
    "inst_fetch",
    "inst_decode",
    "inst_decode_offset",
    "reg_file",
    "scalar",
    "vector_alu",
    "vector_reg",
    "transfer",
)
STATIC_POWERS = [f"{unit}_static_power" for unit in _UNITS]
"""The keys of a core that pimsim-nn adds to its static power. It leaves the controller's out."""
_CORE |= dict.fromkeys(STATIC_POWERS, 0)
_CHIP = {
    "core_cnt": 1,
    "global_memory_switch_id": -10,
    "core_config": _CORE | {"matrix_config": _MATRIX, "local_memory_config": _MEMORY},
    "global_memory_config": _MEMORY,
    "network_config": {"bus_width": 16, "layout": [1, 1], "bus_topology": "mesh", "net_config_file_path": ""},
}
_DIVISORS = ("core_cnt", "period", "width", "count", "resolution", "precision", "size", "layout")
BUILT_IN = {"arch-a": (12, 14, 96), "arch-b": (6, 23, 128)}
"""The mesh's sides, and crossbars on a core."""

Table = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Target:
    name: str
    chip: dict[str, Any]
    latency_ns: Table
    energy_pj: Table
    """Both for one flit, by source and destination."""
    caveats: tuple[str, ...] = ()
    is_assumed: bool = False
    """Whether its figures are hwassets' assumptions, and not its owner's."""

    @property
    def core(self) -> dict[str, Any]:
        return dict(self.chip["core_config"])

    @property
    def matrix(self) -> dict[str, Any]:
        return dict(self.core["matrix_config"])

    @cached_property
    def version(self) -> str:
        return fingerprint(self.chip, self.latency_ns, self.energy_pj, self.is_assumed)

    def lack_of_memory(self, needed: int) -> str | None:
        """Says so if global memory has fewer than this many bytes. pimsim-nn does not check that."""
        size = int(self.chip["global_memory_config"]["memory_size"])
        has = f"is assumed to have {size:,}" if self.is_assumed else f"has {size:,} (global_memory_config.memory_size)"
        return f"it needs {needed:,} bytes of global memory, and {self.name} {has}" if needed > size else None

    def write(self, folder: Path, latency_ns: float | None = None, throughput_ms: float | None = None) -> Path:
        """Writes the target as a pimsim-nn config, for one pass unless `throughput_ms` is given.

        pimsim-nn stops when the pass ends. It gives a stuck one up at ten times the expected `latency_ns`.
        """
        run: dict[str, float] = {"sim_mode": 0, "sim_time": throughput_ms} if throughput_ms else {"sim_mode": 1}
        # Just under a whole ns: if rounding leaves pimsim-nn less than 1 ps to its deadline, it loops for ever.
        run |= {"latency_timeout_ms": (math.ceil(10 * latency_ns) - 0.0002) / 1e6} if latency_ns else {}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "network.json").write_text(json.dumps({"latency": self.latency_ns, "energy": self.energy_pj}))
        chip = self.chip | {"network_config": self.chip["network_config"] | {"net_config_file_path": "network.json"}}
        (folder / "target.json").write_text(json.dumps({"chip_config": chip, "sim_config": run}, indent=1))
        return folder / "target.json"


@cache
def built_in(name: str) -> Target:
    """Returns a built-in target: PIMCOMP's published counts and default latencies, on an assumed mesh."""
    height, width, crossbars = BUILT_IN[name]
    matrix = {"xbar_array_count": crossbars, "period": 1, "xbar_latency": 7, "xbar_read_power": 22.24, "adc_count": 16}
    matrix |= {"adc_resolution": 8, "adc_latency_cycle": 20, "adc_dynamic_power": 1.135}
    local = {"data_width": 64, "read_latency_cycle": 20, "write_latency_cycle": 30}
    stated = {
        "core_cnt": height * width,
        "core_config": {
            "vector_width": 32,
            "vector_latency_cycle": 4,
            "matrix_config": matrix,
            "local_memory_config": local,
        },
        "global_memory_config": {"data_width": 32, "read_latency_cycle": 40, "write_latency_cycle": 50},
        "network_config": {"bus_width": 32, "layout": [height, width]},
    }
    ends = [*range(height * width), -10]

    def latency(a: int, b: int) -> int:
        return 15 if min(a, b) < 0 else 2 + 2 * (abs(a // width - b // width) + abs(a % width - b % width))

    latencies = {str(a): {str(b): latency(a, b) for b in ends} for a in ends}
    energies = dict.fromkeys(latencies, dict.fromkeys(latencies, 46))
    caveats = ("the target's latencies and mesh are assumed",)
    return Target(name, _over(_CHIP, stated, "", []), latencies, energies, caveats, is_assumed=True)


def load_target(name: str, path: Path) -> Target:
    unknown: list[str] = []
    try:
        stated = load_json(Content(path))
        chip = _over(_CHIP, stated.get("chip_config") if isinstance(stated, dict) else None, "chip_config", unknown)
        path = path.parent / (chip["network_config"]["net_config_file_path"] or "(net_config_file_path is not set)")
        network = load_json(Content(path))
        latency, energy = (_table(network, key) for key in ("latency", "energy"))
        if not latency:
            raise Refusal("it has no table of latencies between the cores")
    except (Refusal, OSError, ValueError) as error:
        raise UsageError(f"{path}: {error.strerror if isinstance(error, OSError) else error}") from error
    caveats = [f"these keys of the target are ignored: {', '.join(unknown)}"] if unknown else []
    caveats += [] if energy else ["the network's energy is left out, as its file has no table of it"]
    return Target(name, chip, latency, energy, tuple(caveats))


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e12


def _over(defaults: Mapping[str, Any], stated: object, where: str, unknown: list[str]) -> dict[str, Any]:
    if not isinstance(stated, dict):
        raise Refusal(f"{where} is not an object")
    merged = {
        key: _over(value, {}, key, unknown) if isinstance(value, dict) else value for key, value in defaults.items()
    }
    for key, value in stated.items():
        default = defaults.get(key)
        parts = value if isinstance(default, list) and isinstance(value, list) and len(value) == 2 else [value]
        if default is None:
            unknown.append(f"{key:.60}")  # it stays in the target, since pimsim-nn may know it
        elif isinstance(default, dict):
            value = _over(default, value, f"{where}.{key}", unknown)
        elif isinstance(default, str | bool) or key.endswith("switch_id"):
            if type(value) is not type(default):
                raise Refusal(f"{where}.{key} is {value!r:.40}, not like {default!r}")
        elif (len(parts) == 2) != isinstance(default, list) or not all(
            _is_amount(p) and (p or not key.endswith(_DIVISORS)) for p in parts
        ):
            raise Refusal(f"{where}.{key} is {value!r:.40}, not an amount like {default!r}")
        merged[key] = value
    return merged


def _table(network: object, key: str) -> Table:
    table = network.get(key, {}) if isinstance(network, dict) else None
    if not isinstance(table, dict) or not all(
        isinstance(row, dict) and all(map(_is_amount, row.values())) for row in table.values()
    ):
        raise Refusal(f"its {key} is not a table of amounts by source and destination")
    return table
