"""Sets the telemetry of two runs side by side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.output.figures import change, figure, with_unit
from hwassets.regressions.why.runs import Recording
from hwassets.regressions.why.times import LEAST_CHANGE

_LEAST_DEGREES = 5
_LEAST_CHANGE_OF_USE = 0.1


@dataclass(frozen=True)
class State:
    """That of a GPU or a CPU while it worked."""

    kind: str
    sensor: str
    power_w: float | None
    clock_mhz: float | None
    memory_clock_mhz: float | None
    temperature_c: float | None
    load_percent: float | None
    throttled_share: float | None
    throttled_by: str | None


@dataclass(frozen=True)
class Clocks:
    a: State
    b: State

    @property
    def _rates(self) -> dict[str, tuple[float, float]]:
        rates = {
            "clock": (self.a.clock_mhz, self.b.clock_mhz),
            "memory clock": (self.a.memory_clock_mhz, self.b.memory_clock_mhz),
        }
        return {name: (a, b) for name, (a, b) in rates.items() if a and b}

    @property
    def slowdown(self) -> float:
        """How many times as long the same work can take in B, for the clock that moved most."""
        return max((a / b for a, b in self._rates.values()), key=lambda ratio: max(ratio, 1 / ratio), default=1)

    @property
    def more_throttled(self) -> float:
        return (self.b.throttled_share or 0) - (self.a.throttled_share or 0)

    @property
    def have_moved(self) -> bool:
        return abs(self.slowdown - 1 if self._rates else self.more_throttled) > LEAST_CHANGE

    @property
    def sensor(self) -> str:
        return " and then ".join(dict.fromkeys((self.a.sensor, self.b.sensor)))

    def sentence(self) -> str:
        a, b = self.a, self.b
        said = [f"{name} {figure(old)} -> {figure(new)} MHz" for name, (old, new) in self._rates.items()]
        said = said or ["the logs have no clock"]
        if a.throttled_share or b.throttled_share:
            shares = " -> ".join("unknown" if s is None else f"{s:.0%}" for s in (a.throttled_share, b.throttled_share))
            said.append(f"throttled in {shares} of its busy samples, by {b.throttled_by or a.throttled_by}")
        elif a.throttled_share == b.throttled_share == 0:
            said.append("not throttled")
        if a.temperature_c and b.temperature_c and abs(b.temperature_c - a.temperature_c) >= _LEAST_DEGREES:
            said.append(f"up to {figure(a.temperature_c)} -> {figure(b.temperature_c)} °C")
        if _has_changed(a.load_percent, b.load_percent):
            said.append(f"load {a.load_percent:.0f}% -> {b.load_percent:.0f}%")
        if _has_changed(a.power_w, b.power_w):
            said.append(" -> ".join(with_unit(side.power_w, "W") for side in (a, b)))
        if abs(self.slowdown - 1) <= LEAST_CHANGE:
            verb = "were about the same" if self._rates else "are unknown"
            return f"The clocks of {self.sensor} {verb}: {'; '.join(said)}."
        verb, effect = "fell" if self.slowdown > 1 else "rose", change(self.slowdown - 1, is_time=True)
        return f"The clocks of {self.sensor} {verb}, which can make its work up to {effect}: {'; '.join(said)}."


def _has_changed(a: float | None, b: float | None) -> bool:
    return bool(a and b and abs(b / a - 1) >= _LEAST_CHANGE_OF_USE)


def states_of(database: DuckDBPyConnection, logs: Sequence[Recording]) -> list[State]:
    given = {"sources": [log.source for log in logs], "run_id": logs[0].run_id}
    return [State(*row) for row in database.execute(shipped_sql("regressions/why/clocks"), given).fetchall()]


def compared(a: Sequence[State], b: Sequence[State]) -> list[Clocks]:
    """Returns the GPU that changed most, and the CPU. If the runs were given different GPUs, any two will do."""
    found = []
    for kind in ("gpu", "cpu"):
        pairs = [Clocks(one, other) for one in a for other in b if one.kind == other.kind == kind]
        if pairs := [pair for pair in pairs if pair.a.sensor == pair.b.sensor] or pairs:
            found.append(
                max(pairs, key=lambda pair: (abs(math.log(pair.slowdown)) * pair.have_moved, pair.more_throttled))
            )
    return found
