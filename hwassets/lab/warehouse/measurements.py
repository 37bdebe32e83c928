"""Puts the mart `measurements` together from each domain's part of it."""

import duckdb

from hwassets.base.errors import HwassetsError
from hwassets.base.sql_text import literal
from hwassets.lab.folder.sql_files import SqlFile

_PLACEHOLDER = "FROM measurement_parts"
_REQUIRED = ("subject", "metric", "value", "unit", "better", "origin", "measured_at")
_FIGURE = ("metric", "value", "unit", "better", "is_watched")
_OWNERS = ("source_id", "materialization_id")
_TYPES = {
    **dict.fromkeys(("device", "config", "subject", "metric", "unit", "better", "origin", "run_id"), "VARCHAR"),
    **dict.fromkeys((*_OWNERS, "failure", "scope", "out_of_date", "caveat", "quantity", "version"), "VARCHAR"),
    **dict.fromkeys(("value", "rounding"), "DOUBLE"),
    "source_line": "BIGINT",
    "is_watched": "BOOLEAN",
    "measured_at": "TIMESTAMP",
    "labels": "MAP(VARCHAR, VARCHAR)",
}
_DEFAULTS = {"device": "'unknown'", "config": "'default'", "is_watched": "true", "scope": "subject::VARCHAR"}


def completed_part(database: duckdb.DuckDBPyConnection, part: SqlFile) -> str:
    """Returns the part as a SELECT of all the mart's columns, with defaults for those that it leaves out.

    Raises duckdb.Error if it does not bind, and HwassetsError if it lacks a column that it needs.
    """
    body = f"(\n{part.text.strip().rstrip(';')}\n)"
    present = {name for name, *_ in database.execute(f"DESCRIBE FROM {body}").fetchall()}
    if part.shipped and "figures" in present:
        body, present = _one_row_a_figure(body), present.union(_FIGURE)
    owners = [name for name in _OWNERS if name in present]
    if missing := [name for name in _REQUIRED if name not in present] + ([] if owners else [" or ".join(_OWNERS)]):
        raise HwassetsError(f"it needs the column {missing[0]}")
    defaults = _DEFAULTS | {"run_id": f"coalesce({', '.join(owners)})"}
    values = {
        name: f"{name}::{kind}" if name in present else defaults.get(name, "NULL") for name, kind in _TYPES.items()
    }
    if not part.shipped:  # a NULL key would drop its series in silence, and any other `better` would count as higher
        values |= {name: f"coalesce({values[name]}, {default})" for name, default in defaults.items()}
        values |= {name: f"coalesce({values[name]}, error('{name} is NULL'))" for name in ("subject", "metric", "unit")}
        values["better"] = (
            "CASE WHEN better IN ('lower', 'higher') THEN better ELSE error('better is not lower or higher') END"
        )
    columns = ", ".join(f"({value})::{_TYPES[name]} AS {name}" for name, value in values.items())
    select = f"SELECT {literal(part.domain or '')} AS domain, {columns} FROM {body}"
    database.execute(f"DESCRIBE {select}")
    return select


def _one_row_a_figure(body: str) -> str:
    """A built-in part may give several metrics in one row: `figures` is then a list of tuples, ordered as _FIGURE."""
    fields = ", ".join(f"{name} {_TYPES[name]}" for name in _FIGURE)
    # DuckDB 1.5.0 fails on this unnest as a join.
    unnested = f"SELECT * EXCLUDE (figures), unnest(figures::STRUCT({fields})[]) AS figure FROM {body}"
    return f"(SELECT figure.*, f.* EXCLUDE (figure) FROM ({unnested}) AS f)"


def composed(mart: SqlFile, parts: list[str]) -> SqlFile:
    nothing = (
        "SELECT '' AS domain, " + ", ".join(f"NULL::{kind} AS {name}" for name, kind in _TYPES.items()) + " LIMIT 0"
    )
    union = "\nUNION ALL\n".join(parts) or nothing
    return mart._replace(text=mart.text.replace(_PLACEHOLDER, f"FROM (\n{union}\n)"))
