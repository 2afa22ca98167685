"""Builds a model from part of a document, and words pydantic's findings for the file's author."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pipetree.config.document import Document, KeyPath
from pipetree.errors import Code, did_you_mean

M = TypeVar("M", bound=BaseModel)

_WANTED = {
    "model_type": "a mapping",
    "dict_type": "a mapping",
    "tuple_type": "a list",
    "string_type": "text",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
}


def build(document: Document, model: type[M], keys: KeyPath, data: Any, *, lenient: bool = False) -> M | None:
    """The model, or None with the problems recorded. With `lenient`, an unknown key only warns."""
    if data is None:
        data = {}
    if isinstance(data, dict):
        known = _keys_of(model)
        # `tags:` with nothing after it is the same as leaving it out.
        data = {key: value for key, value in data.items() if value is not None or key not in known}
        if lenient and model.model_config.get("extra") != "allow":
            for key in [key for key in data if key not in known]:
                warn_unknown(document, (*keys, key), known)
                del data[key]
    try:
        return model.model_validate(data)
    except ValidationError as error:
        findings = {_within(data, found): found for found in error.errors(include_url=False)}
        for path, found in findings.items():
            if found["type"] == "too_short" and found["input"]:
                continue  # Its items are wrong, and each has a finding of its own.
            code, message = _word(model, path, found)
            document.error(code, (*keys, *path), message)
        return None


def warn_unknown(document: Document, keys: KeyPath, known: list[str]) -> None:
    document.warn(Code.UNKNOWN_KEY, keys, f"unknown key, ignored.{did_you_mean(str(keys[-1]), known)}")


def describe(value: object) -> str:
    if isinstance(value, str):
        return repr(value[:80])
    return "nothing" if value is None else "a mapping" if isinstance(value, dict) else "a list"


def _within(data: Any, found: ErrorDetails) -> KeyPath:
    """The finding's place, without the names that pydantic adds for the branches of a union."""
    path: list[str | int] = []
    for key in found["loc"]:
        in_list = isinstance(data, list) and isinstance(key, int)
        if in_list or (isinstance(data, dict) and key in data):
            path.append(key)
            data = data[key]
    return (*path, found["loc"][-1]) if found["type"] == "missing" else tuple(path)


def _word(model: type[BaseModel], path: KeyPath, found: ErrorDetails) -> tuple[Code, str]:
    kind, value = found["type"], found["input"]
    if kind == "missing":
        return Code.MISSING_KEY, f"`{path[-1]}` is required"
    if kind == "extra_forbidden":
        known = _keys_of(_model_at(model, path[:-1]))
        return Code.UNKNOWN_KEY, f"unknown key.{did_you_mean(str(path[-1]), known, or_list=True)}"
    if kind == "value_error":
        return Code.INVALID_VALUE, str(found["ctx"]["error"])
    if kind == "literal_error":
        choices = found["ctx"]["expected"]
        hint = did_you_mean(str(value), choices.split("'")[1::2]) if isinstance(value, str) else ""
        return Code.INVALID_VALUE, f"expected {choices}, found {describe(value)}.{hint}"
    if kind == "too_short":
        return Code.INVALID_VALUE, "the list is empty"
    if kind in _WANTED:
        return Code.INVALID_VALUE, f"expected {_WANTED[kind]}, found {describe(value)}"
    return Code.INVALID_VALUE, f"{found['msg'].replace('Input', 'the value')}; found {describe(value)}"


def _keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_at(model: type[BaseModel], path: KeyPath) -> type[BaseModel]:
    for key in path:
        candidates = [model.model_fields[key].annotation] if key in model.model_fields else []
        while candidates:
            candidate = candidates.pop()
            if isinstance(candidate, type) and issubclass(candidate, BaseModel):
                model = candidate
                break
            candidates += get_args(candidate)
    return model
