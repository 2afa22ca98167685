"""The tables that Spark SQL reads, found without running it."""

from functools import lru_cache

from sqlglot import exp

from pipetree.graph.parsing import Unparsable, parse
from pipetree.graph.reads import Reads

_PATH_FORMATS = frozenset({"delta", "parquet", "csv", "json", "orc", "text", "avro", "binaryfile", "xml"})


@lru_cache(maxsize=256)
def sql_reads(sql: str) -> Reads:
    """One load asks several times, so the answer is shared and must not be changed."""
    reads = Reads()
    try:
        for statement in parse(sql):
            _read_statement(statement, reads)
    except Unparsable as error:
        reads.unparsable.append((error.line, error.reason))
    return reads


def _read_statement(statement: exp.Expr, reads: Reads) -> None:
    if isinstance(statement, exp.Command):
        reads.unreadable.append((1, f"the {statement.name.upper()} statement is not understood"))
        return
    target = None
    if isinstance(statement, exp.Create | exp.Cache) and statement.this:
        target = statement.this.find(exp.Table)
        if target and statement.expression and not target.db:
            reads.views.add(target.name.lower())
    pending: list[tuple[exp.Expr, frozenset[str]]] = [(statement, frozenset())]
    while pending:
        node, ctes = pending.pop()
        with_ = node.args.get("with_")
        recursive = with_ and with_.args.get("recursive")
        for cte in with_.expressions if with_ else ():
            with_this_one = ctes | {cte.alias.lower()}
            pending.append((cte.this, with_this_one if recursive else ctes))
            ctes = with_this_one
        if isinstance(node, exp.Table) and node is not target:
            _read_table(node, ctes, reads)
        pending += [
            (child, ctes) for child in node.iter_expressions() if not isinstance(child, exp.With | exp.Hint)
        ]


def _read_table(table: exp.Table, ctes: frozenset[str], reads: Reads) -> None:
    line = next((node.meta["line"] for node in table.walk() if "line" in node.meta), 1)
    if isinstance(table.this, exp.Func):
        if table.this.name.lower() != "identifier":
            return
        if (parts := identified(table)) is None:
            reads.unreadable.append((line, "IDENTIFIER(…) names a table only at run time"))
            return
    else:
        parts = [part.name for part in table.parts]
    is_path = (
        len(parts) == 2 and parts[0].lower() in _PATH_FORMATS and not parts[1].replace("_", "").isalnum()
    )
    if is_path and parts[0].lower() == "delta":
        reads.paths.add(parts[1])
    elif is_path:
        reads.unversioned.append(f"{parts[0].lower()} files by their path")
    if table.args.get("version"):
        reads.unversioned.append("a table as of an earlier version")
    is_cte = len(parts) == 1 and parts[0].lower() in ctes
    if parts and not is_path and not is_cte:
        reads.add(parts, line)


def identified(table: exp.Table) -> list[str] | None:
    """The parts of the name in `IDENTIFIER(…)`, if it is written out."""
    name = (
        _constant(next(iter(table.this.expressions), None))
        if table.this.name.lower() == "identifier"
        else None
    )
    return None if name is None else name.replace("`", "").split(".")


def _constant(node: exp.Expr | None) -> str | None:
    """Text that is written out, whole or in joined pieces."""
    if isinstance(node, exp.Literal | exp.RawString):
        return node.name
    if not isinstance(node, exp.DPipe | exp.Concat | exp.Paren):
        return None
    pieces = list(map(_constant, node.iter_expressions()))
    return None if None in pieces else "".join(filter(None, pieces))
