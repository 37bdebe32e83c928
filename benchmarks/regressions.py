"""How well regressions are found in real noise. It needs ../shared, and installs two other tools to compare with.

`python benchmarks/regressions.py steps gate quiet` runs only those parts. The last part, `django`, leaves the plot
django_changes.png in the working folder.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from measuring import HWASSETS, SHARED_TOOLS, cost_of, print_machine

import hwassets
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.publish import publish
from hwassets.regressions.acceptance import accept

SEEDS = range(100, 105)
"""The method was tuned on the seeds 0 to 19."""
HISTORIES = {
    name: SHARED_TOOLS.parent / f"samples/histories/{file}.csv.gz"
    for name, file in (("Django", "django_py312"), ("NumPy", "numpy_i7"))
}
OTHER_TOOLS = ("apache-otava==0.8.0", "asv==0.6.6")


def ingested(table: Path, query: str, origin: str = "synthetic") -> pd.DataFrame:
    cost_of(HWASSETS, "ingest", table, "--origin", origin, "--lab", table.with_suffix(".lab"))
    return asked(table.with_suffix(".lab"), query)


def asked(lab: Path, query: str) -> pd.DataFrame:
    with hwassets.connect(lab) as database:
        return database.execute(query).df()


def planted(folder: Path, kind: str, history: Path) -> Iterator[tuple[Path, pd.DataFrame]]:
    for seed in SEEDS:
        table = folder / f"{kind}-{history.name[:5]}-{seed}.csv"
        cost_of(sys.executable, SHARED_TOOLS / "make_history.py", kind, history, table, "--seed", seed)
        yield table, pd.read_csv(table.with_suffix(".truth.csv"))


def steps(folder: Path) -> None:
    """A found change is right if it is the first within two runs of its series' planted one."""
    cost_of(sys.executable, "-m", "venv", folder / "others")
    cost_of(folder / "others/bin/pip", "install", *OTHER_TOOLS)
    others = [folder / "others/bin/python", Path(__file__).with_name("other_step_finders.py")]
    for name, history in HISTORIES.items():
        counts: dict[str, np.ndarray] = {}
        for table, truth in planted(folder, "steps", history):
            ours = ingested(table, "SELECT subject, first_commit[2:]::INT FROM changes").to_numpy().tolist()
            theirs = json.loads(subprocess.run([*others, table], capture_output=True, check=True).stdout)
            places = {series: int(commit[1:]) for series, commit, _ in truth.to_numpy()}
            for tool, found in ({"hwassets": ours} | theirs).items():
                right = {series for series, run in found if abs(run - places.get(series, -9)) <= 2}
                exact = sum(run == places.get(series) for series, run in found)
                counts[tool] = counts.get(tool, 0) + np.array([len(right), exact, len(found), len(places)])
        for tool, (right, exact, found, real) in counts.items():
            print(
                f"steps, {name}, {tool}: F1 {2 * right / (found + real):.3f}; {right} of {real} found, "
                f"{found - right} false; {exact / real:.0%} at the exact commit"
            )


def gate(folder: Path) -> None:
    for name, history in HISTORIES.items():
        runs = pd.concat(
            ingested(table, "SELECT device, fails FROM regression_runs").merge(truth)
            for table, truth in planted(folder, "gate", history)
        )
        for kind, fails in runs.groupby("planted").fails:
            print(f"gate, {name}, {kind} slower: {fails.mean():.1%} fail ({fails.sum()} of {len(fails)})")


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


def django(folder: Path) -> None:
    """Replays the commits one by one, without Dagster, and accepts each failure as a user would."""
    history, lab = pd.read_csv(HISTORIES["Django"]), Lab(folder / "django").create()
    rows = history.melt(["date", "commit"], var_name="benchmark").rename(columns={"date": "measured_at"})
    states = []
    for commit in history.commit:
        rows[rows.commit == commit].assign(device="ci", unit="s").to_csv(folder / f"{commit}.csv", index=False)
        ingest(lab, Finder(lab).find([folder / f"{commit}.csv"]))
        publish(lab)
        query = """SELECT (SELECT bool_or(fails) FROM regression_runs) AS run, bool_or(fails) AS change,
            bool_or(state IN ('open', 'accepted')) AS unfixed FROM changes"""
        states.append(asked(lab.paths.root, query).fillna(False).astype(bool))
        accept(lab, None, "replayed")
    publish(lab)
    failed = pd.concat(states)
    print(
        f"Django's {len(failed)} commits: {(failed.run | failed.change).sum()} fail, {failed.run.sum()} for the run "
        f"and {failed.change.sum()} for a new change; {failed.unfixed.sum()} have a change that is not fixed"
    )
    changes = asked(lab.paths.root, "FROM changes ORDER BY abs(ln(1 + worse_by)) DESC")
    print(f"Django's changes: {changes.state.value_counts().to_dict()}")
    plot_largest(history, changes[:10])


def plot_largest(history: pd.DataFrame, changes: pd.DataFrame) -> None:
    figure, places = Figure((14, 11), layout="constrained"), {commit: n for n, commit in enumerate(history.commit)}
    for axes, change in zip(figure.subplots(5, 2).flat, changes.itertuples(), strict=False):
        place = places[change.first_commit]
        axes.plot(history[change.subject][max(place - 60, 0) : place + 60], ".", markersize=4)
        axes.axvline(place - 0.5, color="tab:red")
        axes.set(title=f"{change.subject}: {change.worse_by:+.0%}, {change.kind}", xlabel="commit", ylabel="s")
    figure.savefig("django_changes.png", dpi=90)


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (steps, gate, quiet, django):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
