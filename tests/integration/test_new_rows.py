"""`incremental.new_rows_of`, by example."""

import pytest

NEW = {"incremental": {"new_rows_of": "t.p"}}
LOG = {"sql": "SELECT id, v, _is_deleted AS gone FROM t.p", "strategy": "append", **NEW}


def parent(strategy, rows, **merge):
    sql = f"SELECT * FROM VALUES {rows} AS v(id, v, op)"
    return {
        "sql": sql,
        "strategy": strategy,
        "business_key": ["id"],
        "merge": {"delete_when": "op = 'D'", **merge},
    }


def load(lake, tables, **options):
    lake.pipeline(tables)
    digest = lake.run(**options)
    assert digest.succeeded, digest
    return digest


def arrived(lake, digest):
    rows = lake.frame().where(f"_execution_id = {digest.execution_id}L").select("id", "v", "gone")
    return sorted(map(tuple, rows.collect()))


def test_of_an_scd2_parent_it_sees_opened_versions_and_deletes(lake):
    lake.set_zone("Europe/Berlin")
    latest = {
        "py": "result = spark.read.format('delta').table('t.p').selectExpr('id', 'v', '_is_deleted AS gone')",
        "strategy": "scd1",
        "business_key": ["id"],
        "merge": {"delete_when": "gone"},
        **NEW,
    }
    children = {"t.a": LOG, "t.latest": latest}
    load(lake, {"t.p": parent("scd2", "(1, 'a', 'U'), (2, 'b', 'U'), (3, 'c', 'U')")} | children)
    load(lake, {"t.p": parent("scd2", "(1, 'z', 'U'), (2, 'b', 'D'), (3, 'c', 'U')")})
    digest = load(lake, {"t.p": parent("scd2", "(1, 'a', 'U'), (4, 'd', 'U')")} | children)
    assert arrived(lake, digest) == [(1, "a", False), (1, "z", False), (2, "b", True), (4, "d", False)]
    assert lake.rows("id, v, _is_deleted", "t.latest") == [
        (1, "a", False),
        (2, "b", True),
        (3, "c", False),
        (4, "d", False),
    ]


@pytest.mark.engines("sail", soak=["spark", "connect"])
def test_stamps_and_widening_are_no_news_and_hard_deletes_are_counted(lake):
    load(lake, {"t.p": parent("scd1", "(1, 1, 'U'), (2, 2, 'U'), (3, 3, 'U')"), "t.a": LOG})
    lake.spark.sql("UPDATE t.p SET _updated_at = 1").collect()
    assert lake.run(select="t.a").results["t.a"].work == "unchanged"
    digest = load(lake, {"t.p": parent("scd1", "(1, 5L, 'U'), (2, 2L, 'D')", delete_mode="hard"), "t.a": LOG})
    assert arrived(lake, digest) == [(1, 5, False)]
    assert "1 row(s) of t.p were deleted for good, and stay in this table" in digest.results["t.a"].notes
    assert arrived(lake, lake.run(force=True)) == []


def test_after_a_rebuild_of_the_parent_it_fails_with_the_way_out(lake):
    load(lake, {"t.p": {"sql": "SELECT 1 AS id, 'a' AS v", "strategy": "append"}, "t.a": LOG})
    assert arrived(lake, lake.run()) == [(1, "a", False)]
    lake.run(select="t.p", init=True)
    message = lake.run().results["t.a"].error_message
    assert ("t.p was rebuilt" in message, "--init" in message, "adopt" in message) == (True, True, True)
    assert lake.cli("adopt", "t.a", "--yes").exit_code == 0
    assert (arrived(lake, lake.run()), len(lake.rows("id"))) == ([(1, "a", False)], 3)


@pytest.mark.engines("sail")
def test_vacuumed_files_and_logic_that_goes_around_the_session_are_refused(lake):
    load(lake, {"t.p": parent("scd1", "(1, 'a', 'U')"), "t.a": LOG})
    old = list(lake.location("t.p").glob("*.parquet"))
    around = {"py": "result = spark.getActiveSession().table('t.p')", "strategy": "append", **NEW}
    lake.pipeline({"t.p": parent("scd1", "(1, 'b', 'U')"), "t.a": LOG, "t.around": around})
    lake.run(select="t.p")
    for file in old:
        file.unlink()
    results = lake.run().results
    assert "are gone" in results["t.a"].error_message
    assert "has not read the new rows" in results["t.around"].error_message
