"""The time and energy of each instruction, by pimsim-nn's rules at rob_size 1."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwassets.base.errors import Unavailable
from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import Artifact
from hwassets.pim.formats.targets import MATRIX_STAGES, STATIC_POWERS, Table, Target

_OVERHEAD_CYCLES = 2.5  # pimsim-nn's pipeline adds 2 or 3 to all but scalar instructions
_OUTPUT_WIDE = (isa.VVMUL, isa.VVDMUL, isa.VVSLL, isa.VVSRA, isa.VAVG, isa.VTANH, isa.VSIGM, isa.VRSU, isa.VRSL)


@dataclass(frozen=True, slots=True)
class Step:
    """An instruction that involves global memory or another core, with the core's own work around it. Times are ns."""

    op: int
    pc: int
    peer: int
    counter: int
    tokens: int
    before: float
    """From the end of the step before to when it asks."""
    during: float
    """Global memory's service, a send's read, or the flight of a token or of a recv's answer."""
    after: float
    flight: float
    """The part of `before` that its request spends in the mesh. For a recv, the part of `after` that the data does."""


@dataclass(frozen=True)
class CoreCosts:
    steps: list[Step]
    tail: float
    dynamic_pj: float

    def repeated(self, times: int) -> "CoreCosts":
        """Returns the costs of a program that is this one several times over."""
        if not self.steps:
            return CoreCosts([], times * self.tail, times * self.dynamic_pj)
        again = [replace(self.steps[0], before=self.tail + self.steps[0].before), *self.steps[1:]]
        return CoreCosts(self.steps + again * (times - 1), self.tail, times * self.dynamic_pj)


def check_fit(artifact: Artifact, target: Target) -> None:
    if target.core["rob_size"] != 1:
        raise Unavailable(
            f"the timing model holds for a rob_size of 1, and {target.name} has {target.core['rob_size']}"
        )
    needs = (
        ("cores", len(artifact.programs), target.chip["core_cnt"]),
        ("crossbars on a core", max(map(sum, artifact.groups)), target.matrix["xbar_array_count"]),
    )
    for what, needed, there in needs:
        if needed > there:
            raise Unavailable(f"the artifact needs {needed} {what}, and {target.name} has {there}")


def static_power_mw(artifact: Artifact, target: Target) -> float:
    units = sum(target.core[key] for key in STATIC_POWERS)
    each = units + target.core["local_memory_config"]["static_power"]
    return float(len(artifact.programs) * each + target.chip["global_memory_config"]["static_power"])


def _memory(config: dict[str, Any], read: Any, written: Any) -> tuple[Any, Any, float]:
    """The times of reading and of writing these words, and their energy."""
    energy = read.sum() * config["read_dynamic_energy"] + written.sum() * config["write_dynamic_energy"]
    return (
        read * config["read_latency_cycle"] * config["period"],
        written * config["write_latency_cycle"] * config["period"],
        energy,
    )


