"""What `lineage` and `docs` want to know of stored tables. A local warehouse needs no engine for it."""

import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from pipetree.cli.opening import on_the_engine
from pipetree.graph.project import Project
from pipetree.idle.warehouse import LocalWarehouse, is_local
from pipetree.load.journal import Journal
from pipetree.load.record import Load
from pipetree.storage.records import Store

offline_option = click.option(
    "--offline", is_flag=True, help="Go by the project's files alone, and read nothing stored."
)


class Stored(NamedTuple):
    types: dict[str, dict[str, str]]
    """Of each column, by the table's name in lower case."""
    last_loads: dict[str, Load]

    @property
    def columns(self) -> dict[str, list[str]]:
        return {fqn: list(types) for fqn, types in self.types.items()}


def read_stored(project: Project, offline: bool) -> Stored:
    if offline:
        return Stored({}, {})
    if is_local(project.pipeline):
        house = LocalWarehouse(project.pipeline)

        def from_log(fqn: str) -> Any:
            head = house.log(fqn).head()
            return head and json.loads(house.log(fqn).in_force("metaData", head.number)["schemaString"])

        return _read(project, house.store, from_log)
    with on_the_engine(project) as adapter:
        engine = adapter.house.engine
        return _read(
            project,
            adapter.store,
            lambda fqn: engine.catalog.find(fqn).is_stored and engine.columns(fqn).jsonValue(),
        )


def _read(project: Project, store: Store, schema_of: Callable[[str], Any]) -> Stored:
    found = Stored({}, {})
    for fqn in map(str.lower, project.pipeline.tables):
        if schema := schema_of(fqn):
            found.types[fqn] = {each["name"]: _type(each["type"]) for each in schema["fields"]}
        loads = Journal(store, fqn, time.time).read(None, forgive_damage=True).loads
        if last := next((load for load in reversed(loads) if load.reads_source), None):
            found.last_loads[fqn] = last
    return found


def _type(kind: Any) -> str:
    """As SQL has it, from Delta's JSON."""
    if isinstance(kind, str):
        return {"integer": "int", "long": "bigint", "short": "smallint", "byte": "tinyint"}.get(kind, kind)
    inner = [f"{each['name']}: {_type(each['type'])}" for each in kind.get("fields", ())]
    inner += [_type(kind[key]) for key in ("elementType", "keyType", "valueType") if key in kind]
    return f"{kind['type']}<{', '.join(inner)}>"
