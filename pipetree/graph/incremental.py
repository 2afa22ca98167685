"""Refuses an `incremental` that could not keep its promise, and warns of one that is likely not what was meant."""

from sqlglot import exp

from pipetree.config.document import Document
from pipetree.config.pipeline import Pipeline
from pipetree.config.tables import Table
from pipetree.errors import Code
from pipetree.graph.basis import PATH, basis_of
from pipetree.graph.parsing import Unparsable, parse
from pipetree.graph.python_reads import python_reads
from pipetree.graph.scripts import ExtraStatement, script_of
from pipetree.graph.slicing.expressions import is_aggregate
from pipetree.graph.slicing.query import SlicedQuery
from pipetree.graph.slicing.relations import Unnarrowed
from pipetree.graph.sql_reads import sql_reads
from pipetree.graph.stored_reads import tables_at


def check_incremental(document: Document, pipeline: Pipeline, table: Table) -> None:
    logic = pipeline.logic.get(table.fqn)
    if logic and logic.is_sql and table.sliced_by and (problem := _why_not_sliced(pipeline, table)):
        message = f"a slice of {logic.path.name} cannot be computed from its own rows: {problem}"
        document.error(Code.NOT_INCREMENTAL, (*table.keys, "incremental", "by"), message)
    if logic and table.new_rows_of:
        _check_new_rows(document, pipeline, table, table.new_rows_of)


def _why_not_sliced(pipeline: Pipeline, table: Table) -> str | None:
    basis, sql = basis_of(pipeline, table), pipeline.logic[table.fqn].text
    if basis.doubt:
        return basis.doubt
    if any(name.startswith(PATH) for name in basis.tables) or sql_reads(script_of(sql).query).paths:
        return "its logic reads a table by its folder"
    if len({tuple(name.split(".")[-2:]) for name in basis.tables}) < len(basis.tables):
        return "its logic reads tables of one name from two catalogs"
    try:
        SlicedQuery(sql, table, None).prove()
    except Unnarrowed as error:
        return f"see {error}"
    return None


def _check_new_rows(document: Document, pipeline: Pipeline, table: Table, name: str) -> None:
    keys, logic = (*table.keys, "incremental", "new_rows_of"), pipeline.logic[table.fqn]
    parent = pipeline.tables.get(name)
    try:
        query = script_of(logic.text).query if logic.is_sql else ""
        statements = parse(query, calls_as_written=True)
    except (ExtraStatement, Unparsable):
        return document.error(
            Code.NOT_INCREMENTAL, keys, f"{logic.path.name} must be SQL that pipetree can read"
        )
    reads = sql_reads(query) if logic.is_sql else python_reads(logic.text, pipeline.vars)
    tables = [each for statement in statements for each in statement.find_all(exp.Table)]
    named = [each for each in tables if f"{each.db}.{each.name}".lower() == name.lower()]
    is_hidden = any(
        each.this.name.lower() == "identifier" for each in tables if isinstance(each.this, exp.Func)
    )
    problem = None
    if name == table.fqn:
        problem = "a table cannot take its own new rows"
    elif parent and parent.strategy == "replace" and not (parent.sliced_by or parent.window):
        problem = (
            f"{name} is replaced whole, so all of its rows are new each time. Use `incremental: {{by: …}}`"
        )
    elif (
        name.lower() in tables_at(pipeline, reads.paths)
        or is_hidden
        or any(each.args.get("version") for each in named)
    ):
        problem = f"{logic.path.name} must read {name} by its plain name, or it would see all of its rows"
    elif logic.is_sql and not named:
        problem = f"{logic.path.name} does not read {name}"
    if problem:
        return document.error(Code.NOT_INCREMENTAL, keys, problem)
    for doubt in filter(None, map(_doubt_of_new_rows, statements)):
        message = (
            f"{logic.path.name} {doubt}. To keep a table equal to its query, use `incremental: {{by: …}}`"
        )
        document.warn(Code.NOT_INCREMENTAL, keys, message)


def _doubt_of_new_rows(statement: exp.Expr) -> str | None:
    if statement.find(exp.Group) or any(map(is_aggregate, statement.walk())):
        return "aggregates, and sees only the new rows of each run"
    for column in statement.find_all(exp.Column):
        if column.name.lower() in ("_is_deleted", "_is_current") and column.find_ancestor(exp.Where):
            return f"filters by {column.name}, so a delete never reaches this table"
    return None
