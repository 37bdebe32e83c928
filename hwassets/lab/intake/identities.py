"""Gives a file its source's id, which is the start of its content's hash.

There is one exception. A code size or an instruction count can be the same to the byte on two commits. So a file of
results is a source of its own where its run file or the flags show it to be of another run than the first such file.
"""

from collections.abc import Mapping

from msgspec import to_builtins
from msgspec.structs import replace

from hwassets.base.keys import ID_LENGTH, fingerprint
from hwassets.lab.extraction.reading import Reading
from hwassets.lab.intake.candidate import Candidate
from hwassets.lab.intake.run_files import contradicts, unsaid
from hwassets.lab.storage.entries import Assertions, SourceRead
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.plugins.catalog import Catalog


class Identities:
    """Serves one ingest. `read` holds what that has read so far, by id."""

    def __init__(
        self, state: State, catalog: Catalog, read: Mapping[str, Reading], flags: Assertions, is_of_one_file: bool
    ) -> None:
        self._state, self._read, self._flags, self._is_of_one_file = state, read, flags, is_of_one_file
        self._of_runs = {table.name for table in catalog.tables if "run_id" in table.names}
        self._said: dict[str, Assertions] = {}

    def of(self, candidate: Candidate, sha256: str) -> str:
        plain, described = sha256[:ID_LENGTH], candidate.description.said
        for source in reversed(self._state.versions_at(candidate.name, sha256)):
            if source.added.path == candidate.name and not self._flags_say_another_run(candidate, source):
                self._said.setdefault(source.source_id, described)
                return source.source_id
        in_this_ingest = self._said.setdefault(plain, described)
        if first := self._state.sources.get(plain):
            if self._flags_say_another_run(candidate, first):
                return fingerprint(sha256, to_builtins(self._flags.over(described)))
            known, is_moved = first.corrected.over(first.added.asserted), described == first.added.described
            reading, is_other = first.reading, not is_moved and contradicts(described, known.over(in_this_ingest))
        elif plain in self._read:
            reading, is_other = self._read[plain].entry, contradicts(described, in_this_ingest)
        else:
            return plain
        return fingerprint(sha256, to_builtins(described)) if is_other and self._is_of_one_run(reading) else plain

    def is_untouched(self, candidate: Candidate, sha256: str) -> bool:
        """Whether the file has not been written since the lab last saw it, here or before it was renamed."""
        if last := self._state.seen_at(candidate.name)[-1:]:
            source, modified_at = self._state.sources[last[0].source_id], last[0].modified_at
            return (source.added.sha256, modified_at) == (sha256, candidate.modified_at)
        first = self._state.sources.get(sha256[:ID_LENGTH])
        return first is not None and first.added.modified_at == candidate.modified_at

    def _is_of_one_run(self, reading: SourceRead) -> bool:
        return any(file.table in self._of_runs and len(file.runs) < 2 for file in reading.tables)

    def _flags_say_another_run(self, candidate: Candidate, source: Source) -> bool:
        """Another device or origin alone is taken for a mistake, which `relabel` corrects."""
        flags = replace(self._flags, device=None, origin=None)
        if flags == Assertions() or not self._is_of_one_run(source.reading):
            return False
        is_untouched = self.is_untouched(candidate, source.added.sha256 or "")
        # A script may name a folder that keeps the files of earlier nights.
        may_be_old = is_untouched or any(file.has_times for file in source.reading.tables)
        if may_be_old and not (candidate.named and self._is_of_one_file):
            return False
        held = [seen.source_id for seen in self._state.seen_at(candidate.name)]
        # A log that did not grow tonight holds old results. A table that once gained a row can come back by a revert.
        has_come_back = source.source_id in held[:-1] and held[-1] != source.source_id
        if source.grew_from and not has_come_back:
            return False
        news = unsaid(flags, source.assertions)
        if source.source_id in held and not is_untouched and (news.run or news.labels.get("commit")):
            return True
        return contradicts(flags, source.assertions) and contradicts(flags, source.added.asserted)
