"""All of TPC-H as one pipeline: against DuckDB's answers, and sliced by each column against a rebuild."""

import os
import random
from collections import Counter
from importlib import resources

import duckdb
import pytest

from pipetree import PipetreeError
from tests.helpers import ROOT
from tests.integration.comparing import read

FILES = {"files": {"type": "parquet", "path": "{object}.parquet"}}


def numbers_as_floats(row):
    return [float(value) if hasattr(value, "as_integer_ratio") else value for value in row]


class Benchmark:
    def __init__(self, lake, scale):
        (extension,) = resources.files("duckdb_extension_tpch").rglob("*.duckdb_extension")
        self.database = database = duckdb.connect()
        database.load_extension(str(extension))
        database.execute(f"CALL dbgen(sf = {scale})")
        self._lake, self.names = lake, [name for (name,) in database.execute("SHOW TABLES").fetchall()]
        self.sources = {f"h.{name}": {"source": {"system": "files", "object": name}} for name in self.names}
        self.queries = dict(database.execute("SELECT query_nr, query FROM tpch_queries()").fetchall())
        for name in self.names:
            self.export(name)

    def export(self, name):
        self.database.execute(f"COPY {name} TO '{self._lake.path / name}.parquet'")

    def logic(self, query):
        views = (
            f"CREATE TEMP VIEW {name} AS SELECT * FROM h.{name};\n" for name in self.names if name in query
        )
        return "".join(views) + query


@pytest.mark.engines("sail", soak=["spark"])
def test_each_query_gives_duckdbs_rows(lake):
    lake.set_zone("Europe/Berlin")
    tpch = Benchmark(lake, 0.02)
    tables = {f"t.q{number}": {"sql": tpch.logic(query)} for number, query in tpch.queries.items()}
    lake.pipeline(tpch.sources | tables, systems=FILES)
    digest = lake.run()
    assert (digest.succeeded, len(tables)) == (True, 22), digest
    for number, query in tpch.queries.items():
        wanted = list(map(numbers_as_floats, tpch.database.execute(query).fetchall()))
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


NIGHTS = [
    {
        "lineitem": "UPDATE lineitem SET l_quantity = l_quantity + 1, l_discount = 0.06, l_shipmode = 'MAIL' "
        "WHERE l_orderkey % 997 = 1 AND l_returnflag = 'R'",
    },
    {
        "orders": "DELETE FROM orders WHERE o_orderkey % 499 = 3 AND o_orderpriority < '2'",
        "customer": "UPDATE customer SET c_nationkey = 6 WHERE c_custkey % 301 = 7",
        "supplier": "UPDATE supplier SET s_nationkey = 7 WHERE s_suppkey = 5",
        "part": "UPDATE part SET p_size = 9, p_name = 'green' WHERE p_partkey % 401 = 2",
    },
]


def accepted_slicings(lake, tpch):
    """And how many were tried."""
    accepted, tried = {}, 0
    for number, query in tpch.queries.items():
        for at, column in enumerate(tpch.database.sql(query).columns):
            tried += 1
            table = {"sql": tpch.logic(query), "incremental": {"by": [column]}}
            lake.pipeline(tpch.sources | {"t.a": dict(table)}, systems=FILES)
            try:
                lake.load()
            except PipetreeError as error:
                refusal = error.code
            else:
                accepted[f"t.q{number}_{at}"], refusal = table, "PT2006"
            assert refusal == "PT2006"
    return accepted, tried


def rows_of(lake, fqn):
    rows = read(lake.location(fqn))
    return Counter(zip(*rows.select(rows.column_names[:-5]).to_pydict().values(), strict=True))


@pytest.mark.engines("sail", soak=["spark"])
def test_each_query_sliced_by_each_column_is_refused_or_equals_its_rebuild(lake):
    """`make soak-changes` loads all that are accepted, and CI a sample."""
    tpch, works = Benchmark(lake, 0.01), Counter()
    sliced, tried = accepted_slicings(lake, tpch)
    manual = " ".join((ROOT / "docs/incremental.md").read_text().split())
    assert f"{len(sliced)} of the {tried} are accepted" in manual
    if os.environ.get("TPCH_SLICINGS") != "all":
        sliced = dict(random.Random(0).sample(sorted(sliced.items()), 4))
    whole = {fqn.rpartition("_")[0]: {"sql": table["sql"]} for fqn, table in sliced.items()}
    lake.pipeline(tpch.sources | sliced | whole, systems=FILES, defaults={"skip_unchanged": True})
    for night in [{}, *NIGHTS]:
        for name, statement in night.items():
            tpch.database.execute(statement)
            tpch.export(name)
        digest = lake.run()
        assert digest.succeeded, digest
        for fqn in sliced:
            assert rows_of(lake, fqn) == rows_of(lake, fqn.rpartition("_")[0]), digest.results[fqn]
            works[digest.results[fqn].work] += bool(night)
    print(f"{len(sliced)} slicings of TPC-H, two nights each:", dict(works))
    assert works["incremental"]
