"""`skip_unchanged`, and the night on which no engine starts."""

import json
import os

import pytest

from pipetree.config.incremental import Flags
from pipetree.idle import foresight
from tests.helpers import process
from tests.integration.comparing import read

FILES = {"files": {"type": "csv", "path": "{object}.csv"}}
ITEMS = {"source": {"system": "files", "object": "items"}}


def work(digest):
    assert digest.succeeded, digest
    return {
        fqn.removeprefix("t."): each.work for fqn, each in digest.results.items() if each.work != "unchanged"
    }


def test_a_table_is_left_alone_until_something_that_it_is_built_from_changes(lake):
    items = lake.write("items.csv", "id,v\n1,a\n2,b\n")
    lake.write("shouting.py", "SUFFIX = '!'")
    tables = {
        "t.items": ITEMS | {"strategy": "scd1", "business_key": ["id"]},
        "t.ids": {"sql": "SELECT id, ${n} AS n FROM t.items"},
        "t.top": {"sql": "SELECT max(id) AS id FROM t.ids", "depends_on": []},
        "t.loud": {
            "py": "import shouting\nresult = spark.table('t.ids').selectExpr(f\"id || '{shouting.SUFFIX}' AS v\")",
            "deterministic": True,
        },
    }
    lake.pipeline(tables, systems=FILES, vars={"n": 1}, defaults={"skip_unchanged": True})

    def run(**options):
        return work(lake.run(max_workers=1, **options))

    lake.run(exclude="t.top")
    assert run() == {"top": "full"}
    status, versions = items.stat(), lake.versions("t.ids")
    items.write_text("id,v\n1,a\n2,c\n")
    os.utime(items, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert run() == {"items": "full", "ids": "full"}
    assert lake.versions("t.ids") == versions
    lake.write("shouting.py", "SUFFIX = '!!!'")
    lake.spark.sql("DELETE FROM t.top WHERE id = 2").collect()
    assert run() == {"loud": "full", "top": "full"}
    assert (lake.rows("v", "t.loud"), lake.rows("id", "t.top")) == ([("1!!!",), ("2!!!",)], [(2,)])
    assert run(vars={"n": 2}, select="t.ids").keys() >= {"ids"}
    assert run(vars={"n": 2}, select="t.top")["top"] == "full"


@pytest.mark.engines("sail", soak=["spark"])
def test_nothing_is_skipped_on_a_guess(lake):
    lake.write("items.csv", "id\n1\n")
    tables = {
        "t.clock": {"sql": "SELECT current_date() AS day"},
        "t.python": {"py": "result = spark.range(1)"},
        "t.adds": ITEMS | {"strategy": "append"},
        "t.asks": ITEMS | {"strategy": "append", "skip_unchanged": True},
        "t.declines": ITEMS | {"skip_unchanged": False},
        "t.plain": ITEMS,
    }
    lake.pipeline(tables, systems=FILES)
    lake.run()
    assert work(lake.run(skip_unchanged=True)).keys() == {"clock", "python", "adds", "declines"}
    assert (len(lake.rows("id", "t.adds")), len(lake.rows("id", "t.asks"))) == (2, 1)
    assert work(lake.run(skip_unchanged=True, force=True)).keys() == {name[2:] for name in tables}
    lake.set_zone("Asia/Tokyo")
    assert "time zone changed" in lake.run(skip_unchanged=True).results["t.plain"].work_reason


@pytest.mark.engines("spark", "connect", "sail")
def test_a_watermark_and_another_tools_table_are_skipped_by_their_versions(lake):
    lake.write("items.csv", "id,v\n1,a\n")
    outside = str(lake.path / "outside")
    lake.spark.range(2).write.format("delta").save(outside)
    tables = {
        "t.marked": {
            "source": {"system": "files", "object": "items", "watermark": "id"},
            "strategy": "append",
        },
        "t.copy": {"source": {"system": "lake", "object": "o"}},
    }
    lake.pipeline(
        tables,
        systems=FILES | {"lake": {"type": "delta", "path": outside}},
        defaults={"skip_unchanged": True},
    )
    lake.run()
    assert {each.work_reason for each in lake.run().results.values()} == {
        "its code and its inputs are as at its last load"
    }
    lake.write("items.csv", "id,v\n1,a\n2,b\n")
    lake.spark.range(1).write.format("delta").mode("append").save(outside)
    assert work(lake.run()) == {"marked": "incremental", "copy": "full"}
    assert (len(lake.rows("id", "t.marked")), len(lake.rows("id", "t.copy"))) == (2, 3)


def test_an_idle_night_starts_no_engine_and_is_still_logged(lake, monkeypatch):
    lake.write("in/1.csv", "day,v\n2026-01-01,1\n")
    lake.write("items.csv", "id\n1\n")
    tables = {
        "t.items": ITEMS,
        "t.feed": {"source": {"system": "stream", "object": "o"}, "strategy": "append"},
        "t.days": {"sql": "SELECT day, sum(v) AS v FROM t.feed GROUP BY day", "incremental": {"by": "day"}},
        "t.new": {
            "sql": "SELECT v FROM t.feed",
            "strategy": "append",
            "incremental": {"new_rows_of": "t.feed"},
        },
    }
    systems = FILES | {"stream": {"type": "storage_stream", "format": "csv", "path": "in"}}
    engine = {"timezone": "UTC", "warehouse": "warehouse"}
    lake.pipeline(tables, systems=systems, engine=engine, defaults={"skip_unchanged": True})
    assert lake.run(logged=True).succeeded
    for name in ("pyspark", "pysail", "deltalake"):
        lake.write(f"absent/{name}.py", f"raise ModuleNotFoundError(name='{name}')")

    def without_engines(*arguments):
        return process(
            *arguments,
            "--json",
            cwd=lake.path,
            PYTHONPATH=f"{lake.path}/absent:{os.environ.get('PYTHONPATH', '')}",
        )

    idle = json.loads(without_engines("run").stdout)
    assert {each["work"] for each in idle["tables"].values()} == {"unchanged"}
    logged = lake.rows("_execution_id, status, work", "_meta.pipeline_run_log")
    assert logged.count((idle["execution_id"], "succeeded", "unchanged")) == 4
    assert read(lake.location("_meta.pipeline_run_log")).num_rows == 8
    assert f"{idle['execution_id']}" in lake.cli("history").stdout
    lake.write("in/2.csv", "day,v\n2026-01-02,1\n")
    planned = {
        each["name"]: (each["work"], each["work_reason"])
        for each in json.loads(without_engines("plan").stdout)
    }
    assert planned["t.feed"] == ("incremental", "only what is new")
    assert (planned["t.days"], planned["t.items"][0]) == (("incremental", "if t.feed changes"), "unchanged")
    # As if this process had no session.
    monkeypatch.setattr(foresight, "is_local", lambda pipeline: True)
    for flags, spared in ((Flags(), set(tables)), (Flags(force=True), {"t.new"})):
        assert foresight.spared_tables(lake.load(), tables, flags, False).keys() == spared
    assert json.loads(without_engines("run").stdout)["error"]["code"] == "PT4001"
    assert work(lake.run(logged=True)) == dict.fromkeys(("feed", "days", "new"), "incremental")
