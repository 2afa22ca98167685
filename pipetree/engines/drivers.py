"""The JDBC drivers that pipetree knows by their URLs, and fetches when it starts Spark."""

from collections.abc import Iterator
from contextlib import suppress

from pipetree.config.pipeline import Pipeline
from pipetree.config.secrets import reveal
from pipetree.config.systems import JdbcSystem, SqlServerSystem
from pipetree.engines.versions import PYSPARK
from pipetree.errors import PipetreeError
from pipetree.platforms import Platform

POSTGRESQL = "jdbc:postgresql:"
SQL_SERVER = "jdbc:sqlserver:"
DRIVERS = {
    POSTGRESQL: ("org.postgresql.Driver", "org.postgresql:postgresql:42.7.15"),
    SQL_SERVER: (
        "com.microsoft.sqlserver.jdbc.SQLServerDriver",
        # Spark 3.5 also runs on Java 8.
        f"com.microsoft.sqlserver:mssql-jdbc:13.6.2.jre{8 if PYSPARK[0] == 3 else 11}",
    ),
}


def driver_packages(pipeline: Pipeline, platform: Platform) -> Iterator[str]:
    for system in pipeline.systems.values():
        url = SQL_SERVER if isinstance(system, SqlServerSystem) else ""
        # An unset secret fails its tables, not the run.
        with suppress(PipetreeError):
            url = reveal(system.url, platform) if isinstance(system, JdbcSystem) else url
        yield from (package for prefix, (_, package) in DRIVERS.items() if url.startswith(prefix))
