"""SQL and Python files."""

from collections import Counter
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from pyspark.errors import PySparkException

from pipetree.adapters.spark import SparkAdapter
from pipetree.api import opened
from pipetree.delta.target import Target
from pipetree.engines.sail.doubts import BY_PATH, DOUBTS
from pipetree.graph.project import load_project
from tests.helpers import ROOT

TIME = "SELECT 1 AS id, TIMESTAMP '2026-01-01 00:30:00' AS at"


def test_views_are_private_and_errors_name_the_file_and_the_table(lake):
    rows = lake.write("rows.csv", "n\n7\n")
    lake.pipeline(
        {
            "t.a": {
                "sql": "CREATE TEMP VIEW v (n) AS SELECT 1;\nWITH w AS (TABLE v) SELECT * FROM w; -- done"
            },
            "t.b": {
                "sql": f"CREATE TEMP VIEW v (n int) USING csv OPTIONS (path '{rows}', header 'true');\nTABLE v"
            },
            "t.c": {"sql": "SELECT * FROM v", "depends_on": ["a"]},
            "t.d": {"sql": "SELECT * FROM IDENTIFIER('t' || '.a') UNION ALL TABLE t.a"},
            "t.e": {"sql": "SELECT * FROM t.a JOIN t.nope"},
            "t.f": {"py": "x = 1\nresult = spark.sql('SELECT nope FROM range(1)').collect()"},
        }
    )
    said = {fqn[2:]: result.error_message for fqn, result in lake.run().results.items()}
    assert lake.rows("n", "t.d") == [(1,), (1,)]
    assert lake.rows("n", "t.b") == [(7,)]
    assert "t_c.sql" in said["c"]
    assert "t.nope" in said["e"].replace("`", "")
    assert "t_f.py:2" in said["f"]
    assert lake.spark.sql("SHOW TABLES").where("isTemporary").collect() == []


def test_stored_times_are_in_the_sessions_zone_and_python_gets_its_true_types(lake):
    lake.set_zone("Europe/Berlin")
    python = """
        from pyspark.sql import functions as F

        net = F.when(F.col("id") == 0, 0).otherwise(F.expr("12.75")).alias("net")
        frames = [spark.table("t.a"), spark.read.format("delta").table("t.a"), spark.sql("SELECT * FROM t.a")]
        one, two, three = (each.select(F.year("at").alias("year"), net) for each in frames)
        result = one.union(two).union(three)
    """
    lake.pipeline(
        {
            "t.a": {"sql": TIME},
            "t.b": {"sql": "SELECT year(t.a.at) AS year FROM t.a"},
            "t.c": {"py": python},
            "t.d": {"source": {"system": "lake", "object": "t.a"}, "checks": [{"expect": "year(at) = 2026"}]},
        },
        systems={"lake": {"type": "delta"}},
    )
    digest = lake.run()
    assert digest.succeeded, digest
    assert (lake.rows("year", "t.b"), lake.rows("year, net", "t.c")) == ([(2026,)], [(2026, 12.75)] * 3)
    assert "2026-01-01 00:30:00" in lake.cli("show", "t.a").stdout


@pytest.mark.engines("sail")
def test_on_sail_a_note_names_what_may_differ_and_nothing_else(lake):
    plain = "id, upper(v) AS u, substring(v, 1, 2) AS s, price * id AS total, id / 2 AS half, to_date(at) + 1 AS day"
    tables = {
        "t.a": {"sql": TIME + ", 'x' AS v, 1.50 AS price"},
        "t.plain": {
            "sql": f"SELECT {plain}, sum(id) OVER () AS n, year(at) * 100 + month(at) AS period FROM t.a"
        },
        "t.sliced": {"sql": f"SELECT {plain} FROM t.a", "incremental": {"by": ["day"]}},
        "t.sum": {"sql": "SELECT id + 2147483647 AS n FROM t.a"},
        "t.python": {
            "py": "rows = spark.table('t.a')\nresult = rows.select((rows.price / 7).alias('share'))"
        },
        "t.check": {"sql": "SELECT id FROM t.a", "checks": [{"expect": "id * id > 0"}]},
        "t.parted": {"sql": "SELECT 1 AS p, 2 AS q", "partition_by": ["p"]},
        "t.union": {"sql": "SELECT p FROM t.parted UNION ALL SELECT id FROM t.a"},
        "t.doubles": {"sql": "SELECT 2.5D AS d"},
        "t.filter": {"sql": "SELECT d FROM t.doubles WHERE d > 1"},
        "t.path": {"sql": f"SELECT d FROM delta.`{lake.location('t.doubles')}`", "depends_on": ["doubles"]},
    }
    lake.pipeline(tables)
    wraps = "on Sail, whole numbers wrap around on overflow, where Spark fails"
    assert {fqn[2:]: result.notes for fqn, result in lake.run().results.items()} == {
        "a": (),
        "plain": (),
        "sliced": (),
        "sum": (wraps,),
        "python": ("on Sail, a division of decimals is cut off, where Spark rounds it",),
        "check": (wraps,),
        "parted": (),
        "union": (
            "on Sail, `*` gives a table's partition columns and added columns last, which matters to a UNION",
        ),
        "doubles": (),
        "filter": (
            "on Sail, a filter on a stored double, or its `max`, may miss a NaN or go by another last digit",
        ),
        "path": (f"on Sail, {BY_PATH}",),
    }


def test_the_manual_lists_each_note():
    page = " ".join((ROOT / "docs/engines.md").read_text().lower().split())
    assert [note for note in (BY_PATH, *(each.note for each in DOUBTS)) if note.lower() not in page] == []


