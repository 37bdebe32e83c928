"""The sql command. It loads DuckDB and little else."""

import sys
from pathlib import Path

import click

from hwassets.base.command_line import PATH
from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.output.printing import print_err, print_out, print_table

_FORMS = {
    "": "table",
    "txt": "table",
    "csv": "csv",
    "json": "json",
    "md": "markdown",
    "tex": "latex",
    "parquet": "parquet",
}
"""By the ending of the output file."""


@click.command(context_settings={"ignore_unknown_options": True})  # a query may start with a -- comment
@click.argument("query", required=False, metavar="[QUERY-or-NAME]")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["table", "csv", "json", "markdown", "latex"]),
    help="By default by -o's ending, else table.",
)
@click.option("--output", "-o", type=PATH, metavar="FILE", help="Write a file; x.parquet gives Parquet.")
@options.parameters
@options.lab
def sql(query: str | None, param: tuple[str, ...], format_: str | None, output: Path | None, lab: Path | None) -> None:
    """Query the warehouse, read-only.

    Give SQL, the name of a query, or - for stdin. With no query, lists the named ones.
    """
    from hwassets.lab.folder.paths import LabPaths
    from hwassets.lab.querying.named_queries import named_queries, named_query

    paths = LabPaths(options.lab_root(lab))
    if query is None:
        print_table(
            ("name", "parameters", "answers"),
            ((file.name, " ".join(file.parameters), file.description) for file in named_queries(paths).values()),
        )
        print_out('\nRun one with `hwassets sql NAME -p K=V`. For the tables, try `hwassets sql "show tables"`.')
        return
    ending = output.suffix.lower().removeprefix(".") if output else ""
    if ending == "parquet" and format_:
        raise UsageError(f"{output} would not be Parquet with --format {format_}; drop one of them")
    if ending not in _FORMS and not format_:
        known = ".csv, .json, .md, .tex or .parquet"
        raise UsageError(f"hwassets does not write .{ending} files; use {known}, or give --format")
    paths.refuse_own_data(output)
    given = options.parameter_values(param)

    from hwassets.cli.query_output import write_result
    from hwassets.lab.querying.queries import connect_to, is_name, users_query
    from hwassets.lab.warehouse.limits import limit_memory_as_set, within

    text = sys.stdin.read() if query == "-" else query
    form = format_ or _FORMS[ending]

    def answer() -> None:
        with users_query(database, paths, text, given) as (statements, parameters):
            has_rows = write_result(database, statements, parameters, form, output)
        if is_name(text) and not has_rows:
            from hwassets.lab.querying.suggestions import suggestions

            for remark in suggestions(database, named_query(paths, text.strip()), parameters):
                print_err(remark)

    with connect_to(paths) as database:
        limit_memory_as_set(database, paths)
        within(None, database, answer)
