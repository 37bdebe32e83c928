"""Turns a step into its Dagster asset: one run can build any number of cells, and publishes once."""

import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.defs.events import announce
from hwassets.defs.metadata import table_metadata
from hwassets.defs.resources import Reporter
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
    ) -> Iterator[Any]:
        def tell(message: str) -> None:
            context.log.info(message)
            reporter.working(message)

        kin = [other for other in steps if other.family.name == step.family.name]
        known = [cell for other in kin for cell in (*other.cells(lab), *lab.state().cells(other.asset))]
        cells = [step.family.cell(key, known) for key in context.partition_keys]
        cells.sort(key=lambda cell: (cell.config or "", cell.device or ""))  # what one config reads is then read once
        failures = _build(context, lab, reporter, step.for_run(config, tell), cells, config.force)
        if not worker_name():
            publish(lab)
        if not failures and _has_dependents(context):
            yield dg.MaterializeResult()  # lets them start; each cell's own event follows and outranks it
        for cell in cells:
            if cell not in failures:
                yield from announce(
                    context.instance, lab, step, lab.state().current[step.asset, cell], not worker_name()
                )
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


def _build(
    context: dg.AssetExecutionContext, lab: Lab, reporter: Reporter, step: Step, cells: list[Cell], force: bool
) -> dict[Cell, str]:
    """Gives the cells that failed, with the cause. One cell's failure does not stop the others."""
    reasons, failures = step.stale(lab, cells), {}
    for cell in cells:
        reason = reasons.get(cell) or ("it was asked for" if force or step.measures else None)
        if reason is None:
            context.log.info(f"{cell} is up to date")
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
