"""A table's data checks, as the pipeline file declares them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pipetree.config.fields import Columns, Model, Text

KINDS = ("not_null", "unique", "accepted_values", "references", "expect", "row_count")

SomeColumns = Annotated[Columns, Field(min_length=1)]


class AcceptedValues(Model):
    column: Text
    values: tuple[str | None, ...] = Field(min_length=1)


class References(Model):
    column: SomeColumns
    table: Text
    key: Columns = ()
    """By default, named as `column` is."""

    @model_validator(mode="after")
    def _as_many_keys(self) -> Self:
        if self.key and len(self.key) != len(self.column):
            raise ValueError("`column` and `key` must list as many columns")
        return self


class RowCount(Model):
    min: int | None = Field(default=None, ge=0)
    max: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("`row_count` needs `min` or `max`")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("`min` is above `max`")
        return self


class Check(Model):
    not_null: SomeColumns | None = None
    unique: SomeColumns | None = None
    accepted_values: AcceptedValues | None = None
    references: References | None = None
    expect: Text | None = None
    row_count: RowCount | None = None
    on_fail: Literal["fail", "warn", "drop", "quarantine"] = "fail"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"a check is exactly one of {', '.join(KINDS)}; begin each with `- `")
        if (self.unique or self.row_count) and self.leaves_rows_out:
            raise ValueError(f"`{self.kind}` allows only `on_fail: fail` and `warn`")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def leaves_rows_out(self) -> bool:
        return self.on_fail in ("drop", "quarantine")

    @property
    def columns(self) -> tuple[str, ...]:
        if self.accepted_values:
            return (self.accepted_values.column,)
        return self.references.column if self.references else self.not_null or self.unique or ()

    @property
    def name(self) -> str:
        bounds = self.row_count.model_dump(exclude_none=True) if self.row_count else {}
        about = self.expect or ", ".join(self.columns or (f"{key} {value}" for key, value in bounds.items()))
        return f"{self.kind}({about.strip()})"
