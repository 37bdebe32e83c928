"""Says which parameter made a named query find nothing, and which values exist."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import duckdb

from hwassets.base.near_names import choices
from hwassets.base.sql_text import identifier
from hwassets.lab.folder.sql_files import VALUES, SqlFile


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
                advice = choices(wanted, known) or "the query finds nothing at all in this lab"
                yield f"no row has the {name} {wanted!r}; {advice}"
                if not known:
                    return
    if all_exist:
        yield f"no row has that {' and '.join(given)} together"
