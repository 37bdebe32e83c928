"""Says which parameter made a named query find nothing, and which values exist."""

import difflib
from collections.abc import Iterator, Mapping
from contextlib import suppress

import duckdb

from hwassets.base.sql_text import identifier
from hwassets.lab.folder.sql_files import VALUES, SqlFile

_NEAR, _LISTED = 5, 10


def suggestions(
    database: duckdb.DuckDBPyConnection, query: SqlFile, parameters: Mapping[str, str | None]
) -> Iterator[str]:
    given = {name: value for name, value in parameters.items() if value is not None}
    unset, all_exist = dict.fromkeys(parameters), len(given) > 1
    for name, wanted in given.items():
        with suppress(duckdb.Error):  # a lab's own query may have no such column, or need its parameters
            if len(given) > 1 and database.execute(query.text, unset | {name: wanted}).fetchone():
                continue
            all_exist = False
            listing = query.fields.get(name + VALUES)
            found = (
                database.sql(listing) if listing else database.sql(query.text, params=unset).select(identifier(name))
            )
            known = sorted(str(value) for (value,) in found.distinct().fetchall() if value is not None)
            if wanted not in known:
                yield f"no row has the {name} {wanted!r}; {_choices(wanted, known)}"
    if all_exist:
        yield f"no row has that {' and '.join(given)} together"


def _choices(wanted: str, known: list[str]) -> str:
    near = [one for one in known if wanted.lower() in one.lower()] or difflib.get_close_matches(wanted, known, _NEAR)
    if near:
        return f"did you mean {' or '.join(near[:_NEAR])}?"
    more = f" and {len(known) - _LISTED:,} more" if len(known) > _LISTED else ""
    return f"it has {', '.join(known[:_LISTED])}{more}" if known else "the query finds nothing at all in this lab"
