"""The `unit_tests` of a pipeline file. Values stay as YAML gave them, since only a table's types say what they are."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pipetree.config.fields import Model, Text
from pipetree.errors import Code

SOURCE = "source"
"""In `given`, it stands for the table's source."""
MAX_ROWS = 1000

Rows = Annotated[tuple[dict[Text, Any], ...], Field(max_length=MAX_ROWS)]


def _check_code(code: str) -> str:
    if code.upper() not in list(Code):
        raise ValueError(f"{code[:80]!r} is no error code, such as {Code.CHECK_FAILED}")
    return code.upper()


def _check_format(path: str) -> str:
    if not path.lower().endswith((".csv", ".json", ".jsonl", ".parquet")):
        raise ValueError(f"expected a list of rows, or a CSV, JSON or Parquet file, found {path[:80]!r}")
    return path


def _rows_or_file(value: object) -> object:
    path = value["file"] if isinstance(value, dict) and value.keys() == {"file"} else value
    if isinstance(path, str):
        return str(path)
    if not isinstance(value, list):
        raise ValueError("expected a list of rows, or the path of a file")
    if len(value) > MAX_ROWS or not all(isinstance(row, dict) and row for row in value):
        raise ValueError(f"expected at most {MAX_ROWS:,} rows, each a mapping such as {{id: 1}}")
    return value


def _checked(value: Rows | str) -> Rows | str:
    return _check_format(value) if isinstance(value, str) else value


Given = Annotated[Rows | str, BeforeValidator(_rows_or_file), AfterValidator(_checked)]


class UnitRun(Model):
    given: dict[Text, Given] = Field(default_factory=dict)
    expect: Rows | None = None
    expect_error: Annotated[str, AfterValidator(_check_code)] | None = None


class UnitTest(Model):
    table: Text
    description: str | None = None
    vars: dict[str, str] = Field(default_factory=dict)
    types: dict[Text, dict[Text, Text]] = Field(default_factory=dict)
    runs: tuple[UnitRun, ...] = Field(min_length=1, max_length=28)

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if all(run.expect is None and run.expect_error is None for run in self.runs):
            raise ValueError("no run has `expect` or `expect_error`, so the test checks nothing")
        return self
