"""How well regressions are found in real histories. It needs ../shared, and installs two other tools to compare with.

`python benchmarks/regressions.py scores young replay quiet` runs only those parts. $HISTORIES names another folder of
histories, in the form that ../shared/tools/score_histories.py describes, and $SEEDS other seeds.
"""

import json
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import HWASSETS, SHARED_TOOLS, cost_of, print_machine

import hwassets
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.findings import findings

SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "100 101 102").split()]
"""The method was tuned on the seeds 0 to 19."""
HISTORIES = Path(os.environ.get("HISTORIES") or SHARED_TOOLS.parent / "samples/histories/real-order")
OTHER_TOOLS = ("apache-otava==0.8.0", "asv==0.6.6")
REPLAYED_SERIES = 16


def ingested(table: Path, query: str) -> pd.DataFrame:
    cost_of(HWASSETS, "ingest", table, "--origin", "synthetic", "--lab", table.with_suffix(".lab"))
    with hwassets.connect(table.with_suffix(".lab")) as database:
        return database.execute(query).df()


def scores(folder: Path) -> None:
    """Pools the scoring tool's cases over the seeds."""
    cost_of(sys.executable, "-m", "pip", "install", "--target", folder / "others", *OTHER_TOOLS)
    sys.path += [str(SHARED_TOOLS), str(folder / "others")]
    import score_histories

    cases = []
    for seed in SEEDS:
        own = score_histories.cases_of(HISTORIES, ["gate", "steps"], seed)
        (folder / str(seed)).mkdir()
        score_histories.judge(own, HWASSETS, folder / str(seed))
        cases += own
    score_histories.add_peers(cases)
    frame = score_histories.report(cases, ["hwassets", "otava", "asv"])

    runs = frame[(frame.part == "gate") & (frame.earlier == 25)]
    print(f"\n== After 25 runs, over all widths\n{runs.groupby('size').run_fails.agg(['sum', 'size', 'mean'])}")
    for tool in ("hwassets", "otava", "asv"):
        counts = pd.DataFrame(score_histories.step_counts(case, tool) for case in cases if case["part"] == "steps")
        found, planted, other = counts.sum()[["found", "planted", "other"]]
        print(f"all steps, {tool}: F1 {2 * found / (found + other + planted):.3f}; {found} of {planted}, {other} other")


def young(folder: Path) -> None:
    """The runs of many series that follow only 5 others are few in each seed, so these take twenty more seeds.

    The unaltered runs are scored here too, since they are the same for every seed.
    """
    sys.path.append(str(SHARED_TOOLS))
    import score_histories

    cases = [
        case
        for seed in range(200, 220)
        for case in score_histories.cases_of(HISTORIES, ["gate"], seed)
        if (case["earlier"], case["width"]) == (5, score_histories.MANY) and case["size"] in (0, 0.5, 1, 3)
    ]
    cases += score_histories.cases_of(HISTORIES, ["quiet"], SEEDS[0])
    score_histories.judge(cases, HWASSETS, folder)
    score_histories.report(cases, ["hwassets"])


def replay(folder: Path) -> None:
    """Ingests real runs one by one, without Dagster, and follows each failing change of a series by its id."""
    for stretch in json.loads((HISTORIES / "stretches.json").read_text())["replay"]:
        name = stretch["history"]
        history = pd.read_csv(HISTORIES / f"{name}.history.csv.gz")[stretch["start"] : stretch["end"]].dropna(axis=1)
        series = np.random.default_rng(SEEDS[0]).permutation(history.columns[2:])[:REPLAYED_SERIES]
        lab, starts = Lab(folder / name).create(), defaultdict[str, set[object]](set)
        for night, (_, run) in enumerate(history.iterrows()):
            rows = pd.DataFrame({"benchmark": series, "value": run[series].to_numpy(), "unit": "s", "device": "ci"})
            path = folder / f"{name}-{night}.csv"
            rows.assign(commit=f"c{night}", measured_at=run["date"]).to_csv(path, index=False)
            ingest(lab, Finder(lab).find([path]))
            with published(lab) as (database, _):
                found = findings(database)
            for finding in (one for one in found if one.fails and one.kind != "run"):
                starts[finding.change_id].add((finding.kind, finding.first_commit))
        at_the_end = starts.keys() & {finding.change_id for finding in found}
        moved = sum(len(starts[key]) > 1 for key in at_the_end)
        print(
            f"replay, {name}: {len(starts)} ids failed as lasting changes; {len(at_the_end)} are there at the end, "
            f"and the start of {moved} of those has moved"
        )


def long_table(device: str, values: np.ndarray) -> pd.DataFrame:
    nights, series = (index.ravel() for index in np.indices(values.shape))
    times = pd.Timestamp("2026-01-01") + pd.to_timedelta(nights, unit="D")
    columns = {"commit": [f"c{night}" for night in nights], "measured_at": times, "benchmark": series}
    return pd.DataFrame({"device": device, **columns, "value": values.ravel(), "unit": "s"})


def quiet(folder: Path) -> None:
    """Each case is a device, with 480 series and 20 steady nights of normal noise before anything changes."""
    tables, first = [], np.arange(480) == 0
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        for case, factor in (("nothing", 1), ("all 4% slower", 1.04), ("one 40% slower", 1 + 0.4 * first)):
            values = random.normal(1, 0.003, (21, 480))
            values[-1] *= factor
            tables.append(long_table(f"{case}/{seed}", values))
        for case, share in (("one drifts", first), ("all drift", 1)):
            values = random.normal(1, 0.006, (44, 480)) * 1.004 ** (np.maximum(np.arange(-19, 25), 0)[:, None] * share)
            tables += [long_table(f"{case}/{seed}/{nights}", values[: 20 + nights]) for nights in range(6, 25, 2)]
    pd.concat(tables).to_csv(folder / "quiet.csv", index=False, float_format="%.5g")
    query = """SELECT part[1] AS name, part[2] AS seed, part[3]::INT AS nights, fails,
            device IN (SELECT device FROM changes WHERE fails) AS is_open
        FROM (SELECT *, split(device, '/') AS part FROM regression_runs)"""
    for case, runs in ingested(folder / "quiet.csv", query).groupby("name"):
        if runs.nights.isna().all():
            print(f"quiet, 0.3% noise, {case}: {runs.fails.sum()} of {len(runs)} fail")
        else:
            last_unseen = runs.nights.mask(runs.is_open, 4).groupby(runs.seed).max()  # 6 nights is the first look
            sizes = ", ".join(f"{1.004 ** (nights + 2) - 1:.1%}" for nights in last_unseen)
            print(f"quiet, 0.6% noise, {case} by 0.4% a night: open for good from {sizes} on")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (scores, young, replay, quiet):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
