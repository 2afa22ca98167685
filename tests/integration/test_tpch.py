"""All of TPC-H as one pipeline, against DuckDB's answers."""

from importlib import resources

import duckdb
import pytest

from tests.integration.comparing import read


def numbers_as_floats(row):
    return [float(value) if hasattr(value, "as_integer_ratio") else value for value in row]


@pytest.mark.engines("sail", soak=["spark"])
def test_each_query_gives_duckdbs_rows(lake):
    lake.set_zone("Europe/Berlin")
    (extension,) = resources.files("duckdb_extension_tpch").rglob("*.duckdb_extension")
    database = duckdb.connect()
    database.load_extension(str(extension))
    database.execute("CALL dbgen(sf = 0.02)")
    names = [name for (name,) in database.execute("SHOW TABLES").fetchall()]
    tables = {f"h.{name}": {"source": {"system": "files", "object": name}} for name in names}
    for name in names:
        database.execute(f"COPY {name} TO '{lake.path / name}.parquet'")
    queries = dict(database.execute("SELECT query_nr, query FROM tpch_queries()").fetchall())
    for number, query in queries.items():
        views = "".join(
            f"CREATE TEMP VIEW {name} AS SELECT * FROM h.{name};\n" for name in names if name in query
        )
        tables[f"t.q{number}"] = {"sql": views + query}
    lake.pipeline(tables, systems={"files": {"type": "parquet", "path": "{object}.parquet"}})
    digest = lake.run()
    assert (digest.succeeded, len(queries)) == (True, 22), digest
    for number, query in queries.items():
        wanted = list(map(numbers_as_floats, database.execute(query).fetchall()))
        stored = [
            numbers_as_floats(list(row.values())[:-5])
            for row in read(lake.location(f"t.q{number}")).to_pylist()
        ]
        assert wanted
        # A division of decimals keeps six places, where DuckDB gives a double.
        close = [
            [pytest.approx(each, abs=2e-6) if isinstance(each, float) else each for each in row]
            for row in sorted(wanted)
        ]
        assert sorted(stored) == close, number
