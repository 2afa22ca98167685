"""Takes the views out of a project. Each reader gets their queries, so nothing after this has to know of them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from pipetree.config.logic import MAX_BYTES, Logic
from pipetree.config.pipeline import Pipeline
from pipetree.errors import Code, PipetreeError, Problem
from pipetree.graph.dependencies import reads_of
from pipetree.graph.redirect import redirected
from pipetree.graph.scripts import is_query, on_one_line, script_of
from pipetree.graph.sql_reads import sql_reads
from pipetree.graph.tree import Tree


def view_problems(pipeline: Pipeline) -> Iterator[Problem]:
    assert pipeline.document
    views = {fqn.lower() for fqn, table in pipeline.tables.items() if table.is_view}
    for fqn, table in pipeline.tables.items() if views else ():
        logic, reads, place = (
            pipeline.logic.get(fqn),
            reads_of(pipeline, table),
            pipeline.document.place(table.keys),
        )
        stored = [check.references.table for check in table.checks if check.references]
        for name in views & set(
            map(str.lower, [*stored, table.new_rows_of or "", *(() if logic else reads.names)])
        ):
            message = f"{name} is a view, which only logic can read. Name a stored table"
            yield Problem(Code.CONFLICTING_KEYS, message, place)
        if logic and logic.is_sql and (table.is_view or any(name in logic.text.lower() for name in views)):
            for line, reason in reads.unparsable + (reads.unreadable if table.is_view else []):
                message = f"{reason}, so a view cannot be used"
                if logic.is_template:
                    # `compile` is refused too, so nothing else would show it.
                    rendered = "".join(logic.text.split("\n")[line - 1 : line]).strip()
                    message += f". The line reads {rendered[:200]!r}"
                yield Problem(Code.DEPENDENCIES_UNREADABLE, message, logic.place(line))
        if logic and table.is_view and not reads.unparsable:
            script = script_of(logic.text)
            if fqn.lower() in reads.names or script.file_views or not is_query(script.query):
                message = "a view is one query, which reads neither itself nor a temporary view of files"
                yield Problem(Code.CONFLICTING_KEYS, message, str(logic.path))


def without_views(pipeline: Pipeline, tree: Tree, kept: Collection[str] = ()) -> tuple[Pipeline, Tree]:
    """The views in `kept`, in lower case, stay mere names, for a unit test that gives their rows."""
    queries: dict[str, str] = {}
    logic, parents = dict(pipeline.logic), dict[str, tuple[str, ...]]()
    for fqn in tree.order:
        table, views = pipeline.tables[fqn], [each for each in tree.parents[fqn] if each.lower() in queries]
        through = (
            each
            for parent in tree.parents[fqn]
            for each in (parents[parent] if parent in views else [parent])
        )
        parents[fqn] = tuple(dict.fromkeys(through))
        if table.is_view and fqn.lower() not in kept:
            query = on_one_line(script_of(logic[fqn].text).query)
            queries[fqn.lower()] = _inlined(replace(logic[fqn], text=query), queries).text
    for fqn, own in pipeline.logic.items():
        if own.is_sql:
            logic[fqn] = _inlined(own, queries)
        else:
            named = [*reads_of(pipeline, pipeline.tables[fqn]).names, *map(str.lower, tree.parents[fqn])]
            logic[fqn] = replace(
                own, views={name: queries[name] for name in sorted(named) if name in queries}
            )
    tables = {fqn: table for fqn, table in pipeline.tables.items() if not table.is_view}
    stored = Tree({fqn: tuple(each for each in parents[fqn] if each in tables) for fqn in tables})
    return replace(pipeline, tables=tables, logic=logic, views=queries), stored


def with_queries(sql: str, views: Mapping[str, str]) -> str:
    read = sql_reads(sql).names.keys() & views.keys() if views else ()
    return redirected(sql, {name: f"({views[name]})" for name in read})


def _inlined(logic: Logic, views: Mapping[str, str]) -> Logic:
    lowered = logic.text.lower()
    size = sum(
        lowered.count(name.partition(".")[2]) * len(views[name])
        for name in sql_reads(logic.text).names
        if name in views
    )
    if size > 100 * MAX_BYTES or len(text := with_queries(logic.text, views)) > MAX_BYTES:
        message = f"with the queries of its views, it is over the limit of {MAX_BYTES:,} characters. Store one of them"
        raise PipetreeError(Code.OVER_LIMIT, message, str(logic.path))
    return replace(logic, text=text)
