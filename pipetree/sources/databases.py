"""Tables behind JDBC."""

import re
from collections.abc import Callable

from pyspark.sql import DataFrame
from pyspark.sql.types import StringType, TimestampNTZType

from pipetree.config.systems import JdbcSystem, SqlServerSystem
from pipetree.delta.names import folded
from pipetree.engines.drivers import DRIVERS, POSTGRESQL, SQL_SERVER
from pipetree.engines.sql import literal, quote
from pipetree.engines.versions import minor
from pipetree.errors import Code, PipetreeError
from pipetree.sources.reading import Reading

_PARTITIONING = ("partitionColumn", "numPartitions", "lowerBound", "upperBound")

Load = Callable[[dict[str, str]], DataFrame]


def read_database(reading: Reading, system: JdbcSystem | SqlServerSystem, load: Load) -> DataFrame:
    options = jdbc_options(reading, system)
    rows, given = load(options), {key.lower(): value for key, value in options.items()}
    is_spark_3 = minor(reading.engine.spark.version)[0] == 3
    if is_spark_3 and given["url"].startswith(SQL_SERVER):
        _refuse_offsets_as_text(reading, rows)
    walls = [
        each.name
        for each in rows.schema
        if isinstance(each.dataType, TimestampNTZType)
        and each.name.lower() != given.get("partitioncolumn", "").lower()
    ]
    if not walls or "customschema" in given or not (is_spark_3 or given["url"].startswith(tuple(DRIVERS))):
        return rows
    instants = _with_zones(given, walls, load) if is_spark_3 and given["url"].startswith(POSTGRESQL) else []
    # A driver passes a time through the JVM's zone, which moves one in the hour that the zone skips. Text is safe.
    kinds = ", ".join(f"{quote(name)} {'timestamp' if name in instants else 'string'}" for name in walls)
    rows, texts = load(options | {"customSchema": kinds}), set(walls) - set(instants)
    if (start := reading.taken_up_to) and start["value"] and start["type"] == "timestamp_ntz":
        for name in [quote(each) for each in texts if each.lower() == start["watermark"]]:
            # Once it is cast, no filter on it reaches the database.
            rows = rows.where(f"{name} >= {literal(start['value'][:10])} OR {name} IS NULL")
    if (window := reading.table.window) and (first := reading.span.first):
        for name in [quote(each) for each in texts if folded(each) == folded(window.column)]:
            rows = rows.where(f"{name} >= {literal(first.isoformat())} OR {name} IS NULL")
    return rows.selectExpr(
        *(_wall_time(quote(name)) if name in texts else quote(name) for name in rows.columns)
    )


def _wall_time(text: str) -> str:
    return f"""CASE WHEN {text} IS NULL THEN NULL
        WHEN {text} = 'infinity' THEN TIMESTAMP_NTZ '9999-12-31 23:59:59.999999'
        WHEN {text} = '-infinity' THEN TIMESTAMP_NTZ '0001-01-01 00:00:00'
        ELSE coalesce(try_cast({text} AS timestamp_ntz), raise_error({text} || ' is no time that Spark can hold'))
    END AS {text}"""


def _with_zones(options: dict[str, str], names: list[str], load: Load) -> list[str]:
    """Spark 3.5 does not tell PostgreSQL's `timestamptz` from its `timestamp`."""
    source = f"({options['query']}) q" if "query" in options else options["dbtable"]
    columns = (name.replace('"', '""') for name in names)
    kinds = ", ".join(f'pg_typeof(t."{name}")::text AS c{index}' for index, name in enumerate(columns))
    query = f"SELECT {kinds} FROM (SELECT 1) one LEFT JOIN (SELECT * FROM {source} LIMIT 0) t ON true"
    others = {
        key: value for key, value in options.items() if key not in ("dbtable", *map(str.lower, _PARTITIONING))
    }
    (row,) = load(others | {"query": query}).collect()
    return [name for name, kind in zip(names, row, strict=True) if kind == "timestamp with time zone"]


def _refuse_offsets_as_text(reading: Reading, rows: DataFrame) -> None:
    """Spark 3.5 gives a `datetimeoffset` as text, in whose order a later time may come first."""
    for field in rows.schema:
        if field.name.lower() == (reading.source.watermark or "").lower() and isinstance(
            field.dataType, StringType
        ):
            some = rows.select(quote(field.name)).where(f"{quote(field.name)} IS NOT NULL").limit(1)
            if any(
                re.fullmatch(r"[\d-]{10} [\d:.]+ [-+]\d\d:\d\d", text)
                for (text,) in reading.engine.collect(some)
            ):
                remedy = f'Set `options: {{customSchema: "{field.name} timestamp"}}`'
                raise PipetreeError(
                    Code.UNUSABLE_COLUMN, f"this Spark reads the watermark {field.name!r} as text. {remedy}"
                )


def jdbc_options(reading: Reading, system: JdbcSystem | SqlServerSystem) -> dict[str, str]:
    given = reading.options({key: getattr(system, key) for key in _PARTITIONING} | system.options)
    # Spark turns streaming on only for this spelling.
    given = {"fetchsize" if key.lower() == "fetchsize" else key: value for key, value in given.items()}
    named = {key.lower() for key in given}
    # Without a fetch size, PostgreSQL's driver holds a whole table in memory.
    options = {"fetchsize": "10000"} | ({} if "query" in named else {"dbtable": reading.source.object})
    if isinstance(system, JdbcSystem):
        options |= reading.options({"url": system.url, "user": system.user, "password": system.password})
        # Or a timestamp without a zone would be taken to be in the JVM's.
        options["preferTimestampNTZ"] = "true"
    elif system.auth.mode != "password":
        raise PipetreeError(Code.NOT_SUPPORTED, f"`auth: {{mode: {system.auth.mode}}}` is not supported yet")
    else:
        server = reading.text(system.host).replace(",", ":") + (
            f":{reading.text(system.port)}" if system.port else ""
        )
        database = reading.text(system.database)
        database = (
            database if database.replace("_", "").isalnum() else "{" + database.replace("}", "}}") + "}"
        )
        if reading.source.watermark and _takes_wall_times(reading):
            # In the JVM's zone, a `datetime2` in the hour that it skips would overtake later ones.
            options["preferTimestampNTZ"] = "true"
        options["url"] = f"{SQL_SERVER}//{server};databaseName={database};encrypt=true"
        options |= reading.options(
            {"user": system.auth.user or system.user, "password": system.auth.password or system.password}
        )
    for prefix, (driver, _) in DRIVERS.items():
        if options["url"].startswith(prefix):
            options["driver"] = driver
    return {key: value for key, value in options.items() if key.lower() not in named} | given


def _takes_wall_times(reading: Reading) -> bool:
    """Not a table that may already hold them as instants."""
    kinds = {each.dataType.simpleString() for each in reading.stored_fields}
    return "timestamp_ntz" in kinds or "timestamp" not in kinds
