"""Scores the kernel picker and the shortlist on public sweeps, through the commands. None of them is CK Tile's.

Each fold's training shapes are ingested as a device of their own, and `pick --candidates` ranks the held-out shapes'
kernels without seeing their figures. Name parts to run only those: pick, unmeasured, scores,
upstream, cost.
"""

import hashlib
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import upstream_picker
from measuring import HWASSETS, SHARED_TOOLS, cost_of, print_machine, typical

SWEEPS = SHARED_TOOLS.parent / "samples" / "gemm" / "sweeps"
SETS = {
    "a100": ("a100_triton_mm", "dtype == 'fp16' and layout == 'rcr'", 108),
    "h100": ("h100_triton_mm", "dtype == 'fp16' and layout == 'rcr'", 132),
    "mi350x": ("mi350x_tensile", "layout == 'rcc' and SU == 0", 256),
}
UNTUNED = {
    "a100 bf16 rcr": ("a100_triton_mm", "dtype == 'bf16' and layout == 'rcr'", 108),
    "a100 bf16 rrr": ("a100_triton_mm", "dtype == 'bf16' and layout == 'rrr'", 108),
    "turing": ("turing_cutlass", "dtype == 'fp16'", 40),
}
"""Sets that played no part in choosing the method. The Turing GPU's product is not known, so its units are a guess."""
SHAPE = ["m", "n", "k"]


