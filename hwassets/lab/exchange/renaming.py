"""An imported file may get another name than it had, since this lab has given that one. Its results follow it."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from hwassets.lab.exchange.index import CarriedBuild, Index
from hwassets.lab.lab import Transaction
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Assertions, Materialized, Relabelled, SourceAdded
from hwassets.lab.storage.names import names_by_source
from hwassets.plugins.catalog import Catalog


def follow_names(
    transaction: Transaction, catalog: Catalog, index: Index, builds: list[CarriedBuild], warnings: list[str]
) -> list[CarriedBuild]:
    """Returns the builds under this lab's names, and corrects the new sources' labels that end in `_of` to those."""
    names = names_by_source(transaction.state, catalog)
    ours: dict[str, str] = {}
    for source in reversed(index.sources):  # of several files that propose a name, the first had it
        ours |= names.get(source.added.source_id, {})
    for built in (one.built for one in index.builds if one.built.sources and not one.built.is_imported):
        if name := _name_here(built, names.get(built.sources[0], {})):
            ours[built.partition.config or ""] = name
    ours |= {theirs.partition(":")[0]: name.partition(":")[0] for theirs, name in ours.items()}
    changed = {theirs: name for theirs, name in ours.items() if theirs != name}
    new = [entry for entry in transaction.entries if isinstance(entry, SourceAdded)]
    for key in (entry.source_id for entry in new):
        stated = transaction.state.sources[key].labels.items()
        if labels := {label: changed[value] for label, value in stated if label.endswith("_of") and value in changed}:
            transaction.add(Relabelled(source_id=key, correction=Assertions(labels=labels)))
    warnings += [f"its {theirs} is called {name} here" for theirs, name in sorted(changed.items()) if new]
    resting = set(names)  # another domain's config may have the same name
    for built in (one.built for one in index.builds):
        if not resting.isdisjoint((*built.sources, *built.inputs)):
            resting.add(built.materialization_id)
    return [_moved(one, changed) if one.built.materialization_id in resting else one for one in builds]


def _moved(one: CarriedBuild, changed: Mapping[str, str]) -> CarriedBuild:
    device, config = one.built.partition
    whole, colon, part = (config or "").partition(":")  # a variant that was made of a file is named as its part
    moved = changed.get(config or "") or (changed[whole] + colon + part if whole in changed else config)
    return replace(one, built=replace(one.built, partition=Partition(device, moved)))


def _name_here(built: Materialized, names: Mapping[str, str]) -> str | None:
    theirs = built.partition.config or ""
    return names.get(theirs) or names.get(re.sub(r"^([^:]*)-\d+(?=:|$)", r"\1", theirs))
