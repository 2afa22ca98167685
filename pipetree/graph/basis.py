"""All that a table's rows are computed from, as far as the project's files can tell."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pipetree.config.logic import Logic
from pipetree.config.pipeline import Pipeline
from pipetree.config.systems import DeltaSystem, FileSystem, StreamSystem
from pipetree.config.tables import Table
from pipetree.graph.parsing import Unparsable, parse
from pipetree.graph.python_reads import python_reads
from pipetree.graph.reads import Reads
from pipetree.graph.scripts import ExtraStatement, script_of
from pipetree.graph.sql_reads import sql_reads
from pipetree.graph.stored_reads import tables_at
from pipetree.graph.volatility import volatile_in_python, volatile_in_sql

PATH = "path:"
"""Begins the name of a Delta table that is known by its folder."""
SOURCE = f"{PATH}source"
"""The name of that of a `type: delta` source, whose path may be a secret."""


@dataclass
class Basis:
    tables: list[str] = field(default_factory=list)
    """In lower case."""
    imports: dict[str, bytes] = field(default_factory=dict)
    """The project's modules that its logic imports."""
    doubt: str | None = None
    """Why the same code, tables and files might yet give other rows."""


def basis_of(pipeline: Pipeline, table: Table) -> Basis:
    basis = Basis([check.references.table.lower() for check in table.checks if check.references])
    if table.source:
        _add_source(basis, pipeline, table)
    elif (logic := pipeline.logic[table.fqn]).is_sql:
        _add_sql(basis, pipeline, logic)
    elif not table.deterministic:
        basis.doubt = "its Python logic does not say `deterministic: true`"
    else:
        _add_python(basis, pipeline, logic)
        for name in pipeline.views.keys() & basis.tables - logic.views.keys():
            basis.doubt = f"a module reads the view {name}, which `depends_on` does not list"
        basis.tables = [name for name in basis.tables if name not in pipeline.views]
        for query in logic.views.values():
            _add_sql(basis, pipeline, Logic(logic.path, query))
    if table.fqn.lower() in basis.tables:
        basis.doubt = "it reads its own table"
    basis.tables = sorted(set(basis.tables))
    return basis


def imports_of(pipeline: Pipeline, logic: Logic) -> dict[str, bytes]:
    basis = Basis()
    _add_python(basis, pipeline, logic)
    return basis.imports


def without_default_catalog(name: str) -> str:
    return name.replace("`", "").lower().removeprefix("spark_catalog.")


def source_table(pipeline: Pipeline, table: Table) -> str:
    """Of a `type: delta` source."""
    assert table.source
    has_path = getattr(pipeline.systems[table.source.system], "path", None)
    return SOURCE if has_path else without_default_catalog(table.source.object)


def _add_source(basis: Basis, pipeline: Pipeline, table: Table) -> None:
    assert table.source
    system = pipeline.systems[table.source.system]
    if isinstance(system, DeltaSystem):
        basis.tables.append(source_table(pipeline, table))
    elif not isinstance(system, FileSystem | StreamSystem):
        basis.doubt = f"a source of type {system.type} has no version"


def _add_sql(basis: Basis, pipeline: Pipeline, logic: Logic) -> None:
    try:
        script = script_of(logic.text)
        statements = parse(script.query, calls_as_written=True)
    except (ExtraStatement, Unparsable):
        basis.doubt = "pipetree cannot read its SQL"
        return
    _add_reads(basis, pipeline, sql_reads(script.query))
    if script.file_views:
        basis.doubt = "its logic reads files through a view"
    if "${" in script.query.replace("${window_from}", "").replace("${window_to}", ""):
        basis.doubt = "its logic has a ${…} that Spark fills in"
    for found in filter(None, map(volatile_in_sql, statements)):
        basis.doubt = f"its logic {found}"


def _add_python(basis: Basis, pipeline: Pipeline, logic: Logic) -> None:
    pending: list[str | bytes] = [logic.text]
    try:
        while pending:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(pending.pop())
            text = ast.unparse(module)
            _add_reads(basis, pipeline, python_reads(text, pipeline.vars))
            if found := volatile_in_python(module):
                basis.doubt = f"its logic {found}"
            if any(name in text for name in pipeline.secret_vars):
                basis.doubt = "its logic may read a secret variable, of which nothing is recorded"
            for name, path in _imported(module, pipeline.import_folders):
                if name not in basis.imports:
                    pending.append(basis.imports.setdefault(name, path.read_bytes()))
    except (SyntaxError, ValueError, OSError, RecursionError):
        basis.doubt = "pipetree cannot read its Python, or a module that it imports"


def _imported(module: ast.Module, folders: list[str]) -> Iterator[tuple[str, Path]]:
    """A package counts whole."""
    names = set[str]()
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            names.update(each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    for top in sorted({name.partition(".")[0] for name in names}):
        for number, folder in enumerate(map(Path, folders)):
            for path in sorted([*folder.glob(f"{top}.py"), *folder.glob(f"{top}/**/*.py")]):
                yield f"{number}/{path.relative_to(folder)}", path


def _add_reads(basis: Basis, pipeline: Pipeline, reads: Reads) -> None:
    for name in sorted(reads.in_full - reads.views):
        basis.tables.append(without_default_catalog(name))
        if "." not in name:
            basis.doubt = f"its logic names {name} without a schema"
    for path in sorted(reads.paths):
        basis.tables.append(next(tables_at(pipeline, [path]), PATH + path))
        if not (path.startswith("/") or ":/" in path):
            basis.doubt = "its logic reads a folder by a relative path"
    if reads.unversioned:
        basis.doubt = f"its logic reads {reads.unversioned[0]}"
    if reads.unreadable or reads.unparsable:
        basis.doubt = "its logic reads a table whose name is known only at run time"
