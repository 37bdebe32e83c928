"""Gives a file its source's id, which is the start of its content's hash.

There is one exception. A code size or an instruction count can be the same to the byte on two commits. So a file of
results is a source of its own where its run file contradicts what was said of the first file with that content.
"""

from collections.abc import Mapping

from msgspec import to_builtins

from hwassets.base.keys import ID_LENGTH, fingerprint
from hwassets.base.readers import Catalog
from hwassets.lab.intake.inbox import Candidate
from hwassets.lab.intake.reading import Reading
from hwassets.lab.intake.run_files import contradicts
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.storage.state import State


class Identities:
    """Serves one ingest. `read` holds what that has read so far, by id."""

    def __init__(self, state: State, catalog: Catalog, read: Mapping[str, Reading]) -> None:
        self._state, self._read = state, read
        self._of_runs = {table.name for table in catalog.tables if "run_id" in table.names}
        self._said: dict[str, Assertions] = {}

    def of(self, candidate: Candidate, sha256: str) -> str:
        for source in reversed(self._state.versions_at(candidate.name)):
            if source.added.sha256 == sha256 and source.added.path == candidate.name:
                self._said.setdefault(source.source_id, candidate.description.said)
                return source.source_id
        plain, said = sha256[:ID_LENGTH], candidate.description.said
        in_this_ingest = self._said.setdefault(plain, said)
        if first := self._state.sources.get(plain):
            known, is_moved = first.corrected.over(first.added.asserted), said == first.added.described
            reading, is_other = first.reading, not is_moved and contradicts(said, known.over(in_this_ingest))
        elif plain in self._read:
            reading, is_other = self._read[plain].entry, contradicts(said, in_this_ingest)
        else:
            return plain
        has_results = any(file.table in self._of_runs and len(file.runs) < 2 for file in reading.tables)
        return fingerprint(sha256, to_builtins(said)) if is_other and has_results else plain
