"""The base model and the kinds of value that the pipeline file's models share."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_]{1,128}", name):
        raise ValueError(f"{name!r} is not a name: use 1 to 128 ASCII letters, digits and _")
    return name


def _check_full_name(name: str) -> str:
    if not re.fullmatch(r"\w{1,128}\.\w{1,128}", name, re.ASCII):
        raise ValueError(f"{name[:200]!r} is not a table's full name: write schema.table")
    return name.lower()


def _check_tag(tag: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", tag):
        raise ValueError(
            f"{tag!r} is not a tag: use at most 40 lower-case letters, digits, - and _, "
            "beginning with a letter or digit"
        )
    return tag


def _no_repeats(names: tuple[str, ...]) -> tuple[str, ...]:
    seen: set[str] = set()
    for name in names:
        if name.lower() in seen:
            raise ValueError(f"{name!r} is listed twice")
        seen.add(name.lower())
    return names


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Name = Annotated[str, AfterValidator(check_name)]
FullName = Annotated[str, AfterValidator(_check_full_name)]
Columns = Annotated[tuple[Text, ...], BeforeValidator(as_list), AfterValidator(_no_repeats)]
Tags = Annotated[
    tuple[Annotated[str, AfterValidator(_check_tag)], ...],
    BeforeValidator(as_list),
    AfterValidator(_no_repeats),
]
