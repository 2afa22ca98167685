"""Tables behind JDBC."""

from pipetree.config.systems import JdbcSystem, SqlServerSystem
from pipetree.engines.drivers import DRIVERS, SQL_SERVER
from pipetree.errors import Code, PipetreeError
from pipetree.sources.reading import Reading

_PARTITIONING = ("partitionColumn", "numPartitions", "lowerBound", "upperBound")


def jdbc_options(reading: Reading, system: JdbcSystem | SqlServerSystem) -> dict[str, str]:
    given = reading.options({key: getattr(system, key) for key in _PARTITIONING} | system.options)
    named = {key.lower() for key in given}
    # Without a fetch size, PostgreSQL's driver holds a whole table in memory.
    options = {"fetchsize": "10000"} | ({} if "query" in named else {"dbtable": reading.source.object})
    if isinstance(system, JdbcSystem):
        options |= reading.options({"url": system.url, "user": system.user, "password": system.password})
        # Or a timestamp without a zone would be shifted by that of the JVM.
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
        options["url"] = f"{SQL_SERVER}//{server};databaseName={database};encrypt=true"
        options |= reading.options(
            {"user": system.auth.user or system.user, "password": system.auth.password or system.password}
        )
    for prefix, (driver, _) in DRIVERS.items():
        if options["url"].startswith(prefix):
            options["driver"] = driver
    return {key: value for key, value in options.items() if key.lower() not in named} | given
