"""What all of one lab's definitions share: its assets, their names in Dagster, and how a step starts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.events.mart_graph import MartGraph
from hwassets.defs.events.partition_events import PartitionEvents
from hwassets.defs.events.run_log import RunLog
from hwassets.defs.events.standing import Standings
from hwassets.defs.events.step_end import StepEnd
from hwassets.defs.events.view_metadata import Metadata
from hwassets.defs.instance.job_runs import link_to_its_job
from hwassets.defs.instance.opening import share_databases
from hwassets.defs.instance.run_claims import claim_run
from hwassets.defs.names import LAB_RESOURCE, Names
from hwassets.defs.resources import LabResource
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.plugins.catalog import Catalog

Body = Callable[[dg.AssetExecutionContext, Lab, Reporter], Iterator[Any]]
"""The work of a step. It yields Dagster's events and results."""


@dataclass(frozen=True)
class Deployment:
    root: Path
    catalog: Catalog
    assets: list[Asset]
    names: Names
    marts: MartGraph
    reporter: Reporter
    launching_lab: Lab | None = None
    """That of the launcher, if the definitions are for its runs in this process. It has read the manifest already."""

    @property
    def is_command_line(self) -> bool:
        """Whether a launcher made these definitions for its own runs. No run's config or tags can claim that."""
        return self.launching_lab is not None

    def partition_events(
        self, instance: dg.DagsterInstance, lab: Lab, assets: list[Asset] | None = None
    ) -> PartitionEvents:
        """`assets` are for a lab whose plugins or suites may have changed since the definitions were made."""
        return PartitionEvents(instance, Standings(lab, assets or self.assets, self.names))

    def end_step(
        self,
        context: dg.AssetExecutionContext,
        lab: Lab,
        reporter: Reporter,
        own_views: Mapping[str, Metadata] | None = None,
        plots: bool = True,
    ) -> Iterator[Any]:
        partitions = self.partition_events(context.instance, lab)
        return StepEnd(self.marts, partitions, context, reporter, own_views or {}, plots).events()

    def spec(self, name: str, group: str, deps: Sequence[str | dg.AssetDep] = (), **more: Any) -> dg.AssetSpec:
        keys = [self.names.key(dep) if isinstance(dep, str) else dep for dep in deps]
        return dg.AssetSpec(
            self.names.key(name), group_name=self.names.scoped(group), deps=keys, skippable=True, **more
        )

    def step(self, name: str, specs: Sequence[dg.AssetSpec], **more: Any) -> Callable[[Body], dg.AssetsDefinition]:
        """Decorates the function that materializes these assets and evaluates their checks.

        A run may select only some of them, or only checks. That also lets a check with nothing to judge give no result.
        """
        checks = [check for spec in specs for check in self.marts.checks.specs(spec.key.path[-1])]

        def define(body: Body) -> dg.AssetsDefinition:
            @dg.multi_asset(
                name=self.names.scoped(name),
                specs=specs,
                check_specs=checks,
                can_subset=len(specs) > 1 or bool(checks),
                required_resource_keys={self.names.scoped(LAB_RESOURCE)},
                **more,
            )
            def compute(context: dg.AssetExecutionContext) -> Iterator[Any]:
                yield from self._execute(body, context)

            return compute

        return define

    def _execute(self, body: Body, context: dg.AssetExecutionContext) -> Iterator[Any]:
        ours = set(map(self.names.key, self.marts.asset_names))
        if internals.runs_in_one_process(context) and ours.issuperset(internals.assets_in_run(context)):
            claim_run(context.instance, context.run.run_id)
        link_to_its_job(context.instance, context.run.run_id)
        resource: LabResource = getattr(context.resources, self.names.scoped(LAB_RESOURCE))
        lab, reporter = self.launching_lab or resource.open(self.catalog), RunLog(context.log, self.reporter)
        with lab.in_dagster_run(context.run.run_id, on_wait=reporter.notice):
            share_databases(lab)
            yield from body(context, lab, reporter)
