"""A digest of all in the project that decides a table's rows."""

import hashlib
import json
from collections.abc import Mapping

from pipetree.config.pipeline import Pipeline
from pipetree.config.secrets import without_credentials
from pipetree.config.tables import Table
from pipetree.config.zones import ZONE
from pipetree.graph.basis import imports_of
from pipetree.graph.scripts import without_layout

_WITHOUT_EFFECT = {
    "fqn",
    "name",
    "layer",
    "logic",
    "depends_on",
    "tags",
    "description",
    "allow_init",
    "timeout",
    "skip_unchanged",
    "deterministic",
    "renamed_from",
}


def fingerprint(pipeline: Pipeline, table: Table) -> str:
    return digest_of(_parts(pipeline, table))


def code_digest(pipeline: Pipeline, table: Table) -> str:
    """What `state:modified` compares."""
    parts, logic = _parts(pipeline, table), pipeline.logic.get(table.fqn)
    if logic and logic.is_sql:
        parts["logic"] = without_layout(logic.text)
    imports = imports_of(pipeline, logic) if logic and not logic.is_sql else {}
    zone = pipeline.engine.timezone or pipeline.engine.conf.get(ZONE)
    return digest_of([parts, settings_digest(pipeline, table, imports), zone])


def _parts(pipeline: Pipeline, table: Table) -> dict[str, object]:
    """Keys at their defaults are left out, so that a release which adds one changes no fingerprint."""
    parts: dict[str, object] = {"table": table.model_dump(exclude=_WITHOUT_EFFECT, exclude_defaults=True)}
    if logic := pipeline.logic.get(table.fqn):
        parts["logic"] = logic.text
        if logic.views:
            parts["views"] = {name: without_layout(query) for name, query in logic.views.items()}
        if not logic.is_sql:
            # SQL has its variables filled in, and Python may look any up.
            parts["vars"] = {
                name: value for name, value in pipeline.vars.items() if name not in pipeline.secret_vars
            }
    if table.source and (system := pipeline.systems.get(table.source.system)):
        parts["system"] = without_credentials(system.model_dump(exclude_defaults=True))
    return parts


def settings_digest(pipeline: Pipeline, table: Table, imports: Mapping[str, bytes]) -> str:
    conf = {
        key: value
        for key, value in pipeline.engine.conf.items()
        if key.startswith("spark.sql.") and key != ZONE
    }
    modules = {name: hashlib.sha256(code).hexdigest() for name, code in imports.items()}
    return digest_of([without_credentials(conf), modules, table.description])


def digest_of(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]
