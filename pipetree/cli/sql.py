"""`pipetree sql`."""

import csv
import io
import json
import math
from decimal import Decimal
from typing import TYPE_CHECKING

import click

from pipetree.cli.opening import on_the_engine
from pipetree.cli.options import Load, environment_options, json_option, verbose_option
from pipetree.cli.output import Output, command_output
from pipetree.config.logic import MAX_BYTES
from pipetree.errors import Code, PipetreeError
from pipetree.graph.parsing import Unparsable
from pipetree.graph.project import Project
from pipetree.graph.scripts import is_one_query
from pipetree.report.text import brief, columns

if TYPE_CHECKING:
    from pipetree.adapters.spark.querying import Answer

_SHOWN, _MOST_ROWS = 20, 1_000_000


@click.command()
@click.argument("query")
@environment_options
@click.option(
    "--limit",
    type=click.IntRange(1, _MOST_ROWS),
    help=f"Rows to print.  [default: {_SHOWN} of a table, else all]",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@verbose_option
@json_option
def sql(query: str, load: Load, limit: int | None, as_csv: bool, verbose: bool, as_json: bool) -> None:
    """Run a query on the stored tables, the views and the run log."""
    if as_csv and as_json:
        raise click.UsageError("--csv and --json exclude one another")
    with command_output(verbose=verbose, as_json=as_json) as output:
        _check(query)
        print_query(output, load(), query, limit, "json" if as_json else "csv" if as_csv else "table")


def print_query(output: Output, project: Project, query: str, limit: int | None, form: str) -> None:
    most = limit or (_SHOWN if form == "table" else _MOST_ROWS)
    with on_the_engine(project) as adapter:
        from pipetree.adapters.spark.querying import answer

        found = answer(adapter.house, query, most + 1, as_text=form != "json")
    if (is_cut := len(found.rows) > most) and not limit and form != "table":
        raise PipetreeError(
            Code.OVER_LIMIT, f"the answer is over the limit of {_MOST_ROWS:,} rows; narrow it, or use --limit"
        )
    del found.rows[most:]
    for note in found.notes:
        output.progress(f"note: {note}")
    if form == "json":
        output.json(_objects(found), has_own_keys=False)
    elif form == "csv":
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([found.columns, *found.rows])
        output.data(text.getvalue())
    else:
        cells = [["NULL" if cell is None else brief(cell, width=80) for cell in row] for row in found.rows]
        output.result(columns([list(map(brief, found.columns)), *cells]))
    if is_cut:
        output.progress(f"only the first {most} rows are shown; raise --limit for more")


def _check(query: str) -> None:
    if len(query) > MAX_BYTES:
        raise PipetreeError(Code.OVER_LIMIT, f"the query is over the limit of {MAX_BYTES:,} characters")
    try:
        if not is_one_query(query):
            raise PipetreeError(Code.NO_QUERY, "`sql` runs one query, and no other statement")
    except Unparsable as error:
        raise PipetreeError(
            Code.NO_QUERY, f"{error.reason}, on line {error.line}, so it is not known to be a query"
        ) from None


def _objects(found: "Answer") -> list[dict[str, object]]:
    for name in found.columns:
        if found.columns.count(name) > 1:
            raise PipetreeError(
                Code.UNUSABLE_COLUMN, f"two columns are named {name!r}; give one another name"
            )
    return [
        {
            name: _value(value, is_nested)
            for name, value, is_nested in zip(found.columns, row, found.nested, strict=True)
        }
        for row in found.rows
    ]


def _value(value: object, is_nested: bool) -> object:
    """A number that JSON's readers would change comes as text."""
    if is_nested and isinstance(value, str):
        return json.loads(value, parse_float=lambda text: _value(Decimal(text), False))
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
