"""Assets whose rows are read from sources. Every ingest brings them up to date."""

from hwassets.lab.building.assets import Asset
from hwassets.lab.building.staleness import lacks_current_rows, sources_of_partition
from hwassets.lab.extraction.rereading import reread
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.feeds import feed_code_version
from hwassets.plugins.catalog import Catalog, Feed


class ImportedAsset(Asset):
    """A subclass sets `name`, `tables` and `scheme`. Its partitions are the devices and configs that its rows have."""

    inputs: str | None = None
    """A name for the asset that stands for its sources; by default NAME_files."""
    names_files = False
    """Whether each config stands for one file, so that a file elsewhere that has the same gets a number after it."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.code_version = feed_code_version(self.feed(), catalog)
        self.deps = (self.files_asset(),)

    @classmethod
    def feed(cls) -> Feed:
        return Feed(cls.name, tuple(cls.tables), "config" in cls.scheme.dimensions, cls.names_files)

    @classmethod
    def files_asset(cls) -> str:
        return cls.inputs or f"{cls.name}_files"

    def partitions(self, lab: Lab) -> list[Partition]:
        return [partition for partition, built in lab.state().partitions(self.name).items() if not built.note]

    def materialize(self, lab: Lab, partition: Partition, force: bool) -> None:
        sources = sources_of_partition(lab, self.name, partition)
        if due := [source for source in sources if force or lacks_current_rows(lab, source)]:
            for outcome in reread(lab, due):
                reading = lab.state().sources[outcome.source_id].reading
                for warning in outcome.warnings if reading.copy is None or reading.refused_later else ():
                    self.reporter.warning(f"{outcome.path}: {warning}")
        with lab.transaction() as transaction:
            transaction.wanted_partitions.append((self.name, partition))
