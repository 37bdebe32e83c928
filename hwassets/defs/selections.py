"""Says which assets a selection means, as a user writes it for `materialize`, a schedule or the UI."""

from collections.abc import Collection, Sequence

import dagster as dg

from hwassets.base.errors import UsageError
from hwassets.defs import internals
from hwassets.defs.names import REPORT


class Selections:
    def __init__(self, definitions: internals.ResolvedDefinitions) -> None:
        """Their names must have no prefix."""
        self._definitions = definitions

    def named(self, selection: Sequence[str]) -> set[str]:
        """An empty selection means all but the report."""
        everything = {key.path[-1] for key in self._definitions.asset_keys}
        selected = set() if selection else everything - {REPORT}
        for text in (part.strip() for item in selection for part in item.split(",")):
            try:
                names = self._names_in(text)
            except Exception:  # Dagster's parser raises several kinds
                names = set()
            if not names:
                raise UsageError(f"{text!r} selects no asset; the assets are {', '.join(sorted(everything))}")
            selected |= names
        return selected

    def upstream(self, names: Collection[str]) -> set[str]:
        """Returns these assets, and all that they are built from."""
        return self._names_in(dg.AssetSelection.assets(*names).upstream())

    def downstream(self, names: Collection[str]) -> set[str]:
        return self._names_in(dg.AssetSelection.assets(*names).downstream())

    def _names_in(self, selection: dg.AssetSelection | str) -> set[str]:
        return {key.path[-1] for key in self._definitions.select(selection)}