def sweep(name: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows as a plain GEMM table, and the names of the kernels' parameters."""
    kernels = pd.read_csv(SWEEPS / f"{name}.kernels.csv.gz").dropna().convert_dtypes()
    rows = pd.read_csv(SWEEPS / f"{name}.csv.gz").query("batch == 1").drop(columns="repeats", errors="ignore")
    rows = rows.merge(kernels, on="kernel").sort_values([*SHAPE, "kernel"]).drop(columns="kernel")
    return rows.rename(columns={"name": "kernel"}), list(kernels.columns[5:])


def with_folds(rows: pd.DataFrame) -> pd.DataFrame:
    texts = (f"{m}x{n}x{k}".encode() for m, n, k in rows[SHAPE].itertuples(index=False))
    best = rows.groupby(SHAPE).tflops.transform("max")
    return rows.assign(fold=[int(hashlib.sha256(t).hexdigest()[:8], 16) % 5 for t in texts], share=rows.tflops / best)


def run(lab: Path, *arguments: object) -> str:
    command = [HWASSETS, "--lab", lab, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout


def table(lab: Path, *arguments: object) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(run(lab, *arguments, "--format", "csv")))


def fill(lab: Path, tables: dict[str, pd.DataFrame], compute_units: int) -> str:
    """Ingests each table as a device. Returns the lab's settings."""
    run(lab, "init")
    settings = "".join(f"[devices.{device}]\ncompute_units = {compute_units}\n" for device in tables)
    (lab / "hwassets.toml").write_text(settings)
    for device, rows in tables.items():
        (lab / "inbox" / device).mkdir()
        rows.drop(columns=["fold", "share"], errors="ignore").to_csv(lab / "inbox" / device / "sweep.csv", index=False)
    time.sleep(2)  # or the ingest would wait for the files to be quiet
    run(lab, "ingest")
    return settings


def report(label: str, ranked: pd.DataFrame) -> None:
    """`ranked` has each shape's picks in their order."""
    first, top3, top5 = (100 * ranked.groupby(SHAPE).head(n).groupby(SHAPE).share.max() for n in (1, 3, 5))
    figures = f"{first.mean():.2f} / {first.quantile(0.1):.1f} / {first.min():.1f}"
    print(f"  {label:28}{figures}   top 3 {top3.mean():.2f}, top 5 {top5.mean():.2f}, {len(first)} shapes", flush=True)


def train_on_folds(rows: pd.DataFrame, compute_units: int, lab: Path) -> None:
    fill(lab, {f"without{fold}": rows[rows.fold != fold] for fold in range(5)}, compute_units)
    run(lab, "materialize", "gemm_picker")


def score_picks(rows: pd.DataFrame, lab: Path) -> None:
    picks = []
    for fold, held in rows.groupby("fold"):
        held.drop(columns=["tflops", "fold", "share"]).to_csv(file := lab.with_suffix(".csv"), index=False)
        picks.append(table(lab, "cktile", "pick", "--device", f"without{fold}", "--candidates", file, "--top", 5))
    ranked = pd.concat(picks).rename(columns={"kernel_name": "kernel"})[[*SHAPE, "kernel"]]
    report("pick --candidates", ranked.merge(rows, "left", [*SHAPE, "kernel"]))


def score_measuring(rows: pd.DataFrame, lab: Path) -> None:
    """A suite measures `pick --unmeasured` on each fold's held-out shapes, twice. The sweep stands in for the GPU."""
    devices, settings = [f"without{fold}" for fold in range(5)], lab / "hwassets.toml"
    for fold, held in rows.groupby("fold"):
        held.drop(columns=["fold", "share"]).to_csv(lab / f"without{fold}.sweep", index=False)
        held.drop(columns=["tflops", "fold", "share"]).to_csv(lab / f"without{fold}.candidates", index=False)
    command = json.dumps([sys.executable, str(Path(__file__).resolve()), "replay", "{device}", "{out}"])
    on_this_host = settings.read_text().replace("compute_units", 'runs_on = "cpu"\ncompute_units')
    settings.write_text(f"{on_this_host}[suites.tune]\nrun = {command}\ndevices = {devices}\n")
    measured = "select m, n, k, kernel_name as kernel from gemm_runs where labels['suite'] = 'tune'"
    for count in (5, 10):
        run(lab, "run", "tune", "--force")
        best_of(f"{count} measured a shape", table(lab, "sql", measured).merge(rows, "left", [*SHAPE, "kernel"]))
    best_of("5 at random", rows.sample(frac=1, random_state=0).groupby(SHAPE).head(5))
    print(f"  {'kernels a shape, median':28}{rows.groupby(SHAPE).size().median():.0f}", flush=True)


def replay(device: str, out: str) -> None:
    """The suite's command. It starts in the lab."""
    picks = table(Path(), "cktile", "pick", "--unmeasured", "--device", device, "--candidates", f"{device}.candidates")
    wanted = picks.rename(columns={"kernel_name": "kernel"})[[*SHAPE, "kernel"]]
    pd.read_csv(f"{device}.sweep").merge(wanted).to_csv(Path(out, "results.csv"), index=False)


def best_of(label: str, measured: pd.DataFrame) -> None:
    best = 100 * measured.groupby(SHAPE).share.max()
    figures = f"{best.mean():.2f} / {best.quantile(0.1):.1f} / {best.min():.1f}"
    print(f"  {label:28}{figures}   the best kernel on {(best == 100).mean():.0%} of {len(best)} shapes", flush=True)


def score_assets(rows: pd.DataFrame, compute_units: int, lab: Path, seeds: Sequence[int]) -> None:
    settings = fill(lab, {"gpu": rows}, compute_units)
    for seed in seeds:
        (lab / "hwassets.toml").write_text(f"{settings}[gemm]\nseed = {seed}\n")
        run(lab, "materialize", "gemm_picker_scores")
        for one in table(lab, "sql", "picker_scores")[: None if seed == seeds[-1] else 1].itertuples():
            label = f"picker, seed {seed}" if one.method == "picker" else one.method
            print(
                f"  {label:28}{one.mean:.2f} / {one.p10} / {one.worst}   top 3 {one.top3}, top 5 {one.top5}", flush=True
            )
    last = table(lab, "cktile", "shortlist", "--count", 8).iloc[-1]
    print(f"  {'shortlist of 8, held out':28}{100 * last.held_out_coverage:.2f} / {100 * last.held_out_p10:.1f}")


def fill_whole(lab: Path) -> None:
    """Here the layouts are one config, so that one picker learns from all of the MI350X set."""
    fill(lab, {"mi350x": sweep("mi350x_tensile")[0].drop(columns="layout")}, 256)


def measure_cost(lab: Path) -> None:
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
        pool.submit(fill_whole, lab).result()
    training = cost_of(HWASSETS, "--lab", lab, "materialize", "gemm_picker")
    print(f"training on {table(lab, 'sql', 'from gemm_picker').n_results[0]:,} results: {training}")
    time_picks(lab, "2048x4096x10944")


def time_picks(lab: Path, measured: str) -> None:
    commands = {
        "select 1": ("sql", "select 1"),
        "pick, new shape": ("cktile", "pick", "3000x5000x7000"),
        "pick, measured shape": ("cktile", "pick", measured),
    }
    rounds = [[cost_of(HWASSETS, *command, "--lab", lab) for command in commands.values()] for _ in range(9)]
    costs = [typical(list(own)) for own in zip(*rounds, strict=True)]
    for name, cost in zip(commands, costs, strict=True):
        print(f"{name:22}{cost}  {cost.wall_s / costs[0].wall_s:.1f} times select 1")


def score(device: str, name: str, condition: str, units: int, parts: set[str], scratch: Path) -> None:
    rows, parameters = sweep(name)
    rows = with_folds(rows.query(f"status == 'ok' and {condition}"))
    print(f"{device}: {len(rows):,} rows; mean / P10 / worst efficiency in per cent")
    if parts & {"pick", "unmeasured"}:
        train_on_folds(rows, units, scratch / f"{device}-folds")
    if "pick" in parts:
        score_picks(rows, scratch / f"{device}-folds")
    if "unmeasured" in parts:
        score_measuring(rows, scratch / f"{device}-folds")
    if "scores" in parts:
        score_assets(rows, units, scratch / device, (0, 1) if device in SETS else (0,))
    for trees in upstream_picker.SETTINGS if "upstream" in parts else ():
        scores = upstream_picker.held_out_scores(rows, parameters, units, trees)
        report(f"upstream, {trees} trees", rows.iloc[np.argsort(-scores, kind="stable")])


if __name__ == "__main__" and sys.argv[1:2] == ["replay"]:
    replay(*sys.argv[2:])
elif __name__ == "__main__":
    print_machine()
    parts = set(sys.argv[1:]) or {"pick", "unmeasured", "scores", "upstream", "cost"}
    with tempfile.TemporaryDirectory() as scratch:
        if "cost" in parts:
            measure_cost(Path(scratch, "whole"))
        for device, source in (SETS | UNTUNED).items() if parts - {"cost"} else ():
            score(device, *source, parts, Path(scratch))
