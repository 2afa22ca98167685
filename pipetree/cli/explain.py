"""`pipetree lineage` and `pipetree docs`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click

from pipetree.cli.options import Load, json_option, project_options, verbose_option
from pipetree.cli.output import command_output
from pipetree.cli.stored import offline_option, read_stored
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.graph.project import Project
from pipetree.graph.selection import table_named

_MOST_LEVELS = 30


@click.command()
@click.argument("column", metavar="TABLE.COLUMN")
@project_options
@offline_option
@verbose_option
@json_option
def lineage(column: str, load: Load, offline: bool, verbose: bool, as_json: bool) -> None:
    """Show where a column comes from, and what uses it."""
    from pipetree.lineage.project import Lineage

    table, _, name = column.lower().rpartition(".")
    if not (table and name):
        raise click.UsageError("name a table and one of its columns, as in silver.orders.amount")
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load()
        table = table_named(project.as_written, table).lower()
        found = Lineage(project, read_stored(project, offline).columns)
        if (relation := found.relations[table]).get(name) is None:
            hint = did_you_mean(name, dict(relation.columns), or_list=True)
            raise PipetreeError(Code.NO_MATCH, f"{table} has no column {name!r}.{hint}")
        if relation.listed(name) is None:
            output.progress(
                f"warning: the columns of {table} are not known until it is stored, so {name!r} is not checked"
            )
        up, down = found.upstream(column := f"{table}.{name}"), found.downstream(column)
        if as_json:
            unknown = {"unknown_upstream": up.unknown, "unknown_downstream": down.unknown}
            return output.json(
                {"column": column, "upstream": up.columns, "downstream": down.columns, **unknown}
            )
        for title, step in (("comes from", found.origins), ("is used by", found.uses)):
            lines = list(_tree(project, column, step))
            output.result("\n".join([f"{column} {title}" + ("" if lines else " no other column"), *lines]))


def _tree(project: Project, column: str, step: Callable[[str], Iterable[str]]) -> Iterator[str]:
    """A column that is reached again is not followed again."""
    written = project.as_written.pipeline
    remarks = {
        fqn.lower(): f"  (loaded from {each.source.system}.{each.source.object})"
        for fqn, each in written.tables.items()
        if each.source
    }
    in_python = {fqn.lower() for fqn, logic in written.logic.items() if not logic.is_sql}
    pending, seen = [(1, each) for each in reversed(list(step(column)))], {column}
    while pending:
        depth, each = pending.pop()
        (table, _, name), indent = each.rpartition("."), "  " * min(depth, _MOST_LEVELS)
        if name == "?":
            why = "Python logic" if table in in_python else "SQL that cannot be traced"
            yield f"{indent}unknown: {table} has {why}"
            continue
        yield indent + each + remarks.get(table, "")
        if each not in seen:
            seen.add(each)
            pending += [(depth + 1, other) for other in reversed(list(step(each)))]


@click.command()
@project_options
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    default="docs.html",
    show_default=True,
)
@offline_option
@verbose_option
def docs(load: Load, out: Path, offline: bool, verbose: bool) -> None:
    """Write one page that describes every table, and needs no server."""
    from pipetree.report.docs import docs_page

    with command_output(verbose=verbose) as output:
        project = load()
        page = docs_page(project, *read_stored(project, offline))
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.write_text(page, "utf-8")
        except OSError as error:
            raise PipetreeError(
                Code.CANNOT_WRITE, f"cannot write there: {error.strerror}", str(out)
            ) from None
        output.result(f"Wrote {out}, with {len(project.as_written.pipeline.tables):,} table(s).")
