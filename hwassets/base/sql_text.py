"""Writes names and values into SQL so that users' text stays text. Cheap to import."""

from collections.abc import Collection

_SHORT_LIST = 100


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Quotes text for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def among(column: str, values: Collection[str]) -> str:
    """Returns the condition that the column has one of the values."""
    listed = ", ".join(map(literal, sorted(values)))
    if 1 < len(values) <= _SHORT_LIST:  # DuckDB checks this before it reads a row's other columns, and IN only after
        return f"list_position([{listed}], {column}) > 0"
    return f"{column} IN ({listed})" if values else "false"
