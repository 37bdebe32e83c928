"""Says a finding as a person would: "3 kernels 12% slower on mi300x, 1574bdd..0716d97, os unchanged"."""

import re
from statistics import median

from hwassets.base.origins import REAL_ORIGINS
from hwassets.output.figures import change, is_time, range_of_changes, with_unit
from hwassets.output.printing import counted
from hwassets.regressions.findings import ChangedSeries, Finding

_MOST, _MANY = 0.8, 8
_NAMED_LABELS = 2
COLUMNS = ("config", "subject", "before", "after", "change")


def sentence(finding: Finding) -> str:
    changed = [f"{key} {values}" for key, values in (finding.changed_labels or {}).items()]
    said = ", ".join(
        [f"{_what(finding)} on {finding.device}", _when(finding), *changed, *_same(finding), *_fix(finding)]
    )
    remarks = [one for one in (finding.origin, finding.caveat) if one not in (None, *REAL_ORIGINS)]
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
    before, after = (with_unit(value, series.unit) for value in (series.before, series.after))
    size = series.cause if series.worse_by is None else change(series.worse_by, is_time(series.unit))
    if series.now_worse_by is not None:
        size += f", now {change(series.now_worse_by, is_time(series.unit))}"
    return series.config, series.subject, before, after, size + " with the whole run" * (series.cause == "shift")


def mark(finding: Finding) -> str:
    """Names the first run that shows the finding, for a mark on a chart. A fix has a mark of its own."""
    name = _run_name(finding.first_commit, finding.first_run)
    return (
        "about " * (finding.kind == "drift") + name + f" ({finding.state})" * (finding.state not in ("open", "fixed"))
    )


def fix_mark(finding: Finding) -> str:
    commit = finding.fixed_commit if finding.fixed_commit != finding.first_commit else None
    return f"fixed {'by' if commit else 'in'} {_run_name(commit, finding.fixed_run or '')}"


def _run_name(commit: str | None, run: str) -> str:
    return short_commit(commit) if commit else run.rpartition("/")[2]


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
    if all(one.worse_by is None for one in series):
        return f"{who} {' or '.join(sorted({one.cause for one in series}))}"
    of_time = is_time(series[0].unit)
    at_first = _size([one.worse_by for one in series], is_wide, of_time)
    now = _size([one.size_now for one in series], is_wide, of_time)
    metric = in_metric(finding.metric, series[0].unit)
    drift = "drifted " * (finding.kind == "drift")
    return f"{who} {drift}{now}{metric}" + f" (at first {at_first})" * (now != at_first)


def in_metric(metric: str, unit: str) -> str:
    """Returns the words after a change's size. "Slower" needs none for a plain time."""
    return "" if is_time(unit) and metric.startswith("time") else f" in {metric}"


def _size(changes: list[float | None], is_wide: bool, of_time: bool) -> str:
    sizes = sorted((size for size in changes if size is not None), key=abs)
    is_alike = is_wide or abs(sizes[-1]) <= 1.5 * abs(sizes[0])
    return change(median(sizes), of_time) if is_alike else range_of_changes(sizes[0], sizes[-1], of_time)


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
