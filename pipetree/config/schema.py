"""The pipeline file's JSON Schema, for editors. `python -m pipetree.config.schema` prints it."""

import json
from typing import Any

from pydantic.json_schema import models_json_schema

from pipetree.config.fields import Model
from pipetree.config.pipeline import Defaults, EngineKeys
from pipetree.config.systems import SYSTEM_TYPES
from pipetree.config.tables import TableKeys
from pipetree.config.unit_tests import UnitTest

_SCALAR = ["string", "number", "boolean"]


def json_schema() -> dict[str, Any]:
    systems = list(dict.fromkeys(SYSTEM_TYPES.values()))
    models: list[type[Model]] = [EngineKeys, Defaults, TableKeys, UnitTest, *systems]
    _, found = models_json_schema([(model, "validation") for model in models])

    def mapping_of(value: object) -> dict[str, Any]:
        return {"type": ["object", "null"], "additionalProperties": value}

    def ref(model: type) -> dict[str, str]:
        return {"$ref": f"#/$defs/{model.__name__}"}

    # `defaults.strategy` may stand in for it, from another file.
    del found["$defs"]["TableKeys"]["required"]
    layer = {"type": "object", "properties": {"tables": mapping_of(ref(TableKeys))}, "required": ["tables"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A pipetree pipeline file",
        "type": "object",
        "properties": {
            "engine": {"anyOf": [ref(EngineKeys), layer]},
            "vars": {"anyOf": [mapping_of({"type": _SCALAR}), layer]},
            "defaults": ref(Defaults),
            "systems": mapping_of({"anyOf": list(map(ref, systems))}),
            "unit_tests": {"anyOf": [mapping_of(ref(UnitTest)), layer]},
            "include": {"anyOf": [{"type": ["array", "string"], "items": {"type": "string"}}, layer]},
            "notifications": {},
        },
        "patternProperties": {"^x-": {}},
        "additionalProperties": layer,
        "$defs": _as_yaml_reads_it(found["$defs"]),
    }


def _as_yaml_reads_it(schema: Any) -> Any:
    """We read `007` as text and `a` as `[a]`, where an editor sees a number and a scalar."""
    if isinstance(schema, list):
        return list(map(_as_yaml_reads_it, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {key: _as_yaml_reads_it(value) for key, value in schema.items() if key != "title"}
    # It is the default, which only some versions of pydantic write out.
    if schema.get("additionalProperties") is True:
        del schema["additionalProperties"]
    if schema.get("type") == "string" and not {"enum", "const"} & schema.keys():
        schema["type"] = _SCALAR
    elif schema.get("type") == "array" and schema["items"].get("type") == _SCALAR:
        schema["type"] = ["array", *_SCALAR]
    return schema


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
