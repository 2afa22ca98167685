import json

import pytest

from pipetree import PipetreeError
from tests.integration.test_changing import counts, done
from tests.integration.test_drifting_apart import STREAM, arrive, ids

pytestmark = pytest.mark.engines("sail", soak=["spark", "connect"])
FROM_STREAM = {"source": {"system": "s", "object": "items"}, "strategy": "append"}


@pytest.mark.engines("spark", "sail", soak=["connect"])
def test_logic_reads_the_environments_tables_and_any_other_from_production(lake):
    lake.pipeline({"t.a": {}, "t.kept": {"sql": "SELECT 10 AS id"}})
    assert lake.run().succeeded
    catalog = lake.spark.catalog.currentCatalog()
    references = {"references": {"column": "id", "table": "t.a"}}
    lake.pipeline(
        {
            "t.a": {"sql": "SELECT 2 AS id"},
            "t.kept": {"sql": "SELECT 20 AS id"},
            "t.sql": {
                "sql": "SELECT T.A.id + k.id AS id FROM T.A, t.kept k UNION ALL SELECT id FROM IDENTIFIER('t.' || 'a')"
            },
            "t.py": {
                "py": f"result = spark.table('t.a')[['id']].union(spark.sql('SELECT id FROM {catalog}.t.a'))",
                "checks": [references],
            },
            "t.by_path": {"sql": f"SELECT id FROM delta.`{lake.location('t.a')}`"},
        }
    )
    digest = lake.run(env="Dev", exclude="kept")
    assert [each.error_message for each in digest.results.values() if each.error] == []
    assert [ids(lake, f"t__dev.{name}") for name in ("sql", "py", "by_path")] == [[12, 2], [2, 2], [1]]
    assert [fqn for fqn, each in digest.results.items() if "production's t.a" in str(each.notes)] == [
        "t.by_path"
    ]
    assert not lake.location("t__dev.kept").exists()


def test_commands_read_the_environment_and_refuse_one_that_is_not_there(lake):
    lake.pipeline(
        {"t.a": {"checks": [{"expect": "id = 1", "on_fail": "warn"}]}, "t.b": {"sql": "SELECT 7 AS id"}}
    )
    done(lake.cli("run"))
    lake.write("logic/t_a.sql", "SELECT 2 AS id")
    done(lake.cli("run", "--env", "dev", "--select", "a"))
    assert [done(lake.cli("show", name, "--env", "dev")).split("\n")[1][0] for name in "ab"] == ["2", "7"]
    assert ("warned" in done(lake.cli("test", "--env", "dev")), "warned" in done(lake.cli("test"))) == (
        True,
        False,
    )
    own, production = (
        json.loads(done(lake.cli("history", "--json", *more))) for more in (["--env", "dev"], [])
    )
    assert (len(own), len(production), own != production) == (1, 1, True)
    assert "Did you mean 'dev'?" in lake.cli("show", "a", "--env", "devv").stderr
    assert "Nothing was changed" in done(lake.cli("env drop", "dev"))
    assert json.loads(done(lake.cli("env ls", "--json")))[0]["tables"] == ["t.a"]


def test_a_stale_copy_is_named_and_a_fresh_one_replaces_it(lake):
    child = {"sql": "SELECT id FROM t.a", "strategy": "append", "incremental": {"new_rows_of": "t.a"}}
    lake.pipeline({"t.a": FROM_STREAM, "t.b": child}, systems={"s": STREAM})
    arrive(lake, 1)
    lake.run()
    assert lake.run(env="dev", select="a").succeeded
    arrive(lake, 2)
    lake.run()
    assert "production has moved on" in done(lake.cli("diff", "--env", "dev"))
    with pytest.raises(PipetreeError, match="--fresh"):
        lake.run(env="dev")
    assert lake.run(env="dev", fresh=True).succeeded
    assert counts(done(lake.cli("diff", "--env", "dev", "--json"))) == {"t.a": (0, 0, 0), "t.b": (0, 0, 0)}
    assert (ids(lake, "t__dev.b"), "moved on" in done(lake.cli("env ls"))) == ([1, 2], False)
    data = next(lake.location().glob("*.parquet"))
    assert lake.engine == "connect" or data.samefile(lake.location("t__dev.a") / data.name)


