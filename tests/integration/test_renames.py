import json

import pytest

from tests.integration.test_changing import counts, done
from tests.integration.test_drifting_apart import DIMENSION, STREAM, arrive, ids

pytestmark = pytest.mark.engines("sail", soak=["spark"])
CHECKED = {
    "source": {"system": "s", "object": "items"},
    "checks": [{"expect": "id > 0", "on_fail": "quarantine"}],
}
TOWN = {"town": {"renamed_from": "city"}}


def declare(lake, name, **keys):
    child = {"sql": f"SELECT id FROM {name}", "strategy": "append", "incremental": {"new_rows_of": name}}
    lake.pipeline({name: CHECKED | DIMENSION | keys, "t.child": child}, systems={"s": STREAM})


@pytest.mark.engines("spark", "sail")
def test_a_table_keeps_its_rows_keys_quarantine_position_and_children(lake):
    declare(lake, "t.a")
    lake.write("in/1.csv", "id\n1\n-1\n")
    lake.run()
    arrive(lake, 2)
    declare(lake, "other.b", renamed_from="T.a")
    digest = lake.run()
    assert digest.succeeded, digest
    assert (lake.rows("id, sk", "other.b"), ids(lake, "other.b_quarantine")) == ([(1, 1), (2, 2)], [-1])
    assert (ids(lake, "t.child"), [each.name for each in lake.location().parent.iterdir()]) == (
        [1, 2],
        ["child"],
    )


def test_a_rename_can_be_tried_left_in_the_file_and_undone(lake):
    declare(lake, "t.a")
    arrive(lake, 1)
    lake.run()
    arrive(lake, 2)
    declare(lake, "t.b", renamed_from="t.a")
    assert counts(done(lake.cli("plan", "--rows", "--json"))) == {"t.b": (1, 0, 0), "t.child": (1, 0, 0)}
    assert lake.run(env="dev", select="child").succeeded
    assert "Every table" in done(lake.cli("prune"))
    assert lake.run().succeeded
    assert {each.work for each in lake.run().results.values()} == {"unchanged"}
    assert "named t.a again" in done(lake.cli("undo", "--yes"))
    declare(lake, "t.a")
    assert lake.run().succeeded
    assert (lake.rows("id, sk"), ids(lake, "t.child"), lake.location("t.b").exists()) == (
        [(1, 1), (2, 3)],
        [1, 2],
        False,
    )


@pytest.mark.engines("spark", "sail")
@pytest.mark.parametrize(
    "merge", [{"delete_when": "seq = 5"}, pytest.param({"any_order": True}, id="any order")]
)
def test_a_column_is_renamed_without_a_new_version(lake, merge):
    lake.table("scd2", "id, seq, city", merge=merge | {"sequence_by": "seq"}).put(
        "(1, 1, 'Oslo'), (2, 1, 'Rome'), (3, 1, 'Graz')"
    )
    lake.put("(3, 5, 'Graz')")
    renames = TOWN | {"key": {"renamed_from": "id"}, "nth": {"renamed_from": "seq"}}
    merge = {key: "nth = 5" if key == "delete_when" else value for key, value in merge.items()} | {
        "sequence_by": "nth"
    }
    lake.keys |= {"business_key": "key", "merge": merge, "columns": renames}
    assert "'city' is renamed to 'town'" in str(
        lake.put("(1, 1, 'Oslo'), (2, 2, 'Bern'), (3, 4, 'Graz')", "key, nth, town").notes
    )
    assert lake.rows("key, town, _is_current") == [
        (1, "Oslo", True),
        (2, "Bern", True),
        (2, "Rome", False),
        (3, "Graz", "any_order" in merge),
    ]
    assert lake.frame().columns[:4] == ["key", "nth", "town", "_inserted_at"]


def test_a_renamed_column_is_no_news_to_a_child_and_is_undone_with_its_run(lake):
    def load(column, **keys):
        child = {
            "sql": f"SELECT id, {column} FROM t.a",
            "strategy": "append",
            "incremental": {"new_rows_of": "t.a"},
        }
        lake.pipeline({"t.a": CHECKED | DIMENSION | keys, "t.b": child | keys}, systems={"s": STREAM})
        digest = lake.run()
        assert digest.succeeded, digest
        return lake.rows(f"id, {column}", "t.b")

    lake.write("in/1.csv", "id,city\n1,Oslo\n-1,Nowhere\n")
    load("city")
    # A file that still has the old header.
    lake.write("in/2.csv", "id,city\n2,Rome\n")
    assert load("town", columns=TOWN) == load("town", columns=TOWN) == [(1, "Oslo"), (2, "Rome")]
    assert lake.rows("town", "t.a_quarantine") == [("Nowhere",)]
    done(lake.cli("undo", "--yes"))
    assert (load("city"), lake.rows("city", "t.a_quarantine")) == ([(1, "Oslo"), (2, "Rome")], [("Nowhere",)])


def test_a_watermark_goes_on_under_its_new_name(lake):
    lake.write("a.csv", "id,city\n1,a\n2,b\n")
    lake.source({"type": "csv", "path": "a.csv"}, watermark="city").load_source()
    lake.write("a.csv", "id,town\n1,a\n2,b\n3,b\n")
    lake.source({"type": "csv", "path": "a.csv"}, watermark="town", columns=TOWN).load_source()
    assert lake.rows("id, town") == [(1, "a"), (2, "b"), (3, "b")]


def test_a_rename_does_not_hide_another_key(lake):
    lake.table("scd1", "id, city").put("(1, 'Oslo')")
    lake.keys |= {"business_key": "town", "columns": TOWN}
    assert (lake.attempt("(1, 'Oslo')", "id, town").error.code, lake.versions()) == ("PT5005", 1)


@pytest.mark.engines("spark", "sail")
def test_prune_lists_what_is_no_longer_declared_and_deletes_what_is_named(lake):
    lake.write("in/1.csv", "id\n-1\n")
    lake.pipeline({"t.a": CHECKED | {"strategy": "append"}, "t.b": {}, "t.read": {}}, systems={"s": STREAM})
    lake.run()
    lake.spark.range(1).write.format("delta").save(str(lake.location("t.theirs")))
    lake.pipeline({"t.b": {"sql": "SELECT * FROM t.read"}})
    assert [each["name"] for each in json.loads(done(lake.cli("prune", "--json")))] == [
        "t.a",
        "t.a_quarantine",
        "t.read",
    ]
    for name, why in {
        "t.b": "is declared",
        "t.theirs": "is no table that",
        "t.read": "t.b still reads",
    }.items():
        assert why in lake.cli("prune", "t.a", name, "--yes").stderr
    assert "Nothing was changed" in done(lake.cli("prune", "t.a"))
    done(lake.cli("prune", "T.a", "--yes"))
    assert sorted(each.name for each in lake.location().parent.iterdir()) == ["b", "read", "theirs"]