@pytest.mark.engines("sail", soak=["spark"])
@pytest.mark.parametrize("merge", [{}, {"sequence_by": ["seq"], "any_order": True}])
def test_a_wide_table_is_merged_as_a_narrow_one_is(lake, merge):
    def batch(seq, first, last):
        return f"SELECT 1 AS id, {seq} AS seq, {TIME[16:]}, " + ", ".join(
            f"{seq} AS c{n}" for n in range(first, last)
        )

    lake.table("scd2", merge=merge).put(batch(1, 0, 101))
    lake.put(batch(2, 1, 102))
    assert lake.rows("c0, c1, c101, _is_current") == [(1, 1, None, False), (1, 2, 2, True)]


@pytest.mark.engines("sail", soak=["spark"])
def test_a_wide_scd1_table_with_nested_values_is_merged(lake):
    def batch(value):
        nested = (
            f"named_struct('a', id + {value}) AS s, array(id + 0.5D) AS a, map('k', id) AS m, id + 0.5D AS d"
        )
        return f"SELECT id, {nested}, {', '.join(f'id + {n} AS c{n}' for n in range(101))} FROM range(2)"

    lake.table("scd1").put(batch(1))
    lake.put(batch(2))
    assert lake.rows("id, s.a") == [(0, 2), (1, 3)]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.engines("sail", soak=["spark"])
def test_a_value_is_never_taken_from_a_files_statistics(lake, zone):
    lake.set_zone(zone)
    long, values = Decimal("1234567890123456.17"), "1234567890123456.17 AS x, 1e-30D AS y"
    first = f"SELECT id, 0 AS n, {values}, IF(id = 0, 2.5D, double('nan')) AS z FROM range(0, 40, 1, 1)"
    lake.table("scd1").put(first)
    lake.put(f"SELECT 0L AS id, 1 AS n, {values}, 2.5D AS z")
    where = f"x = {long} AND n / (id + 1) < 9"
    lake.pipeline(
        {
            "t.a": {**lake.keys, "sql": first.replace("0 AS n", "int(id = 0) AS n")},
            "t.sql": {"sql": f"SELECT x, y, z FROM t.a WHERE {where}"},
            "t.python": {"py": f"result = spark.table('t.a').where('{where}').select('x', 'y', 'z')"},
            "t.by_name": {"source": {"system": "named", "object": "t.a"}},
            "t.by_path": {"source": {"system": "placed", "object": "a"}},
        },
        systems={"named": {"type": "delta"}, "placed": {"type": "delta", "path": str(lake.location())}},
    )
    digest = lake.run()
    assert digest.succeeded, digest
    assert digest.results["t.a"].rows_written == 0
    for fqn in digest.results:
        files = pq.read_table(DeltaTable(lake.location(fqn)).file_uris(), columns=["x", "y", "z"])
        found = Counter((row["x"], row["y"], str(row["z"])) for row in files.to_pylist())
        assert found == {(long, 1e-30, "2.5"): 1, (long, 1e-30, "nan"): 39}, fqn


@pytest.mark.engines("sail", soak=["spark"])
def test_nor_is_one_in_a_row_that_is_closed_or_only_copied(lake):
    def batch(count):
        return f"SELECT id, 1234567890123456.17 AS x FROM range(0, {count}, 1, 1)"

    def values():
        return pq.read_table(DeltaTable(lake.location()).file_uris())["x"].to_pylist()

    lake.table("scd2", merge={"snapshot": True}).put(batch(40))
    lake.put(batch(39))
    assert values() == [Decimal("1234567890123456.17")] * 40
    lake.table("append").put(batch(2), init=True, execution_id=1)
    lake.put(batch(3), execution_id=2)
    DeltaTable(lake.location()).optimize.compact()
    with opened(SparkAdapter(lake.spark), load_project(lake.config, warehouse=lake.warehouse)) as adapter:
        Target(adapter.house.engine, lake.load().pipeline.tables["t.a"]).delete_runs([2])
    assert values() == [Decimal("1234567890123456.17")] * 2


@pytest.mark.engines("sail")
def test_the_changes_to_a_wide_table_are_worked_out_again_if_it_moves_on(lake):
    def wide(value):
        return f"SELECT 1 AS id, '{value}' AS v, {', '.join(f'0 AS c{n}' for n in range(101))}"

    def a_rival_comes_first(name, call, *arguments):
        if name == "merge" and lake.rows("id"):
            lake.spark.sql("DELETE FROM t.a WHERE id = 1").collect()
        return call(*arguments)

    lake.table("scd1").put(wide("old"))
    assert (lake.put(wide("new"), around=a_rival_comes_first).attempts, lake.rows()) == (2, [(1, "new")])


@pytest.mark.engines("sail")
@pytest.mark.parametrize("width", [1, 101])
def test_a_panic_in_sail_is_an_error_and_no_empty_answer(lake, width):
    """Unless a call can be reattached, its stream just ends."""
    others = ", ".join(f"id AS c{n}" for n in range(width))
    result = lake.table("replace").attempt(
        f"SELECT lpad('a', int(id) - 2, string(id)) AS v, {others} FROM range(3)"
    )
    assert (result.error_type not in (None, "AssertionError"), lake.versions()) == (True, 0)
    with pytest.raises(PySparkException):
        lake.spark.sql("SELECT lpad('a', int(id) - 2, string(id)) v FROM range(3)").write.parquet(
            f"{lake.path}/out"
        )
