"""Says a finding as a person would: "3 kernels 12% slower on mi300x, 1574bdd..0716d97, os unchanged"."""

import math
import re
from statistics import median

from hwassets.output.printing import counted
from hwassets.regressions.findings import ChangedSeries, Finding

_TIME_UNITS = ("s", "ms", "us", "ns")
_MOST, _MANY = 0.8, 8
_NAMED_LABELS = 2
COLUMNS = ("config", "subject", "before", "after", "change")


def sentence(finding: Finding) -> str:
    changed = [f"{key} {change}" for key, change in (finding.changed_labels or {}).items()]
    said = ", ".join(
        [f"{_what(finding)} on {finding.device}", _when(finding), *changed, *_same(finding), *_fix(finding)]
    )
    remarks = [one for one in (finding.origin, finding.caveat) if one not in (None, "measured", "imported")]
    said += "".join(f" ({remark})" for remark in remarks)
    return f"{said}; {finding.bisection.verdict}" if finding.bisection else said


def standing(finding: Finding) -> str:
    """Says the finding's state, with the reason if it was accepted, or is open and fails nothing."""
    if finding.state == "accepted":
        return f"accepted: {finding.reason}"
    if finding.state == "open" and not finding.fails:
        return "open, but no longer measured"
    return finding.state


def row(series: ChangedSeries) -> tuple[str, ...]:
    """Returns the cells under COLUMNS."""
    before, after = (
        "" if value is None else f"{value:.4g} {series.unit}".strip() for value in (series.before, series.after)
    )
    if series.worse_by is None:
        change = series.cause
    else:
        change = f"{percent(series.worse_by)} {'worse' if series.worse_by > 0 else 'better'}"
    if series.now_worse_by is not None:
        change += f", now {percent(series.now_worse_by)}"
    return series.config, series.subject, before, after, change + " with the whole run" * (series.cause == "shift")


def mark(finding: Finding) -> str:
    """Names the first run that shows the finding, for a mark on a chart."""
    name = short_commit(finding.first_commit) if finding.first_commit else finding.first_run.rpartition("/")[2]
    return "about " * (finding.kind == "drift") + name + f" ({finding.state})" * (finding.state != "open")


def _what(finding: Finding) -> str:
    # The best of a shape mostly repeats one of its kernels.
    series = [one for one in finding.series if one.subject != f"best {one.scope}"] or finding.series
    is_wide = len(series) >= max(_MANY, _MOST * finding.n_series)
    if is_wide:
        who = (
            f"all {len(series):,} series"
            if len(series) >= finding.n_series
            else f"{len(series):,} of {finding.n_series:,} series"
        )
    else:
        who = _who(series)
    sizes = sorted((one.worse_by for one in series if one.worse_by is not None), key=abs)
    if not sizes:
        return f"{who} {' or '.join(sorted({one.cause for one in series}))}"
    is_alike = is_wide or abs(sizes[-1]) <= 1.5 * abs(sizes[0])
    size = percent(median(sizes)) if is_alike else f"{percent(sizes[0])} to {percent(sizes[-1])}"
    if series[0].unit in _TIME_UNITS:
        how = ("slower" if sizes[0] > 0 else "faster") + f" in {finding.metric}" * (
            not finding.metric.startswith("time")
        )
    else:
        how = f"{'worse' if sizes[0] > 0 else 'better'} in {finding.metric}"
    return f"{who} {'drifted ' * (finding.kind == 'drift')}{size} {how}"


def _who(series: list[ChangedSeries]) -> str:
    if not all(one.kernel.strip() for one in series):
        return series[0].subject if len(series) == 1 else f"{len(series):,} series"
    kernels = {(one.config, one.kernel) for one in series}
    if all(name.split()[0] in ("best", "winner") for _, name in kernels):
        return f"the best of {series[0].scope if len(series) == 1 else counted(len(series), 'shape')}"
    return counted(len(kernels), "kernel")


def _when(finding: Finding) -> str:
    first, good, about = finding.first_commit, finding.last_good_commit, "about " * (finding.kind == "drift")
    if first and good and first != good and finding.n_commits != 0:
        commits = f"{'starting ' * bool(about)}{about}{short_commit(good)}..{short_commit(first)}"
        if not finding.n_commits:
            return commits
        ending = ":" if finding.n_commits == 1 else ", ending in"
        return f'{commits} ({counted(finding.n_commits, "commit")}{ending} "{finding.first_subject}")'
    run = short_commit(first) if first and first == finding.first_run else finding.first_run
    if finding.kind == "run":
        return f"in {run}" + (f" at {short_commit(first)}" if first and first != finding.first_run else "")
    return f"since {about}{run} of {finding.first_at:%Y-%m-%d}"


def _same(finding: Finding) -> list[str]:
    """A long list of labels is cut down to the one that matters most."""
    keys = list(finding.same_labels or ())
    if len(keys) > _NAMED_LABELS:
        keys = ["commit"] * ("commit" in keys) + [counted(len(keys) - ("commit" in keys), "other label")]
    return [f"{' and '.join(keys)} unchanged"] if keys else []


def _fix(finding: Finding) -> list[str]:
    if finding.fixed_commit and finding.fixed_commit != finding.first_commit:
        subject = f' ("{finding.fixed_subject}")' if finding.fixed_subject else ""
        return [f"fixed by {short_commit(finding.fixed_commit)}{subject}"]
    return [f"fixed in {finding.fixed_run}"] if finding.fixed_run else []


def short_commit(commit: str) -> str:
    return commit[:7] if re.fullmatch("[0-9a-f]{13,}", commit) else commit


def percent(worse_by: float) -> str:
    """An improvement is a speed-up, so half the time is 100% better."""
    size = worse_by if worse_by >= 0 else 1 / (1 + worse_by) - 1 if worse_by > -1 else math.inf
    return "infinitely" if math.isinf(size) else f"{100 * size:,.{0 if size >= 0.0295 else 1}f}%"
