"""Finds what a user means by an id, a path, a run's name or a model's."""

from collections.abc import Mapping
from pathlib import Path

from hwassets.base.errors import UsageError
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.names import names_by_source
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State

_SHORTEST_ID = 6


def find_targets(lab: Lab, state: State, text: str) -> list[Source] | list[Materialized]:
    """One source, the sources of one run, or one materialization. Several that fit are an error, never a guess."""
    sources = [source for source in state.sources.values() if not source.forgotten]
    standing = state.standing_sources()
    run = [source for source in standing if source.run == text]
    at_path = _at_path(lab, state, text, {source.source_id for source in standing})
    by_id = [source for source in sources if len(text) >= _SHORTEST_ID and source.source_id.startswith(text)]
    built = [
        materialized
        for key, materialized in state.materializations.items()
        if len(text) >= _SHORTEST_ID and key.startswith(text) and key not in state.retracted
    ]
    single = list({source.source_id: source for source in at_path + by_id}.values())
    if not (run or single or built):
        names, current = names_by_source(state, lab.catalog), (one for one in standing if not state.replacement(one))
        single = [source for source in current if _is_called(source, names.get(source.source_id, {}), text)]
    if bool(run) + len(single) + len(built) > 1:
        choices = [f"{s.source_id} ({s.added.path}, ingested {s.ingested_at:%Y-%m-%d %H:%M})" for s in run + single]
        choices += [f"{b.materialization_id} ({b.asset} [{b.partition}])" for b in built]
        raise UsageError(f"{text!r} fits several; name one by its id:\n  " + "\n  ".join(choices[-20:]))
    if not (run or single or built):
        raise UsageError(
            f"no source, run or built partition is called {text!r}; "
            'list the sources with `hwassets sql "select source_id, path, run_id from sources"`'
        )
    return run or single or built


def sources_in_folder(lab: Lab, state: State, text: str) -> tuple[list[Source], list[Source]]:
    """Returns the sources that were seen under this folder, which need not exist any more.

    Those that a file outside it holds too are returned apart, as the second list.
    """
    for folder in (lab.paths.name_of(Finder(lab).locate(Path(text))), text.rstrip("/")) if text.strip() else ():
        inside = {path for path in state.sightings if path.startswith(f"{folder}/")}
        here = {seen.source_id for path in inside for seen in state.sightings[path]}
        found = [source for source in state.standing_sources() if source.source_id in here]
        if found and folder not in state.sightings:
            others = filter(None, map(state.occupant, state.sightings.keys() - inside))
            outside = {
                one.source_id for one in others if one.source_id in here and (lab.paths.root / one.path).exists()
            }
            return [s for s in found if s.source_id not in outside], [s for s in found if s.source_id in outside]
    return [], []


def _is_called(source: Source, given: Mapping[str, str], name: str) -> bool:
    """Whether the source is one thing of this name, such as a model, with any parts called NAME:PART."""
    own = (part.config or "" for file in source.reading.tables if not file.aside for part, _ in file.partitions)
    return bool(name) and source.deviceless and {one.partition(":")[0] for one in given.values() or own} == {name}


def _at_path(lab: Lab, state: State, text: str, standing: set[str]) -> list[Source]:
    exact = [name for name in (lab.paths.name_of(Finder(lab).locate(Path(text))), text) if name in state.sightings]
    names = exact[:1] or [name for name in state.sightings if name.endswith(f"/{text}")]
    return [source for name in names for source in state.versions_at(name) if source.source_id in standing]
