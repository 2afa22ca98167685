"""What is particular to one engine, or lies between two."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers import SHOP, Folder, environment, process
from tests.integration.comparing import contents
from tests.integration.servers import free_port
from tests.integration.test_drift import refused

DAYS = [
    "id,seq,day,v\n1,1,2026-01-01,a\n2,1,2026-01-02,b\n3,1,,c\n",
    "id,seq,day,v,more\n1,2,2026-01-01,z,1.5\n2,3000000000,2026-01-03,D,\n4,3000000000,2026-01-02,d,1e-3\n",
    "id,seq,day,v,more\n4,3000000000,2026-01-02,d,1e-3\n2,3000000001,2026-01-02,b,2\n1,1,,late,\n",
]


def three_days(folder):
    merge = {"sequence_by": ["seq"], "delete_when": "v = 'D'"}
    keys = {"source": {"system": "s", "object": "x"}, "business_key": ["id"], "partition_by": ["day"]}
    tables = {
        "t.log": keys | {"strategy": "append", "source": keys["source"] | {"watermark": "seq"}},
        "t.latest": keys | {"strategy": "scd1", "merge": merge},
        "t.versions": keys | {"strategy": "scd2", "merge": merge},
        "t.events": keys | {"strategy": "scd2", "merge": merge | {"any_order": True}},
    }
    folder.pipeline(
        tables, systems={"s": {"type": "csv", "path": "a.csv"}}, engine={"warehouse": "wäre house"}
    )
    folder.warehouse = folder.path / "wäre house"
    for day in DAYS:
        yield folder.write("a.csv", day)


def on_sail(folder):
    result = process("run", "--config", folder.config, "--engine", "sail")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.engines("spark")
@pytest.mark.with_sail
def test_spark_and_sail_can_take_turns(lake, tmp_path_factory):
    alone = Folder(tmp_path_factory.mktemp("sail"))
    for _ in three_days(alone):
        on_sail(alone)
    for days_on_sail in ([1], []):
        shutil.rmtree(lake.warehouse, ignore_errors=True)
        lake.path = tmp_path_factory.mktemp("turns")
        lake.config = lake.path / "pipeline.yaml"
        for day, _ in enumerate(three_days(lake)):
            if day in days_on_sail:
                on_sail(lake)
            else:
                digest = lake.run(logged=True)
                assert digest.succeeded, digest
        lake.forget()
        assert contents(lake.warehouse) == contents(alone.warehouse)


@pytest.mark.engines("sail")
def test_sail_refuses_what_it_would_damage_or_cannot_do(lake):
    assert "needs escaping, such as 'New York'" in refused(
        lake.table("scd1", partition_by=["v"]), "(1, 'New York')"
    )
    assert "Sail has no JDBC" in lake.source({"type": "jdbc", "url": "jdbc:x"}).refusal_of_source()


@pytest.mark.engines("spark", "sail")
def test_an_append_with_arrays_is_repeated_under_its_id(lake):
    lake.table("append").put("(1, array('a'))", execution_id=1)
    for _ in range(2):
        lake.put("(2, array('b', NULL))", execution_id=2)
    assert lake.rows() == [(1, ["a"]), (2, ["b", None])]


@pytest.mark.engines("connect")
def test_a_pipeline_file_names_its_server(lake):
    address = f"sc://{lake.spark.client._builder.endpoint}"
    lake.pipeline({"t.a": {}}, engine={"remote": address, "warehouse": "warehouse"})
    assert process("run", "--config", lake.config).returncode == 0
    assert lake.rows("id") == [(1,)]


def test_a_server_that_does_not_answer_is_named_without_its_token(folder, monkeypatch):
    from pipetree.engines import connect

    monkeypatch.setattr(connect, "_ANSWER_SECONDS", 1)
    address = f"sc://127.0.0.1:{free_port()}/"
    with pytest.raises(Exception, match=f"PT4003 no Spark Connect server answered at {address} within"):
        connect.open_session(f"{address};token=planted", {})


def test_without_java_the_demo_runs_on_sail(tmp_path):
    shutil.copytree(SHOP, tmp_path / "shop", ignore=shutil.ignore_patterns("spark-warehouse"))
    demo = subprocess.run(
        [sys.executable, tmp_path / "shop/demo.py"], env={"PATH": ""}, capture_output=True, text=True
    )
    assert (demo.returncode, demo.stdout.count("10 succeeded")) == (0, 2), demo.stderr
    assert "runs on Sail" in demo.stdout
    history = process("history", "--config", tmp_path / "shop/pipeline.yaml", "--engine", "sail", "--json")
    assert [run["succeeded"] for run in json.loads(history.stdout)] == [1, 10, 10]


LOOP = """
import gc, os, sys
from pipetree import run_pipeline

for run in range(8):
    assert run_pipeline(sys.argv[1]).succeeded
    gc.collect()
    print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
"""


def test_a_loop_of_runs_on_sail_keeps_no_memory(folder):
    folder.write("logic/helper.py", "def double(number):\n    return 2 * number")
    logic = """
        import helper
        from pyspark.sql.functions import udf

        for _ in range(50):
            spark.sql("SELECT 1")
        result = spark.range(1).select(udf(helper.double, "long")("id").alias("id"))
    """
    folder.pipeline({"t.a": {"py": logic}}, engine={"type": "sail"})
    printed = subprocess.check_output([sys.executable, "-c", LOOP, folder.config], env=environment())
    held = list(map(int, printed.split()))
    assert held[7] - held[2] < 5 * 1_000_000
