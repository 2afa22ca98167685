"""Each table's parents, from its `depends_on` and its logic."""

from collections.abc import Iterator
from typing import NamedTuple

from pipetree.config.document import Document, KeyPath
from pipetree.config.incremental import Incremental
from pipetree.config.logic import Logic
from pipetree.config.names import Names
from pipetree.config.pipeline import Pipeline
from pipetree.config.tables import Table
from pipetree.errors import Code, Problem
from pipetree.graph.python_reads import python_reads
from pipetree.graph.reads import Reads
from pipetree.graph.scripts import ExtraStatement, script_of
from pipetree.graph.sql_reads import sql_reads
from pipetree.graph.stored_reads import source_reads, tables_at


class Inputs(NamedTuple):
    parents: list[str]
    implied: list[str]
    """Declared tables that it reads by a source or by their folders. They are parents unless that closes a circle."""
    undeclared: list[str]
    """Names with a schema that the pipeline file does not have."""


def find_inputs(document: Document, pipeline: Pipeline, table: Table, names: Names) -> Inputs:
    """Records on `document` what is wrong or doubtful. A table is never its own parent."""
    logic = pipeline.logic.get(table.fqn)
    if logic:
        reads = _reads_of_file(document, logic) if logic.is_sql else python_reads(logic.text, pipeline.vars)
    else:
        reads = source_reads(pipeline, table)
    read, unclear = _read_by(logic, reads, table, names) if logic else ([], [])
    referenced = [check.references.table for check in table.checks if check.references]
    referenced += names.matching(table.new_rows_of)[:1] if table.new_rows_of else []
    if isinstance(table.depends_on, tuple):
        keys = (*table.keys, "depends_on")
        parents = [
            parent
            for index, name in enumerate(table.depends_on)
            for parent in _declared(document, (*keys, index), name, names)
        ]
        for omitted in [fqn for fqn in read if fqn not in parents + referenced and fqn != table.fqn]:
            message = f"{table.logic} reads {omitted}, which this list omits, so it may be read too early"
            document.warn(Code.DEPENDENCY_OMITTED, keys, message)
    else:
        parents = read
        (document.problems if table.depends_on == "auto" else document.warnings).extend(unclear)
    by_path = list(tables_at(pipeline, reads.paths))
    implied = [fqn for name in [*(() if logic else reads.names), *by_path] for fqn in names.matching(name)]
    return Inputs(
        [parent for parent in dict.fromkeys(parents + referenced) if parent != table.fqn],
        [fqn for fqn in dict.fromkeys(implied) if fqn != table.fqn],
        sorted({name for name in [*reads.tables(), *by_path] if "." in name and not names.matching(name)}),
    )


def with_references_resolved(document: Document, table: Table, names: Names) -> Table:
    if table.incremental and (name := table.new_rows_of):
        # A quarantine's name stands for the table that writes it, but has rows of its own.
        for fqn in _declared(document, (*table.keys, "incremental", "new_rows_of"), name, names):
            own = name if name.lower() == f"{fqn.lower()}_quarantine" else fqn
            table = table.model_copy(update={"incremental": Incremental(new_rows_of=own)})
    checks = list(table.checks)
    for index, check in enumerate(checks):
        if references := check.references:
            keys = (*table.keys, "checks", index, "references", "table")
            for fqn in _declared(document, keys, references.table, names):
                checks[index] = check.model_copy(
                    update={"references": references.model_copy(update={"table": fqn})}
                )
    return table.model_copy(update={"checks": tuple(checks)}) if checks else table


def reads_of(pipeline: Pipeline, table: Table) -> Reads:
    """By its logic or its source."""
    if not (logic := pipeline.logic.get(table.fqn)):
        return source_reads(pipeline, table)
    try:
        if logic.is_sql:
            return sql_reads(script_of(logic.text).query)
    except ExtraStatement:
        return Reads()
    reads = python_reads(logic.text, pipeline.vars)
    for view, query in logic.views.items():
        reads.names = dict.fromkeys(sql_reads(query).names, reads.names.pop(view, 1)) | reads.names
    return reads


def _reads_of_file(document: Document, logic: Logic) -> Reads:
    try:
        script = script_of(logic.text)
    except ExtraStatement as error:
        document.problems.append(Problem(Code.EXTRA_STATEMENT, error.reason, logic.place(error.line)))
        return Reads()
    return sql_reads(script.query)


def _declared(document: Document, keys: KeyPath, name: str, names: Names) -> Iterator[str]:
    found = names.matching(name)
    if len(found) == 1:
        yield found[0]
    elif found:
        document.error(Code.AMBIGUOUS_DEPENDENCY, keys, f"{name!r} could be {' or '.join(found)}; name one")
    else:
        document.error(Code.UNKNOWN_DEPENDENCY, keys, f"no table is named {name!r}.{names.hint(name)}")


def _read_by(logic: Logic, reads: Reads, table: Table, names: Names) -> tuple[list[str], list[Problem]]:
    remedy = f"List the parents of {table.fqn} in `depends_on`"
    unclear = [
        Problem(Code.DEPENDENCIES_UNREADABLE, f"{reason}. {remedy}", logic.place(line))
        for line, reason in reads.unreadable
    ]
    unclear += [
        Problem(Code.DEPENDENCIES_UNREADABLE, reason, logic.place(line)) for line, reason in reads.unparsable
    ]
    parents = []
    for name, line in sorted(reads.tables().items()):
        found = names.matching(name)
        if len(found) > 1:
            message = f"{name!r} could be {' or '.join(found)}. {remedy}, or add the schema"
            unclear.append(Problem(Code.AMBIGUOUS_DEPENDENCY, message, logic.place(line)))
        else:
            parents += found
    return list(dict.fromkeys(parents)), unclear
