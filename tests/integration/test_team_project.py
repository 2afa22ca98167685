"""A project in dbt's habits; views; column comments; and `pipetree sql`."""

import csv
import io
import json
import shutil

import duckdb
import pytest

from tests.helpers import ROOT
from tests.integration.test_changing import counts, done

LOANS = """
    SELECT l.id, member, taken, returned - taken > 14,
        {} coalesce((SELECT sum(cents) * 0.01 FROM fees WHERE loan = l.id), 0) AS fees
    FROM loans l
"""
BY_KIND = "(SELECT sum(cents) * 0.01 FROM fees WHERE loan = l.id AND kind = '{}'),"
MEMBERS = """
    SELECT m.id, given_name, count(l.id), count(l.id) FILTER (returned - taken > 14), max(taken),
        (SELECT coalesce(sum(cents), 0) * 0.01 FROM fees, loans x WHERE loan = x.id AND x.member = m.id)
    FROM members m LEFT JOIN loans l ON member = m.id GROUP BY m.id, given_name
"""


def comments(lake, fqn="t.a"):
    fields = json.loads(lake.metadata(fqn)["schemaString"])["fields"]
    return {each["name"]: each["metadata"]["comment"] for each in fields if "comment" in each["metadata"]}


def test_a_project_in_dbts_habits_gives_duckdbs_answers(lake):
    def check():
        digest, database = lake.run(), duckdb.connect()
        assert digest.succeeded, digest
        for file in lake.path.glob("seeds/*.csv"):
            database.execute(f"CREATE VIEW {file.stem} AS FROM '{file}'")
        by_kind = "".join(map(BY_KIND.format, ("late", "damage", "postage")))
        for fqn, query in {"marts.fct_loans": LOANS.format(by_kind), "marts.dim_members": MEMBERS}.items():
            own = ", ".join(name for name in lake.frame(fqn).columns if not name.startswith("_"))
            assert set(lake.rows(own, fqn)) == set(database.execute(query).fetchall())
        return digest

    shutil.copytree(
        ROOT / "examples/library", lake.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("spark-*")
    )
    assert len(check().results) == 5
    assert sorted(each.name for each in lake.warehouse.glob("*.db")) == ["marts.db", "raw.db"]
    if lake.engine == "sail":
        fees = lake.path / "seeds/fees.csv"
        fees.write_text(fees.read_text() + "6,13,late,75\n")
        assert check().results["marts.fct_loans"].work == "incremental"
        assert "1 passed" in done(lake.cli("test", "--unit"))
    assert comments(lake, "marts.fct_loans") == {
        "loan_id": "The desk's own number.",
        "fees": "All fees of the loan, in euros.",
    }


VIEWS = {
    "t.a": {"sql": "SELECT 1 AS id, 'x' AS v"},
    "t.inner": {
        "strategy": "view",
        "sql": "CREATE TEMP VIEW w AS SELECT * FROM t.a; -- why\nSELECT id + 1 AS id, '--\n' AS v FROM w;",
    },
    "t.outer": {"strategy": "view", "sql": "TABLE t.inner"},
    "t.sql": {"sql": "SELECT t.outer.id, i.v FROM t.outer JOIN T.Inner i ON i.id = t.outer.id"},
    "t.py": {
        "py": "result = spark.table('t.outer').union(spark.sql('SELECT * FROM t.inner'))"
        ".union(spark.read.table('t.inner'))",
        "deterministic": True,
    },
}


@pytest.mark.engines("sail", soak=["spark", "connect"])
def test_skipping_selection_and_environments_see_through_views(lake):
    def works(**options):
        results = lake.run(**options).results
        assert [each.error_message for each in results.values() if each.error] == []
        return {fqn: each.work for fqn, each in results.items() if each.work != "unchanged"}

    lake.pipeline(VIEWS, defaults={"skip_unchanged": True})
    assert (len(works()), works()) == (3, {})
    assert (lake.rows(fqn="t.sql"), lake.rows(fqn="t.py")) == ([(2, "--\n")], [(2, "--\n")] * 3)
    lake.write("logic/t_inner.sql", "SELECT id + 2 AS id, v FROM t.a")
    assert works(select="state:modified") == {"t.a": None, "t.sql": "full", "t.py": "full"}
    lake.write("logic/t_a.sql", "SELECT 10 AS id, 'y' AS v")
    assert counts(done(lake.cli("plan", "--rows", "--select", "+outer+", "--json")))["t.py"] == (3, 3, 0)
    assert works(env="dev").keys() == {"t.a", "t.sql", "t.py"}
    assert [done(lake.cli("show", "outer", *more)).split()[-2] for more in ([], ["--env", "dev"])] == [
        "3",
        "12",
    ]


@pytest.mark.engines("sail", soak=["spark"])
@pytest.mark.parametrize("strategy", ["replace", "append", "scd2"])
def test_a_columns_description_survives_every_write(lake, strategy):
    described = {"V": {"description": "it's ${v} \\"}, "Later On": {"description": "new"}}
    lake.table(strategy).keys["columns"] = described
    assert "describes 'Later On', which the table lacks" in str(lake.put("(1, 1)").notes)
    assert comments(lake) == {"v": "it's ${v} \\"}
    described["V"]["description"] = "changed"
    for options in ({}, {"init": True}):
        lake.put("(1, 3000000000, 2)", "id, v, `Later On`", **options)
        assert comments(lake) == {"v": "changed", "Later_On": "new"}
        lake.put("(2, 3000000000, 2)", "id, v, `Later On`")
        assert comments(lake) == {"v": "changed", "Later_On": "new"}


@pytest.mark.engines("spark", "sail", soak=["connect"])
def test_sql_answers_a_query_and_nothing_else(lake):
    lake.set_zone("Europe/Berlin")
    row = "id, TIMESTAMP '2026-07-01 10:00:00Z' AS at, 1.50 AS price, "
    row += "array(id) AS ids, IF(id = 1, NULL, 'a,\"b') AS name"
    lake.pipeline(
        {
            "t.a": {"sql": f"SELECT {row} FROM range(30)"},
            "t.v": {"sql": "SELECT * FROM t.a", "strategy": "view"},
        }
    )
    assert lake.run(logged=True).succeeded
    query = "SELECT id, at, price, ids, name FROM t.v ORDER BY id DESC"
    objects = json.loads(done(lake.cli("sql", query, "--json")))
    assert (len(objects), objects[-2]) == (
        30,
        {"id": 1, "at": "2026-07-01 12:00:00", "price": 1.5, "ids": [1], "name": None},
    )
    assert list(csv.reader(io.StringIO(done(lake.cli("sql", query, "--csv", "--limit", 1))))) == [
        ["id", "at", "price", "ids", "name"],
        ["29", "2026-07-01 12:00:00", "1.50", "[29]", 'a,"b'],
    ]
    shown = lake.cli("sql", query)
    assert (len(shown.stdout.splitlines()), "first 20 rows" in shown.stderr) == (21, True)
    assert "succeeded" in done(lake.cli("show", "_meta.pipeline_run_log"))
    assert "PT5008" in lake.cli("sql", "SELECT nope FROM t.a").stderr
