"""The demo command."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.cli.printing import say, say_table

if TYPE_CHECKING:
    from hwassets.lab.lab import Lab

_MARK = ".demo"
_SETTINGS = """
[mlpf]
profile = "quick"
validation_events = { cpu = 6, cuda = 6 }

[models]
devices = ["cpu"]
benchmark_seconds = 0.2

[toolchain]
calibration = { vgg8 = "samples.npz" }

[spmv]
synthetic = [{ size = 20000, density = 1e-3 }]
devices = ["cpu"]
min_time_s = 0.2
baseline_time_s = 0.2
baseline_delay_s = 0.1
"""
_QUERIES: dict[str, tuple[str, dict[str, str]]] = {
    "CK Tile: each made-up GPU's top throughput": ("top_kernels", {}),
    "MLPF, trained briefly on toy events: the fastest variant that matches PyTorch": ("fastest_variants", {}),
    "SpMV: measured here on a synthetic matrix, and from a real power trace of an H200": ("best_spmv", {}),
    "A small VGG8 with random weights, on every target": ("where_to_run", {"model": "vgg8"}),
    "One result that is slower than in a made-up week of nightly sweeps": ("worst_regressions", {}),
}
_LEFT_OUT = (
    "source",
    "baseline_source",
    "kernel_name",
    "reason",
    "run_fails",
    "caveat",
    "cpu_node_share",
    "out_of_date",
)
_LISTED = 10


@click.command()
@click.argument("folder", required=False, type=options.PATH, metavar="[DIR]")
@click.option("--lab", type=options.PATH, metavar="DIR", help="By default ./demo-lab.")
def demo(folder: Path | None, lab: Path | None) -> None:
    """Fill a lab of its own with made-up data, through the real assets."""
    from hwassets.base.files import write_whole
    from hwassets.cktile.synthetic import write_demo_inputs
    from hwassets.cli.console import Console
    from hwassets.defs.launcher import Launcher, Request
    from hwassets.domains import CATALOG
    from hwassets.lab.lab import Lab
    from hwassets.lab.publish import published
    from hwassets.lab.queries import run_query
    from hwassets.lab.settings import settings_template
    from hwassets.models.synthetic import write_images, write_vgg8
    from hwassets.report.page import write_report
    from hwassets.spmv.replay import H200

    root = options.lab_root(folder or lab) or Path("demo-lab")
    opened = Lab(root, CATALOG)
    mark = opened.paths.root / _MARK
    if not mark.exists():
        if own := _users_file(opened):
            raise UsageError(
                f"{root} holds other data, such as {own}, which made-up results must not join; name a new folder"
            )
        write_whole(opened.create().paths.settings, (settings_template(CATALOG) + _SETTINGS).encode())
        mark.touch()
    opened.create()
    say(f"Filling {root} with synthetic data. Only the H200's power trace and the timings on this host are real.\n")
    write_demo_inputs(opened.paths.inbox)
    write_vgg8(opened.paths.inbox / "vgg8.onnx", (8, 16, 32), 64)
    write_images(opened.paths.root / "samples.npz")
    shutil.copytree(H200, opened.paths.inbox / "NVIDIA H200/trace", copy_function=shutil.copyfile, dirs_exist_ok=True)
    console = Console()
    with Launcher(opened, console) as launcher:
        launcher.materialize(Request())
    with published(opened) as (database, _):
        for title, (query, given) in _QUERIES.items():
            say(f"\n{title}")
            with run_query(database, opened.paths, query, given) as result:
                shown = [(index, name) for index, (name, *_) in enumerate(result.description) if name not in _LEFT_OUT]
                say_table(
                    [name for _, name in shown], ([row[i] for i, _ in shown] for row in result.fetchmany(_LISTED)), "  "
                )
    say(f"\nThe report is at {root / write_report(opened).relative_to(opened.paths.root)}")
    where = f"--lab {shlex.quote(str(root))}"
    say("\nNext:")
    for command in (
        f"up {where}",
        f"sql best_kernels {where}",
        f"compare demo-gfx942 demo-gfx950 {where}",
        f"lineage gemm_training_set {where}",
        "ingest YOUR.log --device NAME",
    ):
        say(f"  {_program()} {command}")
    console.finish()


def _users_file(lab: "Lab") -> str | None:
    """The first file that `hwassets init` would not have made."""
    from hwassets.lab.settings import settings_template

    paths = lab.paths
    if paths.settings.exists() and paths.settings.read_bytes() != settings_template(lab.catalog).encode():
        return paths.settings.name
    searched = [paths.sql, lab.manifest.folder, *(p for p in paths.root.glob("*") if p.name not in paths.own_names)]
    files = (file for path in searched for file in (path, *path.rglob("*")) if file.is_file())
    return next(map(paths.name_of, files), None)


def _program() -> str:
    """How the user can call hwassets: `make demo` leaves it in a virtual environment that is not active."""
    script = Path(sys.executable).with_name("hwassets")
    return "hwassets" if shutil.which("hwassets") or not script.exists() else shlex.quote(os.path.relpath(script))
