"""`depends_on: auto` and column lineage against Spark's analyser, on queries that DuckDB's extensions supply."""

import re
from importlib import resources

import duckdb
import pytest

from pipetree.graph.sql_reads import sql_reads
from pipetree.lineage.query import relation_of
from pipetree.lineage.relation import Relation
from tests.integration.spark_lineage import origins_in

pytestmark = pytest.mark.engines("spark")


@pytest.mark.parametrize(("suite", "generator", "count"), [("tpch", "dbgen", 22), ("tpcds", "dsdgen", 99)])
def test_tables_and_columns_are_traced_as_spark_resolves_them(spark, suite, generator, count):
    (extension,) = resources.files(f"duckdb_extension_{suite}").rglob("*.duckdb_extension")
    database, session = duckdb.connect(), spark.newSession()
    database.load_extension(str(extension))
    database.execute(f"CALL {generator}(sf = 0)")
    tables = {}
    for (table,) in database.execute("SHOW TABLES").fetchall():
        columns = database.execute(f"DESCRIBE {table}").fetchall()
        typed = ", ".join(
            f"CAST(NULL AS {kind.replace('VARCHAR', 'string')}) AS {name}" for name, kind, *_ in columns
        )
        tables[table] = Relation([(name, frozenset([f"{table}.{name}"])) for name, *_ in columns])
        session.sql(f"CREATE TEMP VIEW {table} AS SELECT {typed}")
    queries = database.execute(f"SELECT query_nr, query FROM {suite}_queries()").fetchall()
    assert len(queries) == count
    for number, query in queries:
        sql = query.replace('"', "`")
        plan = session.sql(sql)._jdf.queryExecution().analyzed()
        reads = sql_reads(sql)
        assert (number, set(reads.tables()), reads.unreadable) == (
            number,
            set(re.findall(r"View \(`(\w+)`", plan.toString())),
            [],
        )
        traced = relation_of(sql, tables.__getitem__)
        assert (number, [origins for _, origins in traced.columns]) == (number, origins_in(plan, {}))
