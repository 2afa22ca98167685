"""The keys and flags by which a table is loaded in part, or not at all."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from pipetree.config.fields import Columns, Model, Text

WINDOW_VARIABLES = ("window_from", "window_to")
MAX_WINDOW_DAYS = 36_500


class Incremental(Model):
    by: Columns = ()
    new_rows_of: Text | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.by) == bool(self.new_rows_of):
            raise ValueError("`incremental` needs exactly one of `by` and `new_rows_of`")
        return self


def _check_days(text: str) -> str:
    if not (re.fullmatch(r"[0-9]{1,5}d", text) and 1 <= int(text[:-1]) <= MAX_WINDOW_DAYS):
        raise ValueError(f"{text[:80]!r} is not a number of days from 1d to {MAX_WINDOW_DAYS}d, such as 3d")
    return text


class Window(Model):
    column: Text
    last: Annotated[str, AfterValidator(_check_days)]

    @property
    def days(self) -> int:
        return int(self.last[:-1])


@dataclass(frozen=True, slots=True)
class Flags:
    """What a run asks of all its tables. A resumed run asks the same."""

    skip_unchanged: bool = False
    force: bool = False
    first_day: date | None = None
    last_day: date | None = None

    @property
    def is_backfill(self) -> bool:
        return bool(self.first_day or self.last_day)

    def as_data(self) -> dict[str, Any]:
        return {
            key: str(value) if isinstance(value, date) else value
            for key, value in asdict(self).items()
            if value
        }

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Flags":
        days = (date.fromisoformat(data[key]) if key in data else None for key in ("first_day", "last_day"))
        return Flags(data.get("skip_unchanged", False), data.get("force", False), *days)
