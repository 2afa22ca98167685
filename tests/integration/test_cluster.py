"""A standalone master with two workers on loopback, and a session that its user owns."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow.compute as pc
import pyspark
import pytest

from pipetree.engines.jvm.settings import DELTA, _delta_package
from tests.helpers import SHOP, environment, process
from tests.integration.comparing import contents, read
from tests.integration.servers import free_port

pytestmark = pytest.mark.soak

HOME = Path(pyspark.__file__).parent
QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
CONF = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": QUICK,
    "spark.executor.extraJavaOptions": QUICK,
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
}
ENV = {
    "SPARK_HOME": str(HOME),
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_SCALA_VERSION": "2.13",
    "PYSPARK_PYTHON": sys.executable,
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port, daemons = tmp_path_factory.mktemp("cluster"), free_port(), []

    def start(name, ready, *arguments):
        command = [
            HOME / "bin/spark-class",
            f"org.apache.spark.deploy.{name}",
            "--host",
            "127.0.0.1",
            "--webui-port",
            "0",
        ]
        env = environment() | ENV | {"SPARK_DAEMON_JAVA_OPTS": f"{QUICK} -Dspark.master.rest.enabled=false"}
        daemon = subprocess.Popen(
            [*command, *map(str, arguments)],
            env=env,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        daemons.append(daemon)
        assert any(ready in line for line in daemon.stderr)
        subprocess.Popen(["cat"], stdin=daemon.stderr, stdout=subprocess.DEVNULL)

    try:
        start("master.Master", "ALIVE", "--port", port)
        for number in range(2):
            start(
                "worker.Worker",
                "registered with master",
                "-c",
                1,
                "-m",
                "2g",
                "-d",
                folder / str(number),
                f"spark://127.0.0.1:{port}",
            )
        yield f"spark://127.0.0.1:{port}", daemons[1:]
    finally:
        for daemon in daemons:
            with suppress(ProcessLookupError):
                os.killpg(daemon.pid, signal.SIGKILL)


def test_the_example_through_spark_submit(cluster, tmp_path):
    shop = shutil.copytree(
        SHOP, tmp_path / "shop", ignore=shutil.ignore_patterns("spark-warehouse", "landing")
    )
    shutil.copytree(shop / "data/day1", shop / "landing")
    entry = subprocess.check_output([sys.executable, "-m", "pipetree.submit"], text=True).strip()
    options = [word for pair in CONF.items() for word in ("--conf", "=".join(pair))]
    command = [
        HOME / "bin/spark-submit",
        "--master",
        cluster[0],
        "--packages",
        _delta_package(),
        *options,
        entry,
        "run",
    ]
    submitted = subprocess.run(command, cwd=shop, env=environment() | ENV, capture_output=True, text=True)
    assert (submitted.returncode, "10 succeeded" in submitted.stdout) == (0, True), submitted.stdout[-3000:]
    process("run", "--engine", "sail", "--warehouse", "on-sail", cwd=shop)
    assert contents(shop / "spark-warehouse") == contents(shop / "on-sail")


def test_a_worker_dies_in_the_middle_of_a_merge(cluster, folder):
    # The merge's first job has the batch pinned on both workers. The thread kills one as soon as a later job runs.
    logic = """
        import os, signal, threading, time

        tracker, group = spark.sparkContext.statusTracker(), spark.sparkContext.getLocalProperty("spark.jobGroup.id")

        def kill():
            while not any("MERGE" in str(job.description()) for job in active(tracker, group)):
                time.sleep(0.05)
            os.killpg(int(vars["worker"]), signal.SIGKILL)

        def active(tracker, group):
            store = spark._jsc.sc().statusStore()
            return [store.job(each) for each in tracker.getActiveJobsIds() if each in tracker.getJobIdsForGroup(group)]

        if not os.path.exists(mark := __file__ + ".killed"):
            open(mark, "w").close()
            threading.Thread(target=kill, daemon=True).start()
        result = spark.range(0, 600_000, 6, 4).selectExpr("id", "'new' AS v")
    """
    keys = {"strategy": "scd2", "business_key": ["id"]}
    folder.pipeline({"t.a": keys | {"sql": "SELECT id, 'old' AS v FROM range(500000)"}})
    process("run", "--config", folder.config, "--engine", "sail")
    folder.pipeline({"t.a": keys | {"py": logic}}, engine={"master": cluster[0], "conf": CONF})
    result = process("run", "--config", folder.config, "--json", "--var", f"worker={cluster[1][0].pid}")
    assert (result.returncode, cluster[1][0].poll()) == (0, -signal.SIGKILL), result.stdout
    rows = read(folder.path / "spark-warehouse/t.db/a")
    current = rows.filter(pc.field("_is_current"))
    assert (len(rows), len(current), len(current["id"].unique())) == (600_000, 516_666, 516_666)
    assert len(current.filter(pc.field("v") == "new")) == 100_000


OWN_SESSION = """
import json, sys
from pyspark.sql import SparkSession
from pipetree import run_pipeline

spark = SparkSession.builder.master("local[2]").config(map=json.loads(sys.argv[1])).enableHiveSupport().getOrCreate()
before = spark.conf.getAll
for _ in range(2):
    digest = run_pipeline("pipeline.yaml")
    assert digest.succeeded, digest
changed = spark.conf.getAll.items() ^ before.items()
# Delta sets these in any session that it is used in.
assert all("fieldId" in key or "lastCommitVersion" in key for key, _ in changed), changed
print([spark.table(name).count() for name in ("t.a", "t.b", "_meta.pipeline_run_log")])
print([each.tableType for each in spark.catalog.listTables("t")])
"""


def test_a_session_with_a_hive_metastore_is_used_as_it_is(folder):
    partitioned = {"sql": "SELECT id AS p, 'x' AS v FROM t.a", "partition_by": ["p"]}
    folder.pipeline({"t.a": {"strategy": "append"}, "t.b": partitioned}, engine={"warehouse": "unused"})
    conf = (
        CONF
        | DELTA
        | {"spark.jars.packages": _delta_package(), "spark.sql.warehouse.dir": str(folder.path / "theirs")}
    )
    command = [sys.executable, "-c", OWN_SESSION, json.dumps(conf)]
    result = subprocess.run(command, cwd=folder.path, env=environment(), capture_output=True, text=True)
    assert result.stdout.splitlines()[-2:] == ["[2, 2, 4]", "['MANAGED', 'MANAGED']"], result.stderr[-3000:]
    assert not (folder.path / "unused").exists()
