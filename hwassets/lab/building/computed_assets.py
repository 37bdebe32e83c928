"""Assets that are computed or measured from other assets and from settings."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.host.lock import host_lock
from hwassets.lab.building import builds
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.hosts import is_elsewhere
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, covers
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.warehouse.publish import published


class InputsChanged(HwassetsError):
    """Another process changed a partition's inputs while it was being built."""


class ComputedAsset(Asset):
    """A subclass sets `name`, `scheme`, `deps` and `tables`, and defines `make`.

    By default it has a partition wherever one of its `deps` has rows, and is built from those rows.
    """

    goes_to_its_host = False
    """Whether `make` measures through a DeviceCall, and so can serve a device that has `ssh` or `slurm`."""

    @abstractmethod
    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        """Computes one partition. Files to keep go into `folder`. Raise Unavailable if there is no answer."""

    def partitions(self, lab: Lab) -> list[Partition]:
        found = dict.fromkeys(self.scheme.project(built.partition) for built in self._builds_of_deps(lab))
        return list(filter(self.scheme.fits, found))

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        """Says what the partition's result depends on. It is built again when any of that changes."""
        used = [built for built in self._builds_of_deps(lab) if covers(*partition, built.partition)]
        return self.built_from(partition, builds=used)

    def built_from(self, partition: Partition, settings: Mapping[str, Any] | None = None, **more: Any) -> BuildInputs:
        """Takes the other fields of BuildInputs by name, and turns each setting into text."""
        return BuildInputs(self.name, partition, self.code_version, settings=builds.as_text(settings or {}), **more)

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]:
        return (self.build_inputs(lab, partition) for partition in partitions)

    @contextmanager
    def warehouse(self, lab: Lab, inputs: BuildInputs) -> Iterator[DuckDBPyConnection]:
        """Lends `make` the whole warehouse, at a moment when it shows these inputs. Only read from it."""
        with published(lab, apart_from=self.name) as (database, _):
            if self.build_inputs(lab, inputs.partition) != inputs:
                raise InputsChanged("its inputs keep changing; try again when the other runs are done")
            yield database

    def materialize(self, lab: Lab, partition: Partition, force: bool) -> None:
        for _ in range(2):
            try:
                return self._build(lab, self.build_inputs(lab, partition))
            except InputsChanged:
                continue
        return self._build(lab, self.build_inputs(lab, partition))

    def _build(self, lab: Lab, inputs: BuildInputs) -> None:
        is_a_job = self.measures and is_elsewhere(lab, inputs.partition.device)

        def make(folder: Path) -> Built:
            try:
                if is_a_job and not self.goes_to_its_host:
                    raise Unavailable(f"{inputs.partition.device} is on another host, where this asset cannot measure")
                built = self.make(lab, inputs, folder)
            except Unavailable as error:  # skipping the partition would fail a whole backfill
                return Built(0, note=f"unavailable: {error}")
            self._check_origins(built)
            return built

        with nullcontext() if is_a_job else host_lock(self.measures, lab.on_wait):
            builds.build(lab, inputs, make, accumulates=self.measures)

    def _check_origins(self, built: Built) -> None:
        """A row with no origin is published as `measured`, which only a measurement may claim."""
        for table, rows in () if self.measures else built.tables:
            stated = "origin" in rows.schema.names and not rows["origin"].null_count
            if "origin" in table.names and rows.num_rows and not stated:
                raise HwassetsError(f"a row of {table.name} states no origin; give it that of its inputs")

    def _builds_of_deps(self, lab: Lab) -> list[Materialized]:
        return [built for (asset, _), built in lab.state().current.items() if asset in self.deps and built.rows]


class BulkComputedAsset(ComputedAsset):
    """One whose partitions share slow work to find their inputs, so that it defines `all_build_inputs` instead."""

    @abstractmethod
    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]: ...

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        return next(iter(self.all_build_inputs(lab, [partition])))
