"""The tables that Spark SQL reads, found without running it."""

import logging

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from pipetree.graph.reads import Reads

# sqlglot logs what it cannot parse; we report that ourselves, with the file and line.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

_PATH_FORMATS = frozenset({"delta", "parquet", "csv", "json", "orc", "text", "avro", "binaryfile", "xml"})


def sql_reads(sql: str) -> Reads:
    reads = Reads()
    try:
        statements = sqlglot.parse(sql, dialect="spark")
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        reads.unreadable.append(
            (detail.get("line") or 1, f"the SQL does not parse near {detail.get('highlight')!r}")
        )
    except RecursionError:
        reads.unreadable.append((1, "the SQL is nested too deeply to read"))
    except (SqlglotError, ValueError, TypeError, AttributeError, IndexError, KeyError, AssertionError):
        # sqlglot's function builders raise these on malformed arguments.
        reads.unreadable.append((1, "the SQL does not parse; look for an unclosed quote or comment"))
    else:
        for statement in statements:
            if statement is not None:
                _read_statement(statement, reads)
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
        argument = table.this.expressions[0] if table.this.expressions else None
        if not (isinstance(argument, exp.Literal) and argument.is_string):
            reads.unreadable.append((line, "IDENTIFIER(…) names a table only at run time"))
            return
        parts = argument.name.replace("`", "").split(".")
    else:
        parts = [part.name for part in table.parts]
    is_path = (
        len(parts) == 2 and parts[0].lower() in _PATH_FORMATS and not parts[1].replace("_", "").isalnum()
    )
    if is_path and parts[0].lower() == "delta":
        reads.paths.add(parts[1])
    is_cte = len(parts) == 1 and parts[0].lower() in ctes
    if parts and not is_path and not is_cte:
        reads.add(parts, line)
