"""Verifies an artifact whose cores repeat their programs for ever. docs/pim.md says why a finite check is enough."""

from collections.abc import Iterator
from dataclasses import dataclass

from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import Artifact
from hwassets.pim.formats.streams import Access, streams_of
from hwassets.pim.verify import conflicts, deadlocks, races
from hwassets.pim.verify.findings import Finding, grouped
from hwassets.pim.verify.progress import Wiring, one_pass


@dataclass(frozen=True)
class Verification:
    findings: list[Finding]
    shared_publications: int | None = None
    shared_load: Access | None = None
    """One that is worth stalling."""

    @property
    def verdict(self) -> str:
        return self.findings[0].verdict if self.findings else "safe"

    @property
    def deadlock_free(self) -> bool:
        return self.verdict != "deadlock"

    @property
    def race_free(self) -> bool | None:
        """Whether it is free of races, or None if that could not be decided."""
        if self.verdict == "race":
            return False
        is_undecided = any(f.verdict in ("deadlock", "unproven") or f.kind == "leaked_tokens" for f in self.findings)
        return None if is_undecided else True


def verify(artifact: Artifact) -> Verification:
    streams = streams_of(artifact.programs)
    wiring = Wiring(streams)
    progress, findings = one_pass(wiring), [*deadlocks.size_mismatches(wiring), *_quirks(artifact)]
    if stuck := list(deadlocks.deadlocks(wiring, progress)):
        return Verification(grouped(stuck + findings))
    orders = list(conflicts.required_orders(conflicts.in_run_order(streams, progress.turns or [])))
    findings += [
        *deadlocks.leaked_tokens(wiring, progress),
        *races.unknown_addresses(streams),
        *races.races(wiring, orders),
    ]
    shared = conflicts.shared_loads(orders)
    return Verification(grouped(findings), len(shared), shared[-1][-1] if shared else None)


def _quirks(artifact: Artifact) -> Iterator[Finding]:
    for core, program in enumerate(artifact.programs):
        if len(program) and (program["op"][-1] <= isa.SETBW or isa.NOP in program["op"]):
            message = f"core {core} has a nop or ends in a scalar instruction, so pimsim-nn never sees it finish"
            yield Finding("safe", "simulator_quirk", message, core)
