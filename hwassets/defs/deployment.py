"""What all of one lab's definitions share: its assets, their names in Dagster, and the lab as a resource."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource
from duckdb import DuckDBPyConnection

from hwassets.base.readers import Catalog
from hwassets.defs import internals
from hwassets.defs.events import Events
from hwassets.defs.instance import share_databases
from hwassets.defs.mart_events import MartEvents
from hwassets.defs.names import Names
from hwassets.defs.reporter import Reporter
from hwassets.defs.run_claims import claim_run
from hwassets.lab.building.assets import Asset
from hwassets.lab.lab import Lab

Body = Callable[..., Iterator[Any]]


@dataclass(frozen=True)
class Deployment:
    root: Path
    catalog: Catalog
    assets: list[Asset]
    names: Names
    marts: MartEvents
    reporter: Reporter
    launching_lab: Lab | None = None
    """The command line's own, which has read the manifest already."""

    @property
    def is_command_line(self) -> bool:
        """Whether `hwassets ingest` made these definitions for its own run. No run's config or tags can claim that."""
        return self.launching_lab is not None

    def resources(self) -> dict[str, dg.ResourceDefinition]:
        def open_lab(context: dg.InitResourceContext) -> Iterator[Lab]:
            with internals.reusing_connections(context.instance) if context.instance else nullcontext():
                lab = Lab(self.root, self.catalog, _connect, context.run.run_id if context.run else None).create()
                if self.launching_lab:
                    self.launching_lab.hand_state_to(lab)
                share_databases(lab)
                yield lab

        description = "The lab's folder: its store, manifest and warehouse."
        return {self.names.scoped("lab"): dg.ResourceDefinition(open_lab, description=description)}

    def lab(self, context: dg.AssetExecutionContext) -> Lab:
        """Returns the run's lab. Every step calls this first."""
        ours = set(map(self.names.key, self.marts.asset_names))
        if internals.runs_in_one_process(context) and ours.issuperset(internals.assets_in_run(context)):
            claim_run(context.instance, context.run.run_id)
        lab: Lab = getattr(context.resources, self.names.scoped("lab"))

        def on_wait(message: str) -> None:
            context.log.info(message)
            self.reporter.notice(message)

        lab.on_wait = on_wait
        return lab

    def events(self, instance: dg.DagsterInstance, lab: Lab) -> Events:
        return Events(instance, lab, self.names)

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
        return dg.multi_asset(
            name=self.names.scoped(name),
            specs=specs,
            check_specs=checks,
            can_subset=len(specs) > 1 or bool(checks),
            required_resource_keys={self.names.scoped("lab")},
            **more,
        )


@contextmanager
def _connect(path: Path, config: dict[str, str]) -> Iterator[DuckDBPyConnection]:
    resource = DuckDBResource(database=str(path), connection_config=config)
    # get_connection does not close on an exception, which would keep the master locked.
    with resource.get_connection() as connection, connection:
        yield connection
