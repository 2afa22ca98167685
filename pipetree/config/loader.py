"""A parsed document to a `Pipeline`. Problems are recorded on the document, so all come in one go."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from pipetree.config.document import Document, KeyPath
from pipetree.config.fields import check_name
from pipetree.config.includes import INCLUDE, UNIT_TESTS, is_layer
from pipetree.config.incremental import WINDOW_VARIABLES
from pipetree.config.logic import Logic, read_logic
from pipetree.config.pipeline import Defaults, EngineKeys, Pipeline, is_url
from pipetree.config.secrets import hide_written_credentials
from pipetree.config.systems import SYSTEM_TYPES, System
from pipetree.config.tables import Merge, Table, TableKeys, conflicts, doubts
from pipetree.config.validation import build, describe, warn_unknown
from pipetree.config.variables import NAME, Variables
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.masking import credentials_in
from pipetree.platforms import FabricPlatform, detect

if TYPE_CHECKING:
    from pipetree.config.templates import Templates

MAX_TABLES = 20_000

_SECTIONS = ["engine", "vars", "defaults", "systems"]
_INHERITED = ("schema_policy", "allow_init")


def load_pipeline(
    document: Document, *, engine_keys: Mapping[str, str] = {}, given_vars: Mapping[str, str] = {}
) -> tuple[Pipeline, list[str]]:
    """The pipeline with its valid tables, and the fqns of the tables that were too broken to keep."""
    if not isinstance(document.root, dict):
        message = f"expected a mapping of layers and their tables, found {describe(document.root)}"
        raise PipetreeError(Code.NO_TABLES, message, document.place(()))
    layers = {key: value for key, value in document.root.items() if is_layer(key, value)}
    sections = {key: value for key, value in document.root.items() if key not in layers}
    for key in sections:
        if key not in (*_SECTIONS, UNIT_TESTS):
            _unknown_section(document, key, sections[key])

    declared_vars = _vars(document, sections.get("vars"))
    variables = Variables(document, {**declared_vars, **given_vars})
    engine = build(document, EngineKeys, ("engine",), variables.in_value(sections.get("engine"), ("engine",)))
    engine = (engine or EngineKeys()).model_copy(update=engine_keys)
    defaults = build(document, Defaults, ("defaults",), sections.get("defaults"), lenient=True) or Defaults()
    declared_systems = _mapping(document, ("systems",), sections.get("systems"))
    systems = {
        name: system
        for name, data in declared_systems.items()
        if (system := _system(document, name, variables.in_value(data, ("systems", name))))
    }
    tables, broken = _tables(document, layers, defaults)
    for table in tables.values():
        if table.source and table.source.system not in declared_systems:
            hint = did_you_mean(table.source.system, declared_systems, or_list=True)
            message = f"no system is named {table.source.system!r}.{hint}"
            document.error(Code.UNKNOWN_SYSTEM, (*table.keys, "source", "system"), message)
    tables = {fqn: _filled(document, table, variables) for fqn, table in tables.items()}
    logic = dict(_logic(document, tables, broken, variables))
    in_python = "".join(each.text for each in logic.values() if not each.is_sql)
    for name in given_vars.keys() - declared_vars.keys() - variables.used:
        if name not in in_python:
            message = (
                f"the variable {name!r} is neither declared nor used.{did_you_mean(name, declared_vars)}"
            )
            document.warn(Code.UNKNOWN_VARIABLE, ("vars",), message)
    base_dir = document.path.absolute().parent
    pipeline = Pipeline(
        base_dir,
        engine,
        defaults,
        systems,
        tables,
        logic,
        dict(variables.values),
        frozenset(given_vars),
        frozenset(variables.secret),
        document=document,
    )
    _check_incremental(document, pipeline)
    _check_renames(document, pipeline)
    # A variable that is a whole URL has only its password masked, so that errors can still name the server.
    passwords = [
        value
        for name, value in variables.values.items()
        if name in variables.secret and not credentials_in(value)
    ]
    written = [systems, engine, {"password": passwords}, list(variables.values.values())]
    # Until a resumed run's variables are known, each stands as its own name.
    hide_written_credentials(written, placeholders=variables.used - variables.values.keys())
    return pipeline, broken


def _check_incremental(document: Document, pipeline: Pipeline) -> None:
    for table in filter(pipeline.is_incremental, pipeline.tables.values()):
        if table.strategy == "replace" or table.merge.snapshot:
            kind = "`merge.snapshot`" if table.merge.snapshot else "`replace`"
            message = f"an incremental source gives only what is new, so {kind} would throw the rest away"
            document.error(Code.CONFLICTING_KEYS, (*table.keys, "strategy"), message)
        if pipeline.is_stream(table) and table.source and table.source.watermark:
            message = "a stream already takes only new files; remove `watermark`"
            document.error(Code.CONFLICTING_KEYS, (*table.keys, "source", "watermark"), message)
        if pipeline.takes_new_rows(table) and table.source and table.source.watermark:
            message = "`new_rows` already takes only new rows; remove `watermark`"
            document.error(Code.CONFLICTING_KEYS, (*table.keys, "source", "watermark"), message)
    for table in pipeline.tables.values():
        source = table.source
        if (
            source
            and source.new_rows
            and source.system in pipeline.systems
            and not pipeline.takes_new_rows(table)
        ):
            message = "`new_rows` needs a system of `type: delta`"
            document.error(Code.CONFLICTING_KEYS, (*table.keys, "source", "new_rows"), message)


def _check_renames(document: Document, pipeline: Pipeline) -> None:
    taken = {fqn.lower(): "is still declared" for fqn in [*pipeline.tables, *pipeline.quarantines()]}
    for table in pipeline.tables.values():
        if old := table.renamed_from:
            if old in taken:
                message = f"{old} {taken[old]}. Once the rename has run, this key can be removed"
                document.error(Code.CONFLICTING_KEYS, (*table.keys, "renamed_from"), message)
            taken[old] = f"is the old name of {table.fqn} too"


def _vars(document: Document, declared: Any) -> dict[str, str]:
    values = {}
    for name, value in _mapping(document, ("vars",), declared).items():
        if not re.fullmatch(NAME, name):
            document.error(
                Code.INVALID_VALUE, ("vars", name), "a variable's name is letters, digits, _ and -"
            )
        elif not isinstance(value, str):
            document.error(Code.INVALID_VALUE, ("vars", name), f"expected text, found {describe(value)}")
        values[name] = str(value)
    return values


def _filled(document: Document, table: Table, variables: Variables) -> Table:
    """With the variables filled into its SQL conditions."""

    def fill(sql: str | None, *keys: str | int) -> str | None:
        return sql and variables.in_sql(sql, lambda line: document.place((*table.keys, *keys)))

    update: dict[str, Any] = {}
    if table.merge.delete_when:
        condition = fill(table.merge.delete_when, "merge", "delete_when")
        update["merge"] = table.merge.model_copy(update={"delete_when": condition})
    if table.checks:
        update["checks"] = tuple(
            check.model_copy(update={"expect": fill(check.expect, "checks", index, "expect")})
            for index, check in enumerate(table.checks)
        )
    return table.model_copy(update=update) if update else table


def _unknown_section(document: Document, key: str, value: Any) -> None:
    inner = list(value) if isinstance(value, dict) else []
    misspelt = difflib.get_close_matches("tables", inner, n=1, cutoff=0.75)
    holds_tables = any(isinstance(value[name], dict) and "strategy" in value[name] for name in inner)
    if key == "notifications":
        document.warn(Code.NOT_SUPPORTED, (key,), "not supported yet, so nobody will be notified")
    elif key.startswith("x-") or (getattr(value, "anchored", False) and not misspelt):
        return
    elif misspelt:
        document.error(Code.UNKNOWN_KEY, (key, misspelt[0]), "unknown key. Did you mean 'tables'?")
    elif holds_tables:
        document.error(
            Code.MISSING_KEY, (key,), "tables belong under a layer's `tables` key: LAYER.tables.NAME"
        )
    elif difflib.get_close_matches(key.lower(), _SECTIONS, cutoff=0.8):
        document.error(Code.UNKNOWN_KEY, (key,), f"unknown key.{did_you_mean(key, _SECTIONS)}")
    else:
        warn_unknown(document, (key,), [*_SECTIONS, UNIT_TESTS, INCLUDE])


def _mapping(document: Document, keys: KeyPath, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if value is not None:
        document.error(Code.INVALID_VALUE, keys, f"expected a mapping, found {describe(value)}")
    return {}


def _system(document: Document, name: str, data: Any) -> System | None:
    keys = ("systems", name)
    kind = data.get("type") if isinstance(data, dict) else None
    if not isinstance(kind, str):
        document.error(Code.MISSING_KEY, keys, f"a system needs a `type`: {', '.join(SYSTEM_TYPES)}")
    elif kind not in SYSTEM_TYPES:
        hint = did_you_mean(kind, SYSTEM_TYPES, or_list=True)
        document.error(Code.INVALID_VALUE, (*keys, "type"), f"unknown type of system {kind!r}.{hint}")
    else:
        if isinstance(path := data.get("path"), str) and path and not _is_anchored(path):
            data = data | {"path": document.from_the_top(keys, path)}
        return build(document, SYSTEM_TYPES[kind], keys, data, lenient=True)
    return None


def _is_anchored(path: str) -> bool:
    """Whether it means the same in any file."""
    is_lakehouses = path.partition("/")[0] in ("Files", "Tables") and isinstance(detect(), FabricPlatform)
    return is_url(path) or is_lakehouses


def _tables(
    document: Document, layers: dict[str, Any], defaults: Defaults
) -> tuple[dict[str, Table], list[str]]:
    declared = list(_declared(document, layers))
    if len(declared) > MAX_TABLES:
        message = f"{len(declared):,} tables are over the limit of {MAX_TABLES:,}"
        raise PipetreeError(Code.OVER_LIMIT, message, str(document.path))
    if not declared and not document.problems:
        document.error(
            Code.NO_TABLES, (), "the file declares no tables. A layer is a top-level key with `tables`"
        )
    by_lower: dict[str, Table] = {}
    broken = []
    for layer, name, data in declared:
        table = _table(document, layer, name, data, defaults)
        if table is None:
            schema = data.get("table_schema") if isinstance(data, dict) else None
            broken.append(f"{schema or layer}.{name}")
        elif (first := by_lower.setdefault(table.fqn.lower(), table)) is not table:
            file = document.file(first.keys)
            elsewhere = "" if file == document.file(table.keys) else f" of {file}"
            message = f"{table.fqn} is already declared on line {document.line(first.keys)}{elsewhere}"
            document.error(Code.DUPLICATE_TABLE, table.keys, message)
    for table in by_lower.values():
        if table.quarantine and (taken := by_lower.get(table.quarantine.fqn.lower())):
            document.error(
                Code.DUPLICATE_TABLE, taken.keys, f"this is the name of the quarantine of {table.fqn}"
            )
    return {table.fqn: table for table in by_lower.values()}, broken


def _declared(document: Document, layers: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    for layer, content in layers.items():
        for key, value in content.items():
            if key != "tables" and isinstance(value, dict) and "strategy" in value:
                document.error(
                    Code.UNKNOWN_KEY, (layer, key), "this looks like a table: indent it under `tables`"
                )
            elif key != "tables":
                warn_unknown(document, (layer, key), ["tables"])
        for name, data in _mapping(document, (layer, "tables"), content["tables"]).items():
            yield layer, name, data


def _table(document: Document, layer: str, name: str, data: Any, defaults: Defaults) -> Table | None:
    keys = (layer, "tables", name)
    if defaults.strategy and isinstance(data, dict) and data.get("strategy") is None:
        data = data | {"strategy": defaults.strategy}
    declared = build(document, TableKeys, keys, data)
    if declared is None:
        return None
    schema = declared.table_schema or layer
    try:
        fqn = f"{check_name(schema)}.{check_name(name)}"
    except ValueError as error:
        document.error(Code.INVALID_VALUE, keys, str(error))
        return None
    for path, message in conflicts(declared):
        document.error(Code.CONFLICTING_KEYS, (*keys, *path), message)
    for path, message in doubts(declared):
        document.warn(Code.CONFLICTING_KEYS, (*keys, *path), message)
    if not declared.is_scd:
        declared = declared.model_copy(update={"merge": Merge()})
    inherited = {key: getattr(defaults, key) for key in _INHERITED if key not in declared.model_fields_set}
    values: dict[str, Any] = vars(declared) | inherited | {"table_schema": schema}
    values["logic"] = declared.logic and document.from_the_top(keys, declared.logic)
    return Table.model_construct(**values, fqn=fqn, name=name, layer=layer)


def _logic(
    document: Document, tables: dict[str, Table], broken: list[str], variables: Variables
) -> Iterator[tuple[str, Logic]]:
    @cache
    def templates() -> "Templates":
        # Only now, since most projects have none, and Jinja takes a while to import.
        from pipetree.config.templates import Templates

        return Templates(document.path.parent, tables, broken, variables)

    for table in tables.values():
        if table.logic:
            later = WINDOW_VARIABLES if table.window else ()
            try:
                logic = read_logic(document.path.parent / table.logic)
            except PipetreeError as error:
                problem = error.problems[0]
                message = f"{problem.place}: {problem.message}" if problem.place else problem.message
                document.error(error.code, (*table.keys, "logic"), message)
                continue
            try:
                logic = templates().rendered(logic, later) if logic.is_template else logic
            except PipetreeError as error:
                if error.code == Code.OVER_LIMIT:
                    raise
                document.problems += error.problems
                continue
            if logic.is_sql:
                logic = replace(logic, text=variables.in_sql(logic.text, logic.place, later))
            yield table.fqn, logic
