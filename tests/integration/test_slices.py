"""`incremental.by`, by example."""

import json
from datetime import date
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from pipetree.graph.functions import SCALARS

BY_DAY = {"incremental": {"by": ["day"]}}
SALES = "SELECT day, s.id, cat FROM t.sales s JOIN t.products p USING (pid) WHERE NOT s._is_deleted"


def scd1(rows, columns, **keys):
    return {
        "sql": f"SELECT * FROM VALUES {rows} AS v({columns})",
        "strategy": "scd1",
        "business_key": ["id"],
        **keys,
    }


def sales(*more):
    """Sale n is of product n on day n, unless it is listed again."""
    rows = {n: (n, n, n, False) for n in range(1, 10)} | {row[0]: row for row in more}
    texts = (
        f"({n}, make_date(2026, 1, {day or 'NULL'}), {pid}, {gone})" for n, day, pid, gone in rows.values()
    )
    return scd1(", ".join(texts), "id, day, pid, gone", merge={"delete_when": "gone"})


def products(count, cat="'a'"):
    return {"sql": f"SELECT CAST(id AS int) AS pid, {cat} AS cat FROM range(1, {count + 1})"}


def load(lake, tables, **options):
    lake.pipeline(tables)
    digest = lake.run(**options)
    assert digest.succeeded, digest
    return digest


def rewritten(lake, digest):
    days = lake.frame().where(f"_execution_id = {digest.execution_id}L").select("day").collect()
    return sorted({each.day if each else 0 for (each,) in days})


def test_only_the_touched_slices_are_replaced_in_one_commit(lake):
    own = {"t.a": {"sql": SALES, **BY_DAY}}
    load(lake, {"t.sales": sales(), "t.products": products(8)} | own)
    moved, deleted, undated = (1, 2, 1, False), (3, 3, 3, True), (10, None, 1, False)
    digest = load(lake, {"t.sales": sales(moved, deleted, undated), "t.products": products(9)} | own)
    assert (digest.results["t.a"].work, rewritten(lake, digest), lake.versions()) == (
        "incremental",
        [0, 2, 9],
        2,
    )
    assert lake.rows("id")[:3] == [(1,), (10,), (2,)]
    assert (date(2026, 1, 3),) not in lake.rows("day")
    lake.spark.sql("UPDATE t.sales SET _updated_at = 1").collect()
    assert (
        load(lake, own | {"t.sales": sales(), "t.products": {}}, select="t.a").results["t.a"].work
        == "unchanged"
    )
    passed = lake.cli("test", "--rebuild", "--json")
    assert (passed.exit_code, json.loads(passed.stdout)["checks"][0]["check"]) == (0, "rebuild")
    lake.spark.sql("DELETE FROM t.a WHERE id = 4").collect()
    failed = lake.cli("test", "--rebuild")
    assert (failed.exit_code, "lacks 1 row(s)" in failed.stdout, lake.versions()) == (1, True, 3)
    result = lake.run(select="t.a").results["t.a"]
    assert (result.work, result.work_reason, len(lake.rows("id"))) == (
        "full",
        "another writer changed the table",
        9,
    )


@pytest.mark.engines("sail", soak=["spark", "connect"])
def test_it_rebuilds_in_full_and_says_why(lake):
    def reason(sql=SALES, parents=None, **options):
        tables = {"t.sales": sales(), "t.products": products(9), "t.a": {"sql": sql, **BY_DAY}} | (
            parents or {}
        )
        result = load(lake, tables, **options).results["t.a"]
        return result.work_reason if result.work == "full" else result.work

    assert [reason(), reason(), reason(force=True)] == ["the first load", "unchanged", "--force"]
    assert "most of its slices" in reason(parents={"t.products": products(9, "'b'")})
    assert "columns of t.products changed" in reason(parents={"t.products": products(9, "1")})
    unequal = "SELECT day, cat FROM t.sales s JOIN t.products p ON s.pid < p.pid"
    assert "code" in reason(unequal)
    assert "a JOIN without an equality" in reason(unequal, {"t.products": products(8)})
    old = list(lake.location("t.sales").glob("*.parquet"))
    lake.spark.sql("UPDATE t.sales SET pid = pid + 1").collect()
    for file in old:
        file.unlink()
    assert "are gone" in reason(unequal, select="t.a")


@pytest.mark.engines("sail", soak=["spark"])
def test_a_row_that_was_stamped_again_counts_if_the_query_reads_the_stamp(lake):
    load(lake, {"t.sales": sales(), "t.a": {"sql": "SELECT day, _updated_at AS seen FROM t.sales", **BY_DAY}})
    lake.spark.sql("UPDATE t.sales SET _updated_at = 1 WHERE id = 5").collect()
    assert rewritten(lake, lake.run(select="t.a")) == [5]


