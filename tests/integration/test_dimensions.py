import datetime

import pytest

from pipetree import PipetreeError
from tests.integration.test_drift import refused


@pytest.mark.parametrize("strategy", ["replace", "append", "scd1", "scd2"])
def test_the_unknown_member_is_there_once(lake, strategy):
    lake.table(strategy, "id, code, day", business_key=["id", "code", "day"], unknown_member=True)
    lake.put("(1, 'a', DATE '2026-01-01')")
    result = lake.put("(1, NULL, DATE '2026-01-01'), (2, 'b', DATE '2026-01-01')")
    assert result.notes == ("1 NULL-key row(s) dropped",)
    assert [row for row in lake.rows() if None in row] == [(-1, None, datetime.date(1900, 1, 1))]


def test_an_unknown_member_needs_a_key_that_can_hold_it(lake):
    assert "'id' is a boolean" in refused(lake.table("scd1", unknown_member=True), "(true, 'a')")


def test_surrogate_keys_stay_with_their_rows_and_never_return(lake):
    merge = {"delete_when": "v = 'D'", "delete_mode": "hard"}
    lake.table("scd1", surrogate_key="sk", unknown_member=True, merge=merge).put("(1, 'a'), (2, 'b')")
    first = dict(lake.rows("id, sk"))
    lake.put("(1, 'z'), (2, 'D')")
    lake.put("(2, 'back')")
    second = dict(lake.rows("id, sk"))
    lake.put("(1, 'a')", init=True)
    third = dict(lake.rows("id, sk"))
    assert (lake.frame().columns[0], first[-1], third[-1], second[1]) == ("sk", -1, -1, first[1])
    assert len({first[1], first[2], second[2], third[1]}) == 4
    assert "generated `surrogate_key`" in refused(lake, "(1, 'a', 5)", "id, v, SK")


def test_scd2_gives_each_version_a_surrogate_key(lake):
    lake.table("scd2", surrogate_key="sk").put("(1, 'a'), (2, 'b')")
    lake.put("(1, 'z'), (3, 'c')")
    assert len(set(lake.rows("sk"))) == 4


@pytest.mark.parametrize("strategy", ["replace", "scd2"])
def test_partitions_and_description(lake, strategy):
    text = "It's a \\ ${table} -- é"
    lake.table(strategy, partition_by=["v"], description=text).put("(1, 'a')")
    lake.put("(1L, 'b')")
    assert {path.name for path in lake.location().glob("v=*")} == {"v=a", "v=b"}
    assert lake.metadata()["description"] == text
    assert len(lake.rows()) == (1 if strategy == "replace" else 2)
    lake.table(strategy, partition_by=["id"]).put("(1, 'a')", init=True)
    lake.put("(1, 'c')")
    assert (lake.metadata()["partitionColumns"], (1, "c") in lake.rows()) == (["id"], True)


def test_init_runs_nothing_if_a_table_forbids_it(lake):
    lake.pipeline({"t.a": {}, "t.b": {"allow_init": False}})
    with pytest.raises(PipetreeError, match=r"PT3005.*t\.b"):
        lake.run(init=True)
    assert lake.versions() == 0


def test_the_snapshot_guard(lake):
    lake.table("scd1", unknown_member=True, merge={"snapshot": True}).put(
        "(1, 'a'), (2, 'a'), (3, 'a'), (4, 'a')"
    )
    empty = "SELECT 1 AS id, 'a' AS v WHERE false"
    assert "lacks 3 of 4 active key(s), 75.0%" in refused(lake, "(1, 'a')")
    assert "snapshot_allow_empty" in refused(lake, empty)
    assert lake.put("(1, 'a'), (2, 'a')").notes == ("snapshot: 2 key(s) not in the source were deleted",)
    lake.keys["merge"] |= {"snapshot_allow_empty": True, "snapshot_max_missing_ratio": 1}
    lake.put(empty)
    assert [key for key, deleted in lake.rows("id, _is_deleted") if not deleted] == [-1]


def test_a_parents_deletes_pass_on_or_are_noted(lake):
    parent = {"strategy": "scd1", "business_key": ["id"], "merge": {"delete_when": "v = 'D'"}}
    child = {"strategy": "scd1", "business_key": ["id"], "sql": "SELECT * FROM t.a"}
    for value in "aD":
        lake.pipeline(
            {
                "t.a": parent | {"sql": f"SELECT 1 AS id, '{value}' AS v"},
                "t.passed": child | {"merge": {"delete_when": "_is_deleted"}},
                "t.noted": child,
            }
        )
        digest = lake.run()
    assert lake.rows("_is_deleted", "t.passed") == [(True,)]
    assert digest.results["t.noted"].notes == ("1 deleted or historical input row(s) loaded as active",)


def counting(lake, rows):
    """Logic that leaves a mark for each row that it computes."""
    return f"""
        from pyspark.sql import functions as F

        def counted(number):
            with open({str(lake.path / "marks")!r}, "a") as marks:
                marks.write("x")
            return number

        marked = F.udf(counted, "long", useArrow=False)("id")
        result = spark.range({rows}).select(marked.alias("id"), F.expr("uuid() AS v"))
    """


def test_a_batch_is_computed_once(lake):
    keys = {"strategy": "scd2", "business_key": ["id"], "surrogate_key": "sk", "checks": [{"unique": ["id"]}]}
    for rows in (3, 5):
        lake.pipeline({"t.a": keys | {"py": counting(lake, rows)}})
        lake.load_source()
    assert (len((lake.path / "marks").read_text()), len(lake.rows())) == (8, 8)
