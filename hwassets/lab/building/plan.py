"""The plan of a build: which partitions of which assets a request calls for, upstream first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from hwassets.base.errors import UsageError
from hwassets.base.keys import slug
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.following import Following
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, covers


@dataclass(frozen=True)
class Request:
    """What `hwassets materialize` or a named job was asked for."""

    selection: Sequence[str] = ()
    """As the user wrote it. If it is empty, all assets are selected."""
    device: str | None = None
    config: str | None = None
    force: bool = False
    remeasure: bool = False
    follows: str | None = None
    """An asset that has `config`. What is built from that partition is then included under any name, and no mart."""


@dataclass(frozen=True)
class Step:
    asset: Asset
    partitions: list[Partition]
    """All that the request calls for."""
    due: dict[Partition, str]
    """The partitions to build, each with the reason."""
    force: bool
    n_up_to_date: int


ASKED_FOR = "it was asked for"


def plan(lab: Lab, assets: Sequence[Asset], request: Request, selected: Collection[str]) -> Iterator[Step]:
    """Gives a step for each asset. Build it before asking for the next, whose partitions may depend on it.

    `assets` are those that are selected or upstream of one that is, in the order of building.
    """
    _check_names(lab, assets, request)
    return _steps(lab, assets, request, selected)


def _steps(lab: Lab, assets: Sequence[Asset], request: Request, selected: Collection[str]) -> Iterator[Step]:
    for asset, partitions in _wanted(lab, assets, request, selected):
        force = asset.name in selected and (request.force or (request.remeasure and asset.measures))
        stale = Staleness(lab, assets).why_stale(asset, partitions) if partitions else {}
        due = {partition: why.own for partition, why in stale.items() if why.own}
        if force:
            due = dict.fromkeys(partitions, ASKED_FOR) | due
        yield Step(asset, partitions, due, force, n_up_to_date=len(set(partitions) - stale.keys() - due.keys()))


def _wanted(
    lab: Lab, assets: Sequence[Asset], request: Request, selected: Collection[str]
) -> Iterator[tuple[Asset, list[Partition]]]:
    if start := next((asset for asset in assets if asset.name == request.follows), None):
        following = Following(lab, start, request.config)
        yield from ((asset, following.partitions(asset)) for asset in assets)
        return
    # Naming an asset that has nothing to build by default asks for all that it could build.
    named = [asset for asset in assets if request.selection and asset.name in selected]
    opened = {asset.scheme.name for asset in named if asset.is_idle(lab)}
    for asset in assets:
        wants_all = request.config or asset.scheme.name in opened
        offered = asset.partitions(lab) if wants_all else asset.default_partitions(lab)
        yield asset, [partition for partition in offered if covers(request.device, request.config, partition)]


def _check_names(lab: Lab, assets: Sequence[Asset], request: Request) -> None:
    for dimension, wanted in (("device", request.device), ("config", request.config)):
        if wanted is None:
            continue
        partitions = [partition for asset in assets for partition in asset.partitions(lab)]
        names = sorted({name for partition in partitions if (name := getattr(partition, dimension))})
        if wanted not in (*names, *map(slug, names)):
            known = f"it has {', '.join(names)}" if names else "it has none"
            raise UsageError(f"the selection has no {dimension} {wanted!r}; {known}")
