"""An artifact's latency, energy and period on a target."""

from dataclasses import dataclass
from typing import Any

from hwassets.pim.estimate.costs import check_fit, core_costs, static_power_mw
from hwassets.pim.estimate.period import Period, period_of
from hwassets.pim.estimate.steady_period import steady_period
from hwassets.pim.estimate.timeline import Timeline, run_pass
from hwassets.pim.formats import isa, periodic_reports
from hwassets.pim.formats.artifacts import Artifact
from hwassets.pim.formats.streams import Stream, streams_of
from hwassets.pim.formats.targets import Target

VERSION = 2


@dataclass(frozen=True)
class Estimate:
    figures: dict[str, Any]
    period: Period
    timeline: Timeline
    streams: list[Stream]

    def periodic_report(self, artifact: Artifact) -> dict[str, Any]:
        period = self.period
        return {
            "diagnostic_only": True,
            "status": "estimated",
            "recurrence_lower_ns": period.lower_ns,
            "recurrence_upper_ns": period.upper_ns,
            "critical_cycle_delay_ns": period.delay_ns,
            "critical_cycle_distance": period.distance,
            "critical_cycle": period.cycle,
        } | periodic_reports.structure(artifact, self.streams)


def estimate(artifact: Artifact, target: Target) -> Estimate:
    """Estimates an artifact's speed and energy. Raises Unavailable if it does not fit, or deadlocks."""
    check_fit(artifact, target)
    costs = [core_costs(artifact, core, target) for core in range(len(artifact.programs))]
    line = run_pass(costs)
    latency, period = max(line.finish_ns), period_of(line)
    energy = static_power_mw(artifact, target) * latency + sum(core.dynamic_pj for core in costs)
    steady, streams = steady_period(costs, line, period.lower_ns), streams_of(artifact.programs)
    if steady.loose_waits and steady.ns < period.lower_ns:  # so that was no bound
        period = period_of(line, steady.loose_waits)
    used = max((access.end for stream in streams for access in stream.accesses), default=0)
    caveats = [*target.caveats, artifact.host_caveat, target.lack_of_memory(used), steady.caveat]
    if any(
        value for key, value in target.matrix.items() if key.endswith("_dynamic_power") and key != "adc_dynamic_power"
    ):
        caveats.append("of the matrix unit's dynamic power, only the crossbars' and the ADCs' is counted")
    for ops in (
        program["op"][(program["op"] >= isa.SETBW) & (program["op"] < isa.LD)] for program in artifact.programs
    ):
        if len(ops) and ops[0] != isa.SETBW:
            caveats.append("8-bit elements are assumed before a core's first setbw")
    figures = {
        "latency_ns": latency,
        "energy_pj": energy,
        "power_mw": energy / latency if latency else None,
        "steady_period_ns": max(steady.ns, period.lower_ns),  # the slowest cycle may show only in longer runs
        "steady_passes": steady.passes,
        "period_ns": period.lower_ns,
        "period_limit": "dependencies" if period.cycle else "global memory",
        "element_bits": artifact.element_bits,
        "caveat": "; ".join(dict.fromkeys(filter(None, caveats))) or None,
    }
    return Estimate(figures, period, line, streams)