def test_a_failed_run_is_resumed_in_its_environment(lake):
    lake.pipeline({"t.a": {}, "t.b": {"sql": "SELECT nope FROM t.a"}})
    assert "--env dev --resume" in lake.cli("run", "--env", "dev").stdout
    lake.write("logic/t_b.sql", "SELECT id FROM t.a")
    assert lake.run(env="dev", resume=True).succeeded
    assert (ids(lake, "t__dev.b"), lake.location("t.a").exists()) == ([1], False)


def test_a_table_that_the_environment_did_not_make_is_left_alone(lake):
    lake.pipeline({"t__dev.a": {}})
    lake.run()
    lake.pipeline({"t.a": {}})
    with pytest.raises(PipetreeError, match="did not make it"):
        lake.run(env="dev")
    assert ids(lake, "t__dev.a") == [1]


@pytest.mark.engines("spark", "sail", soak=["connect"])
def test_a_comparison_names_columns_types_and_rows(lake):
    def declare(keyed, whole):
        lake.pipeline({"t.keyed": {"sql": keyed, "business_key": ["id"]}, "t.whole": {"sql": whole}})

    rows = "SELECT id, {}, map('k', n) AS m FROM VALUES {} AS r(id, v, n)"
    old = rows.format(
        "v, n, 0 AS gone", "(1, 'a', 1), (2, NULL, 2), (3, 'c', 3), (3, 'c', 3), (NULL, 'x', 0)"
    )
    new = rows.format(
        "v, bigint(n) AS n, DATE '2026-01-01' AS day",
        "(1, 'a', 1), (2, '|<b>@me', 5), (3, 'c', 3), (4, '', 4), (NULL, 'x', 0)",
    )
    declare(old, old)
    lake.run()
    declare(new, new)
    assert lake.run(env="dev").succeeded
    output = done(lake.cli("diff", "--env", "dev", "--json"))
    assert counts(output) == {"t.keyed": (1, 1, 1), "t.whole": (2, 2, 0)}
    keyed = json.loads(output)["tables"]["t.keyed"]
    assert [
        keyed[key] for key in ("columns_added", "columns_removed", "types_changed", "changes_by_column")
    ] == [
        {"day": "date"},
        {"gone": "int"},
        {"n": ["int", "bigint"]},
        {"v": 1, "n": 1, "m": 1},
    ]
    assert [(each["change"], each["key"]["id"]) for each in keyed["examples"]] == [
        ("added", "4"),
        ("removed", "3"),
        ("changed", "2"),
    ]
    assert r"v: NULL → \|\<b\>@&#8288;me" in done(
        lake.cli("diff", "--env", "dev", "--select", "keyed", "--format", "markdown")
    )


def test_a_rehearsal_that_fails_says_so_and_leaves_nothing(lake):
    lake.pipeline({"t.a": {}, "t.b": {"sql": "SELECT nope FROM t.a"}})
    result = lake.cli("plan", "--rows")
    assert (result.exit_code, result.stdout.split("\n")[1].split()) == (
        1,
        ["t.a", "1", "0", "0", "0", "→", "1", "new"],
    )
    assert "nope" in result.stderr
    assert lake.engine == "connect" or not list(lake.warehouse.iterdir())


def test_only_code_and_settings_make_a_table_modified(lake):
    def modified():
        return [
            each["name"] for each in json.loads(done(lake.cli("ls", "--select", "state:modified", "--json")))
        ]

    tables = {
        "t.a": {"sql": "SELECT upper('a b') AS v"},
        "t.b": {"py": "import helper\nresult = spark.range(1)"},
    }
    lake.write("logic/helper.py", "")
    lake.pipeline(tables)
    assert modified() == ["t.a", "t.b"]
    lake.run()
    lake.write("logic/t_a.sql", "-- why\nselect UPPER( 'a b' ) /* so */\n  as v;")
    assert modified() == []
    assert "2 skipped" in done(lake.cli("run", "--select", "state:modified+"))
    assert "nothing to compare" in done(lake.cli("plan", "--rows", "--select", "state:modified"))
    lake.write("logic/t_a.sql", "SELECT upper('a  b') AS v")
    assert modified() == ["t.a"]
    lake.pipeline(tables)
    lake.write("logic/helper.py", "x = 1")
    assert modified() == ["t.b"]
    lake.pipeline({"t.a": tables["t.a"] | {"partition_by": "v", "tags": "x"}})
    assert modified() == ["t.a"]
