"""Gathers what the warehouse holds of two sides into an explanation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError
from hwassets.base.origins import REAL_ORIGINS
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.querying.queries import rows_of
from hwassets.output.figures import change, is_time, with_unit
from hwassets.regressions.comparison import pair_up, side_called
from hwassets.regressions.findings import Finding
from hwassets.regressions.histories import History
from hwassets.regressions.sentences import in_metric, sentence
from hwassets.regressions.why import clocks, counters, profiles, times
from hwassets.regressions.why.advice import how_to_log, how_to_profile
from hwassets.regressions.why.explanation import Explanation, Result, add_environment, conclude
from hwassets.regressions.why.runs import PROFILE, TELEMETRY, Recording, Recordings, Run, runs_around

_TRIED_PAIRS = 10
_Sides = tuple[Sequence[Run], Sequence[Run]]
"""Each side's runs, the most telling first."""


class Explainer:
    def __init__(self, database: DuckDBPyConnection) -> None:
        self._database, self._recordings = database, Recordings(database)

    def finding(self, finding: Finding, history: History) -> Explanation:
        """Takes the history of the finding's largest series."""
        before, after = runs_around(finding, history)
        if not (before and after):  # the series is missing from the run, or new in it
            lacking = ["It has no result on one side of this, so there is nothing to compare; see that run's log."]
            return Explanation(sentence(finding), finding.last_good_run or "", finding.first_run, lacking=lacking)
        before[0], after[0] = self._named(before[0]), self._named(after[0])
        largest = finding.largest(1)[0]
        if largest.after is None:  # no profile explains that
            said = Explanation(sentence(finding), before[0].name, after[0].name)
            failures = [point.failure for point in history.points if point.failure and point.run.at >= finding.first_at]
            said.differences += [f"It failed in {said.b}: {failure}" for failure in failures[:1]]
            add_environment(said, before[0], after[0])
            return said
        result = Result(history.series.config, history.series.subject, largest.worse_by or 0)
        return self._explain(sentence(finding), (before, after), result)

    def sides(self, paths: LabPaths, a: str, b: str) -> Explanation:
        """Takes two names as `compare` does. Each may also be a profile, or a run that has nothing else."""
        sides = [side_called(self._database, paths, name) for name in (a, b)]
        pair_up(self._database, *sides)
        if pairs := list(rows_of(self._database.execute(shipped_sql("regressions/why/differences")))):
            pair = next(filter(self._is_profiled, pairs[:_TRIED_PAIRS]), pairs[0])
            return self._explain(_headline(pair, a, b), self._runs_of(pair), _result_of(pair))
        before, after = map(self._recordings.run_called, sides)
        if not (before and after):
            bare = b if before else a
            raise HwassetsError(f"{a} and {b} have no subject and metric in common, and {bare} has no profile")
        return self._explain(f"{b} against {a}", ([before], [after]), None)

    def _is_profiled(self, pair: dict[str, Any]) -> bool:
        return all(self._recorded(PROFILE, self._runs_of(pair)))

    def _runs_of(self, pair: dict[str, Any]) -> _Sides:
        def run_of(side: str) -> Run:
            run = Run(pair[f"run_{side}"], pair[f"device_{side}"], pair[f"run_{side}"], pair[f"source_{side}"])
            [(_, labels, _), *_] = self._results(run, _result_of(pair))
            return self._named(replace(run, labels=labels or {}))

        return [run_of("a")], [run_of("b")]

    def _named(self, run: Run) -> Run:
        """The id of a run that has no name is that of its source."""
        given = {"source": run.source, "run_id": run.run_id}
        found = self._database.execute(shipped_sql("regressions/why/run_name"), given).fetchall()
        return replace(run, name=found[0][0], run_id=run.source) if found else run

    def _results(self, run: Run, result: Result) -> list[Any]:
        given = {"device": run.device, "run_id": run.run_id, "source": run.source}
        given |= {"config": result.config, "subject": result.subject}
        return self._database.execute(shipped_sql("regressions/why/results"), given).fetchall()

    def _recorded(self, what: str, sides: _Sides) -> list[list[Recording]]:
        return [self._recordings.nearest(what, own, other) for own, other in (sides, sides[::-1])]

    def _explain(self, headline: str, sides: _Sides, result: Result | None) -> Explanation:
        ends = sides[0][0], sides[1][0]
        said = Explanation(headline, ends[0].name, ends[1].name)
        self._add_profiles(said, sides, result)
        self._add_clocks(said, sides)
        if result:
            own = ({name: value for name, _, value in self._results(run, result) if value is not None} for run in ends)
            said.counters += counters.paired(result.subject, *own)
        conclude(said, *ends, result)
        return said

    def _add_profiles(self, said: Explanation, sides: _Sides, result: Result | None) -> None:
        bare = [own[0] for own, other in (sides, sides[::-1]) if not self._recordings.nearest(PROFILE, own[:1], other)]
        if bare:
            said.lacking.append(how_to_profile(self._database, sides[0][0], sides[1][0], bare))
        found = self._recorded(PROFILE, sides)
        if not (all(found) and _differ(said, *found)):
            return
        pairs = profiles.paired(*(profiles.profiles_of(self._database, side) for side in found))
        if bare:  # that of another night may have been taken for another benchmark
            pairs = [pair for pair in pairs if pair.is_of_one_workload]
        said.profiles = times.compared(pairs, result.subject if result else "", result.worse_by if result else 0)
        said.counters = counters.of_kernels(pairs, next(iter(said.profiles), None))
        if not (said.profiles or bare):
            said.lacking.append("No one tool has timed the same work on both sides, so they cannot be compared.")
        if pairs and not any(pair.is_of_one_workload for pair in pairs):
            said.remarks.append("The profiles have little in common; see that they are of the same benchmark.")

    def _add_clocks(self, said: Explanation, sides: _Sides) -> None:
        found = self._recorded(TELEMETRY, sides)
        if bare := [side[0] for side, own in zip(sides, found, strict=True) if not own]:
            said.lacking.append(how_to_log(bare))
        elif _differ(said, *found):
            said.clocks = clocks.compared(*(clocks.states_of(self._database, side) for side in found))
            said.remarks.append(f"The telemetry is from {' and '.join(side[0].run.name for side in found)}.")
            if not said.clocks:
                said.lacking.append("No GPU or CPU was busy in the logs of both sides.")


