"""The pim commands, which need no lab."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hwassets.base.command_line import PATH, LeanGroup
from hwassets.base.errors import HwassetsError, Refusal, UsageError, naming
from hwassets.output.printing import print_out, print_warning

if TYPE_CHECKING:
    from hwassets.pim.formats.targets import Target

_ARTIFACT = click.argument("artifact", type=click.Path(exists=True, path_type=Path), metavar="DIR")
_MODEL = click.Path(exists=True, dir_okay=False, path_type=Path)
_FORMAT = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
_TARGET = click.option("--target", required=True, metavar="CONFIG", help="arch-a, arch-b, or a pimsim-nn config file.")


@click.group(cls=LeanGroup)
def pim() -> None:
    """PIM artifacts, with no lab. DIR may also be a .tar.gz or a single JSON file."""


@pim.command()
@_ARTIFACT
@_FORMAT
def verify(artifact: Path, form: str) -> None:
    """Prove an artifact free of races and deadlocks. Exits 0 only if it is safe."""
    from hwassets.pim.formats.artifacts import load_artifact
    from hwassets.pim.verify import verifier
    from hwassets.pim.verify.findings import Finding

    facts: dict[str, Any] = {}
    try:
        found = verifier.verify(load_artifact(artifact))
        facts = {name: getattr(found, name) for name in ("deadlock_free", "race_free", "shared_publications")}
    except Refusal as error:
        found = verifier.Verification([Finding("invalid", "malformed", f"{artifact}: {error}")])
    if form == "json":
        print_out(json.dumps({"verdict": found.verdict, **facts, "findings": list(map(asdict, found.findings))}))
    else:
        shared = (
            f"; publications with several readers: {found.shared_publications:,}" if found.shared_publications else ""
        )
        print_out(found.verdict + shared)
        for finding in found.findings:
            print_out(
                f"  {finding.kind}: {finding.message}{f' ({finding.count:,} in all)' if finding.count > 1 else ''}"
            )
    if found.verdict != "safe":
        raise SystemExit(1)


@pim.command()
@_ARTIFACT
@_TARGET
@_FORMAT
def estimate(artifact: Path, target: str, form: str) -> None:
    """Estimate one pass's latency and energy, and the steady period. The JSON is also a pipeline_periodic.json."""
    from hwassets.pim.estimate import estimates
    from hwassets.pim.formats.artifacts import load_artifact

    chosen = _target(target)
    with naming(artifact, HwassetsError):
        loaded = load_artifact(artifact, for_timing=True)
        found = estimates.estimate(loaded, chosen)
    if found.figures["caveat"]:
        print_warning(found.figures["caveat"])
    if form == "json":
        print_out(json.dumps(found.figures | found.periodic_report(loaded)))
        return
    cores = ", ".join(dict.fromkeys(str(stretch["core"]) for stretch in found.period.cycle))
    print_out(
        "Estimated latency {latency_ns:,.0f} ns, energy {energy_pj:,.0f} pJ, steady period {steady_period_ns:,.0f} ns\n"
        "The period's lower bound, with no queueing, is {period_ns:,.0f} ns. It is set by {limit}.".format(
            **found.figures, limit=f"a cycle through the cores {cores}" if cores else "global memory"
        )
    )


@pim.command("compile")
@click.argument("model", type=_MODEL)
@click.option("--output", "-o", required=True, type=PATH, metavar="DIR", help="A new or empty folder.")
@_TARGET
@click.option("--pipeline", "stages", type=click.IntRange(1), default=4, show_default=True, help="Pipeline stages.")
def compile_model(model: Path, output: Path, target: str, stages: int) -> None:
    """Compile an ONNX model with hwassets' own reference compiler."""
    from hwassets.host.children import run_child
    from hwassets.pim.formats.artifacts import EXPORT, TARGET

    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} is not an empty folder")
    chosen = _target(target)
    with naming(model, HwassetsError):
        [caveat] = run_child("hwassets.pim.compiler:compile_model", (model, chosen, stages, output), None)
    if caveat:
        print_warning(caveat)
    print_out(f"Wrote {output}; pimsim-nn takes {output / EXPORT} and {output / TARGET / 'target.json'}")


@pim.command()
@_ARTIFACT
@click.argument("model", type=_MODEL)
@_FORMAT
def simulate(artifact: Path, model: Path, form: str) -> None:
    """Compare what `pim compile` wrote to DIR with ONNX Runtime on MODEL. Exits 0 only if every schedule matches."""
    from hwassets.base.content import Content
    from hwassets.host.children import run_child
    from hwassets.pim.formats.artifacts import opened

    with naming(f"{artifact} against {model}", HwassetsError), opened(Content(artifact)) as folder:
        rows = list(run_child("hwassets.pim.simulate.simulation:simulate", (model, folder, None), None))
    passed = all(row.get("passed") for row in rows)
    print_out(json.dumps({"passed": passed, "schedules": rows}) if form == "json" else "\n".join(map(_outcome, rows)))
    if not passed:
        raise SystemExit(1)


def _outcome(row: dict[str, Any]) -> str:
    word = {True: "matches", False: "differs", None: "unchecked"}[row.get("passed")]
    largest = None if row.get("max_error") is None else f"the largest error is {row['max_error']:.2g}"
    return f"{row.get('schedule', 'all')}: " + "; ".join(filter(None, (word, largest, row.get("reason"))))


def _target(name: str) -> "Target":
    from hwassets.pim.formats import targets

    if name not in targets.BUILT_IN and not Path(name).exists():
        raise UsageError(f"--target {name} is no file, and none of {', '.join(targets.BUILT_IN)}")
    return targets.built_in(name) if name in targets.BUILT_IN else targets.load_target(name, Path(name))
