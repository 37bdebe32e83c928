"""Turns a step into its Dagster asset: one run can build any number of cells, and publishes once."""

import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.defs.events import announce
from hwassets.defs.mart_events import MartEvents
from hwassets.defs.metadata import table_metadata
from hwassets.defs.resources import Reporter
from hwassets.defs.staleness import Staleness
from hwassets.defs.steps import BuildConfig, FedStep, Step
from hwassets.lab.entries import Cell
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import worker_name
from hwassets.lab.publish import publish

warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)  # pyproject.toml pins Dagster's minor


def step_assets(step: Step, steps: list[Step]) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    def asset(
        context: dg.AssetExecutionContext,
        config: BuildConfig,
        lab: dg.ResourceParam[Lab],
        reporter: dg.ResourceParam[Reporter],
        marts: dg.ResourceParam[MartEvents],
    ) -> Iterator[Any]:
        def tell(message: str) -> None:
            context.log.info(message)
            reporter.working(message)

        kin = [other for other in steps if other.family.name == step.family.name]
        known = [cell for other in kin for cell in (*other.cells(lab), *lab.state().cells(other.asset))]
        cells = [step.family.cell(key, known) for key in context.partition_keys]
        cells.sort(key=lambda cell: (cell.config or "", cell.device or ""))  # what one config reads is then read once
        own, staleness = step.for_run(config, tell), Staleness(lab, steps)
        failures, behind = _blocked(lab, own, cells, staleness), staleness.of_cells(own, cells)
        failures |= _build(context, lab, reporter, own, [c for c in cells if c not in failures], config.force, behind)
        if not worker_name():
            publish(lab)
        if not failures and _has_dependents(context):
            yield dg.MaterializeResult()  # lets them start; each cell's own event follows and outranks it
        for cell in cells:
            if cell not in failures:
                built = lab.state().current[step.asset, cell]
                yield from announce(context.instance, lab, step, built, not worker_name(), behind.get(cell))
        yield from marts.refresh(context, lab)
        if failures:
            raise dg.Failure("\n".join(f"{cell}: {cause}" for cell, cause in failures.items()), allow_retries=False)

    asset.__annotations__["config"] = step.config_type
    definition = dg.asset(
        name=step.asset,
        description=step.description,
        group_name=step.family.group,
        partitions_def=step.family.partitions,
        deps=[
            dg.AssetDep(d, partition_mapping=dg.AllPartitionMapping() if d in step.wide_deps else None)
            for d in step.deps
        ],
        code_version=step.code_version,
        # A measurement is bound to its device, so each partition has a run of its own.
        backfill_policy=dg.BackfillPolicy.multi_run(1) if step.measures else dg.BackfillPolicy.single_run(),
        pool="measurement" if step.measures else None,
        output_required=False,
        kinds={"duckdb"} if step.tables else {"python"},
        metadata=table_metadata(step.tables[0]) if step.tables else {},
    )(asset)
    if not isinstance(step, FedStep):
        return [definition]
    inputs = dg.AssetSpec(
        step.inputs,
        description=f"The sources that hold rows of {step.asset} for each partition. The ingest updates it.",
        group_name=step.family.group,
        partitions_def=step.family.partitions,
        deps=["sources"],
        kinds={"file"},
    )
    return [inputs, definition]


def _blocked(lab: Lab, step: Step, cells: list[Cell], staleness: Staleness) -> dict[Cell, str]:
    """The cells whose result would be that of older data, each with the cause."""
    inputs = {} if step.summarises else step.upstream_builds(lab, cells)
    causes = {cell: staleness.of_inputs(builds, by_data=True) for cell, builds in inputs.items()}
    return {cell: f"{cause}; materialize that first" for cell, cause in causes.items() if cause}


def _build(
    context: dg.AssetExecutionContext,
    lab: Lab,
    reporter: Reporter,
    step: Step,
    cells: list[Cell],
    force: bool,
    behind: dict[Cell, str],
) -> dict[Cell, str]:
    """Gives the cells that failed, with the cause. One cell's failure does not stop the others."""
    reasons, failures = step.stale(lab, cells), {}
    for cell in cells:
        reason = reasons.get(cell) or ("it was asked for" if force or step.measures else None)
        if cell in behind:
            context.log.warning(f"{cell}: its input {behind[cell]}")
            reporter.warning(f"{step.asset} [{cell}]: its input {behind[cell]}")
        if reason is None:
            context.log.info(f"{cell} {'is left as it is' if cell in behind else 'is up to date'}")
            continue
        context.log.info(f"building {cell}: {reason}")
        reporter.building(step.asset, cell, reason)
        try:
            step.run(lab, cell, force)
        except Exception as error:
            failures[cell] = str(error) if isinstance(error, HwassetsError | OSError) else repr(error)
            context.log.error(f"{cell} failed: {traceback.format_exc()}")
        else:
            reporter.built(lab.state().current[step.asset, cell])
    return failures


def _has_dependents(context: dg.AssetExecutionContext) -> bool:
    layer = context.job_def.asset_layer
    return bool(layer.get(context.asset_key).child_keys & layer.selected_asset_keys)
