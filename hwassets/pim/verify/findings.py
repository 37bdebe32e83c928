"""What the verifier reports, and the verdict that it adds up to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

VERDICTS = ("deadlock", "race", "invalid", "unproven", "safe")
"""The first that any finding has is the artifact's."""
_MAX_GROUPS = 20


@dataclass(frozen=True)
class Finding:
    verdict: str
    """`safe` for a mere warning."""
    kind: str
    message: str
    core: int | None = None
    pc: int | None = None
    other_core: int | None = None
    other_pc: int | None = None
    address: int | None = None
    bytes: int | None = None
    iteration: int | None = None
    count: int = 1


def grouped(findings: Iterable[Finding]) -> list[Finding]:
    """Keeps the first finding of each kind and pair of cores, with a count. Pairs past 20 share one finding."""
    kinds: dict[tuple[int, str], dict[tuple[int | None, int | None], list[Finding]]] = {}
    for finding in findings:
        pairs = kinds.setdefault((VERDICTS.index(finding.verdict), finding.kind), {})
        pairs.setdefault((finding.core, finding.other_core), []).append(finding)
    shown = []
    for (_, kind), pairs in sorted(kinds.items()):
        groups = [replace(group[0], count=sum(finding.count for finding in group)) for group in pairs.values()]
        shown += groups[:_MAX_GROUPS]
        if rest := groups[_MAX_GROUPS:]:
            message = f"the same for {len(rest):,} more pairs of cores"
            shown.append(Finding(rest[0].verdict, kind, message, count=sum(group.count for group in rest)))
    return shown