def test_checks_speak_of_the_whole_table_and_follow_what_they_refer_to(lake):
    references = {"references": {"column": "pid", "table": "t.products"}, "on_fail": "drop"}
    checks = [{"unique": ["pid"]}, {"row_count": {"min": 9}}, references]
    own = {"t.a": {"sql": "SELECT day, pid FROM t.sales", "checks": checks, **BY_DAY}}
    load(lake, {"t.sales": sales(), "t.products": products(8)} | own)
    digest = load(lake, {"t.sales": sales(), "t.products": products(9)} | own)
    assert (rewritten(lake, digest), len(lake.rows("pid"))) == ([9], 9)
    lake.pipeline({"t.sales": sales((1, 1, 7, False)), "t.products": products(9)} | own)
    assert "check unique(pid): 2 row(s) fail" in lake.run().results["t.a"].error_message


@pytest.mark.engines("sail", soak=["spark"])
def test_parents_are_read_at_the_versions_recorded(lake):
    load(lake, {"t.sales": sales(), "t.a": {"sql": "SELECT day, pid FROM t.sales", **BY_DAY}})
    lake.spark.sql("UPDATE t.sales SET pid = 50 WHERE id = 5").collect()
    pending = ["UPDATE t.sales SET pid = pid + 100 WHERE id IN (5, 6)"]

    def meanwhile(name, call, *arguments):
        while pending:
            lake.spark.sql(pending.pop()).collect()
        return call(*arguments)

    assert rewritten(lake, lake.run(meanwhile, select="t.a")) == [5]
    assert (50,) in lake.rows("pid")
    assert rewritten(lake, lake.run(select="t.a")) == [5, 6]


def test_files_are_laid_out_by_slice_whatever_else_the_table_has(lake):
    lake.set_zone("Asia/Tokyo")
    events = "SELECT id, timestamp_seconds(1767193200 + id % {} * 86400) AS ts, 'x' || id AS v FROM range({})"
    own = {
        "t.a": {"sql": "SELECT id, ts, v, to_date(ts) AS day FROM t.e", **BY_DAY},
        "t.odd": {
            "sql": "SELECT IF(id % 4 = 0, '', 'p' || id % 4) AS `the part`, array(id) AS ids, id "
            "FROM t.e WHERE id < 50",
            "incremental": {"by": ["the part", "id"]},
            "partition_by": ["the part"],
            "business_key": ["id"],
            "unknown_member": True,
        },
    }
    load(lake, {"t.e": {"sql": events.format(4, 100_000), "strategy": "append"}} | own)
    digest = load(lake, {"t.e": {"sql": events.format(1, 1), "strategy": "append"}} | own)
    assert [digest.results[fqn].rows_written for fqn in own] == [25_001, 2]
    assert len(lake.rows("id", "t.odd")) == 52
    actions = list(map(json.loads, (lake.location() / f"_delta_log/{1:020d}.json").read_text().splitlines()))
    sizes = [json.loads(each["add"]["stats"])["numRecords"] for each in actions if "add" in each]
    # Spark finds its ranges by a sample, so two days may share a file.
    assert (sum("remove" in each for each in actions), sum(sizes)) in ((1, 25_001), (1, 50_001))


@pytest.mark.engines("spark")
@pytest.mark.spark_4
def test_no_function_that_we_take_for_a_scalar_is_anything_else(spark):
    registry, jvm, wrong = spark._jsparkSession.sessionState().functionRegistry(), spark._jvm, []
    package = "org.apache.spark.sql.catalyst.expressions"
    traits = ("aggregate.AggregateFunction", "Generator", "Nondeterministic")
    classes = {name: jvm.java.lang.Class.forName(f"{package}.{name}") for name in traits}
    known = {
        each.funcName(): each
        for each in jvm.scala.jdk.javaapi.CollectionConverters.asJava(registry.listFunction())
    }
    for name in SCALARS:
        if name in known:
            found = registry.lookupFunction(known[name])
            own = jvm.java.lang.Class.forName(found.get().getClassName())
            if found.get().getGroup() in ("agg_funcs", "window_funcs", "generator_funcs"):
                wrong.append(name)
            wrong += [name for trait in traits if classes[trait].isAssignableFrom(own)]
        else:
            wrong.append(f"{name} is unknown")
    # The parser knows these, and the registry does not.
    assert set(wrong) <= {f"{name} is unknown" for name in ("timestampadd", "timestampdiff", "timediff")}


@pytest.mark.engines("sail", soak=["spark"])
def test_rows_beside_a_replaced_slice_keep_values_that_statistics_would_not_give(lake):
    values = "1e-30D AS y, 1234567890123456.17 AS x"
    own = {
        "t.a": {"sql": "SELECT day, x, y FROM t.e", **BY_DAY},
        "t.new": {
            "py": "result = spark.table('t.e').select('day', 'x', 'y')",
            "strategy": "append",
            "incremental": {"new_rows_of": "t.e"},
        },
    }
    for count in (9, 1):
        events = {"sql": f"SELECT id AS day, {values} FROM range({count})", "strategy": "append"}
        digest = load(lake, {"t.e": events} | own)
    for fqn in own:
        files = pq.read_table(DeltaTable(lake.location(fqn)).file_uris(), columns=["x", "y"])
        assert files.to_pylist() == [{"x": Decimal("1234567890123456.17"), "y": 1e-30}] * 10
    assert [digest.results[fqn].rows_written for fqn in own] == [2, 1]
