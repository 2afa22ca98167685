"""Stand-ins for what Databricks and Fabric do otherwise."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from pipetree.engines.names import SessionNames
from tests.helpers import environment
from tests.integration.test_dimensions import counting


@pytest.fixture
def serverless(lake, monkeypatch):
    def refuse(*arguments, **keywords):
        raise RuntimeError("[NOT_SUPPORTED_WITH_SERVERLESS] it is not supported on serverless compute")

    for name in ("localCheckpoint", "checkpoint", "cache", "persist"):
        monkeypatch.setattr(type(lake.spark.range(1)), name, refuse, raising=False)


@pytest.mark.engines("spark", soak=["connect"])
@pytest.mark.usefixtures("serverless")
def test_where_pinning_is_refused_the_batch_is_held_in_a_table(lake):
    lake.write("a.csv", "id,Order Date,none\n1,2026-01-01,\n-2,2026-01-02,\n")
    source = {"source": {"system": "s", "object": "o", "watermark": "Order Date"}, "strategy": "append"}
    lake.pipeline(
        {
            "t.a": {
                "py": counting(lake, 3),
                "strategy": "scd2",
                "business_key": ["id"],
                "surrogate_key": "sk",
            },
            "t.b": source | {"checks": [{"expect": "id > 0", "on_fail": "quarantine"}]},
            "t.c": {"sql": "SELECT raise_error('its own fault') AS id"},
        },
        systems={"s": {"type": "csv", "path": "a.csv"}},
    )
    results = lake.run().results
    assert (results["t.a"].error, results["t.b"].error) == (None, None)
    assert "its own fault" in results["t.c"].error_message
    assert ((lake.path / "marks").read_text(), lake.rows("id"), lake.rows("id", "t.b")) == (
        "xxx",
        [(0,), (1,), (2,)],
        [(1,)],
    )
    assert [
        row.tableName for row in lake.spark.sql("SHOW TABLES IN t").collect() if "batch" in row.tableName
    ] == []


@pytest.mark.engines("spark")
def test_fabric_has_its_paths_and_needs_schemas(lake, monkeypatch):
    monkeypatch.setitem(
        sys.modules,
        "notebookutils",
        SimpleNamespace(runtime=SimpleNamespace(context={"productType": "Fabric"})),
    )
    # There a relative path starts at the default lakehouse, which is no local folder.
    hadoop = lake.spark._jvm.org.apache.hadoop.fs
    system = hadoop.FileSystem.get(lake.spark._jsc.hadoopConfiguration())
    before = system.getWorkingDirectory()
    system.setWorkingDirectory(hadoop.Path(str(lake.path / "lakehouse")))
    monkeypatch.setattr("pipetree.engines.classic.ClassicEngine._paths_are_local", False)
    lake.write("lakehouse/Files/in/a.csv", "id\n1\n")
    lake.write("beside.csv", "id\n2\n")
    source = {"strategy": "append", "source": {"system": "s", "object": "o"}}
    lake.pipeline(
        {"fabric.a": source, "fabric.b": {"source": {"system": "own", "object": "o"}}},
        systems={
            "s": {"type": "storage_stream", "format": "csv", "path": "Files/in"},
            "own": {"type": "csv", "path": "beside.csv"},
        },
        engine={"state": "Files/state"},
    )
    try:
        with monkeypatch.context() as without_schemas:
            without_schemas.setattr(
                SessionNames, "_run", lambda self, statement: lake.spark.sql("no such feature")
            )
            assert "lakehouse schemas" in lake.run(select="a").results["fabric.a"].error_message
        digest = lake.run()
        assert digest.succeeded, digest
    finally:
        system.setWorkingDirectory(before)
    assert [lake.spark.table(name).select("id").collect() for name in ("fabric.a", "fabric.b")] == [
        [(1,)],
        [(2,)],
    ]
    assert any((lake.path / "lakehouse/Files/state").iterdir())


CLIENT_ONLY = """
import sys
import pyspark

for name in ("SparkContext", "SparkConf"):
    delattr(pyspark, name)
for name in [name for name in sys.modules if name.startswith(("py4j", "pyspark.java_gateway", "pyspark.core"))]:
    sys.modules[name] = None
sys.modules["pyspark.find_spark_home"] = None
pyspark.sql.SparkSession.getActiveSession = lambda: None
from pipetree.cli.main import main

main()
"""


def test_the_adapter_needs_nothing_that_pyspark_client_lacks(folder):
    folder.pipeline({"t.a": {}})
    command = [sys.executable, "-c", CLIENT_ONLY, "run", "--config", folder.config]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert "PT4001 pyspark-client cannot start Spark" in result.stderr