def _differ(said: Explanation, a: list[Recording], b: list[Recording]) -> bool:
    """Notes if the two sides' recordings are the same ones, or are not measurements."""
    if a == b:
        said.lacking.append(f"Both sides have the same {a[0].what}; give each its own --run.")
    origins = {one.origin for one in (*a, *b)} - set(REAL_ORIGINS)
    said.remarks += [f"The {a[0].what} is {origin}." for origin in sorted(origins)]
    return a != b


def _result_of(pair: dict[str, Any]) -> Result:
    return Result(pair["config"], pair["subject"], 1 / pair["b_better_by"] - 1 if pair["b_better_by"] else math.inf)


def _headline(pair: dict[str, Any], a: str, b: str) -> str:
    worse_by = _result_of(pair).worse_by
    values = " -> ".join(with_unit(pair[side], pair["unit"]) for side in "ab")
    size = change(worse_by, is_time(pair["unit"])) + in_metric(pair["metric"], pair["unit"])
    place = f" on {pair['device_a']}" * (pair["device_a"] == pair["device_b"])
    remarks = {True: ["beyond noise"], False: ["within noise"], None: ["noise unknown"]}[pair["is_beyond_noise"]]
    remarks += [f"the largest of {pair['n_pairs']:,} differences in these runs"] * (pair["n_pairs"] > 1)
    remarks += [pair["origin"]] * (pair["origin"] not in REAL_ORIGINS)
    return f"{b} against {a}: {pair['subject']} is {size}{place}, {values} ({', '.join(remarks)})"
