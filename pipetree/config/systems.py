"""The kinds of system that a table can be loaded from."""

import codecs
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from pipetree.config.fields import Model, Text
from pipetree.config.secrets import Value
from pipetree.errors import did_you_mean

_LISTING_OPTIONS = ("pathGlobFilter", "recursiveFileLookup")
_JSON_OPTIONS = (
    "encoding",
    "dateFormat",
    "timestampFormat",
    "inferSchema",
    "mode",
    "multiLine",
    *_LISTING_OPTIONS,
)
TEXT_OPTIONS = {
    "json": (*_JSON_OPTIONS, "records"),
    "csv": (
        *("sep", "delimiter", "header", "skip_rows", "only_data", "quote", "escape", "comment", "nullValue"),
        *("ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace", "decimal", "thousands", *_JSON_OPTIONS),
    ),
}


def _filled(value: Value) -> Value:
    if value == "":
        raise ValueError("the value is empty")
    return value


Given = Annotated[Value, AfterValidator(_filled)]
Options = Annotated[dict[str, Value], Field(default_factory=dict)]


class _Files(Model):
    path: Given
    options: Options
    columns: dict[str, Text] = Field(default_factory=dict)

    @property
    def file_format(self) -> str:
        raise NotImplementedError

    @model_validator(mode="after")
    def _options_are_known(self) -> Self:
        for key, value in self.options.items() if self.file_format in TEXT_OPTIONS else ():
            known = TEXT_OPTIONS[self.file_format]
            if key.lower() not in map(str.lower, known):
                hint = did_you_mean(key, known, or_list=True)
                raise ValueError(f"unknown option {key!r}.{hint} For Spark's own reader, use `type: spark`")
            if isinstance(value, str) and (wanted := _wanted(key.lower(), value)):
                raise ValueError(f"the option `{key}` must be {wanted}, not {value!r}")
        marks = {key.lower(): value for key, value in self.options.items()}
        if "thousands" in marks and marks["thousands"] == marks.get("decimal", "."):
            raise ValueError("`thousands` and `decimal` must differ; `decimal` is a point unless it is set")
        return self


def _wanted(option: str, value: str) -> str | None:
    if option == "encoding":
        try:
            codecs.lookup(value)
        except (LookupError, ValueError):
            return "an encoding, such as utf-8, cp1252 or utf-16"
    if option in ("sep", "delimiter", "quote", "escape", "comment", "decimal", "thousands"):
        return (
            None if len(value) == 1 or value == r"\t" or (option, value) == ("quote", "") else "one character"
        )
    if option == "skip_rows":
        return None if value.isdecimal() else "a whole number"
    if option == "mode":
        return (
            None
            if value.upper() in ("FAILFAST", "PERMISSIVE", "DROPMALFORMED")
            else "FAILFAST, PERMISSIVE or DROPMALFORMED"
        )
    if option.startswith(("header", "infer", "multi", "ignore", "only", "recursive")):
        return None if value.lower() in ("true", "false") else "true or false"
    return None


class FileSystem(_Files):
    type: Literal["csv", "json", "parquet"]

    @property
    def file_format(self) -> str:
        return self.type


class StreamSystem(_Files):
    type: Literal["storage_stream", "d365_export", "synapse_link"]
    format: Literal["csv", "json", "parquet", "orc", "avro", "text"] = "parquet"

    @property
    def file_format(self) -> str:
        return self.format


class DeltaSystem(Model):
    type: Literal["delta"]
    path: Given | None = None
    new_rows: bool = False


class SparkSystem(Model):
    type: Literal["spark"]
    format: Given
    path: Given | None = None
    options: Options


class _Database(Model):
    options: Options
    partitionColumn: Given | None = None
    numPartitions: Given | None = None
    lowerBound: Given | None = None
    upperBound: Given | None = None


class JdbcSystem(_Database):
    type: Literal["jdbc"]
    url: Given
    user: Value | None = None
    password: Value | None = None


class Auth(Model):
    # Other modes have keys of their own, and must load.
    model_config = ConfigDict(extra="allow")
    mode: Literal["password", "aad_token"] = "password"
    user: Value | None = None
    password: Value | None = None


class SqlServerSystem(_Database):
    type: Literal["sqlserver"]
    host: Given
    database: Given
    port: Given | None = None
    user: Value | None = None
    password: Value | None = None
    auth: Auth = Auth()


class CustomSystem(Model):
    model_config = ConfigDict(extra="allow")
    type: Literal["custom"]
    class_: Text = Field(alias="class")


class UnsupportedSystem(Model):
    model_config = ConfigDict(extra="allow")
    type: Literal["kusto"]


System = (
    FileSystem
    | StreamSystem
    | DeltaSystem
    | SparkSystem
    | JdbcSystem
    | SqlServerSystem
    | CustomSystem
    | UnsupportedSystem
)

SYSTEM_TYPES: dict[str, Any] = {
    name: model for model in get_args(System) for name in get_args(model.model_fields["type"].annotation)
}