def _matrix_unit(m: dict[str, Any], input_bits: Any) -> tuple[Any, Any]:
    """One product's time, and its energy for each crossbar."""
    rows, cols = m["xbar_size"]
    steps, conversions = (input_bits // m["dac_resolution"]) * (rows // m["dac_count"]), cols // m["adc_count"]
    dac, hold, adc, adder, buffer = (m[f"{stage}_latency_cycle"] for stage in MATRIX_STAGES)
    front = dac + math.ceil(m["xbar_latency"] / m["period"]) + hold
    back = adc + adder + buffer + (conversions - 1) * max(adc, adder + buffer)
    cycles = front + back + (steps - 1) * max(front, back) if m["pipeline_mode"] else steps * (front + back)
    step_pj = (
        m["xbar_read_power"] * m["xbar_latency"]
        + conversions * m["adc_dynamic_power"] * adc * m["period"] * m["adc_count"]
    )
    return cycles * m["period"], steps * step_pj


def _links(table: Table, core: int, peers: Any, inward: bool = False) -> Any:
    ends, places = np.unique(peers, return_inverse=True)
    pairs = [(end, core) if inward else (core, end) for end in ends.tolist()]
    return np.array([table.get(str(source), {}).get(str(to), 0) for source, to in pairs], float)[places]


def core_costs(artifact: Artifact, core: int, target: Target) -> CoreCosts:
    program, config, matrix = artifact.programs[core], target.core, target.matrix
    op, (a, g1, g2, size) = program["op"], (program[name].astype(float) for name in ("a", "g1", "g2", "g3"))

    def of(*ops: int) -> Any:
        return np.isin(op, ops)

    setting = np.maximum.accumulate(np.where(op == isa.SETBW, np.arange(len(op)), -1))
    input_bits, output_bits = (np.where(setting < 0, 8, bits[setting]) for bits in (g1, g2))
    ib, ob = np.ceil(input_bits / 8), np.ceil(output_bits / 8)
    product, vector = op == isa.MVMUL, (op >= isa.VVADD) & (op <= isa.VRSL)
    crossbars = np.array([*artifact.groups[core], 0], float)[np.where(product, program["g2"], -1)]
    rows, cols = matrix["xbar_size"]
    read = np.select([product, vector, of(isa.ST, isa.LMV, isa.SEND)], [8 * rows * ib, size * ib, size])
    results = np.floor(cols * matrix["cell_precision"] / np.maximum(a, 1)) * ob * crossbars
    written = np.select(
        [product, of(*_OUTPUT_WIDE), vector, of(isa.LD, isa.LLDI, isa.LMV, isa.RECV)],
        [results, size * ob, size * ib, size],
    )
    local, shared = config["local_memory_config"], target.chip["global_memory_config"]
    inputs = 1 + (vector & (op <= isa.VVSRA))
    read_ns, write_ns, local_pj = _memory(
        local, np.ceil(read / local["data_width"]) * inputs, np.ceil(written / local["data_width"])
    )
    words = np.ceil(size / shared["data_width"])
    load_ns, store_ns, shared_pj = _memory(shared, words * (op == isa.LD), words * (op == isa.ST))
    product_ns, product_pj = _matrix_unit(matrix, input_bits)
    lanes = vector * np.ceil(size / config["vector_width"])
    lane_pj = sum(
        times * config[f"vector_{part}_dynamic_energy"]
        for part, times in (("alu", 1), ("reg_read", 2), ("reg_write", 1))
    )
    peers = np.where(op >= isa.SEND, program["a"], config["global_memory_switch_id"])
    hop, flits = _links(target.latency_ns, core, peers), np.ceil(size / target.chip["network_config"]["bus_width"])
    sent = np.select([of(isa.LD, isa.RECV, isa.SYNC), op == isa.ST, op == isa.SEND], [1, flits, flits + 1])
    dynamic = (
        local_pj
        + shared_pj
        + (crossbars * product_pj).sum()
        + lanes.sum() * lane_pj
        + (sent * _links(target.energy_pj, core, peers)).sum()
    )

    own = np.select([op <= isa.SETBW, op == isa.SYNC], [1, 1 + _OVERHEAD_CYCLES], _OVERHEAD_CYCLES) * config["period"]
    own += np.select(
        [of(isa.LD, isa.SEND), op == isa.ST, op >= isa.RECV],
        [hop, read_ns + flits * hop, 0],
        read_ns + write_ns + product * product_ns + lanes * config["vector_latency_cycle"],  # pimsim-nn takes it as ns
    )
    during = np.select([op == isa.SEND, of(isa.RECV, isa.SYNC)], [read_ns, hop], load_ns + store_ns)
    inward = (op == isa.RECV) * flits * _links(target.latency_ns, core, peers, inward=True)
    after, flight = write_ns + inward, np.select([of(isa.LD, isa.SEND), op == isa.ST], [hop, flits * hop], inward)
    places = (of(isa.LD, isa.ST) | (op >= isa.SEND)).nonzero()[0]
    gaps = np.diff(own.cumsum()[places], prepend=0, append=own.sum())
    counters = np.where(op == isa.SYNC, program["a"], core) * isa.COUNTERS + np.where(op >= isa.WAIT, program["g1"], 0)
    columns = (
        op[places],
        places,
        peers[places],
        counters[places],
        program["g2"][places],
        gaps[:-1],
        during[places],
        after[places],
        flight[places],
    )
    return CoreCosts(list(map(Step, *(column.tolist() for column in columns))), float(gaps[-1]), float(dynamic))
