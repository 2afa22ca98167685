import subprocess
import sys
from importlib.util import find_spec

import pyspark
import pytest

from pipetree.engines.connect import open_session
from pipetree.engines.jvm.launch import launch
from pipetree.engines.jvm.settings import spark_jars
from pipetree.engines.sail.launch import launch_sail
from pipetree.engines.versions import PYSPARK
from tests.helpers import Folder
from tests.integration.lake import Lake
from tests.integration.servers import free_port

ENGINES = ("spark", "connect", "sail")
IS_SPARK_3 = PYSPARK[0] == 3
UTC = {"spark.sql.session.timeZone": "UTC"}
HADOOP = next(jar for jar in spark_jars() if jar.name.startswith("hadoop-client-api")).stem.rpartition("-")[2]
PACKAGES = [f"org.apache.hadoop:hadoop-azure:{HADOOP}", "org.postgresql:postgresql:42.7.15"]
SERVER = """
import sys
from pipetree.engines.jvm.launch import launch
from pipetree.graph.project import load_project

_, stop = launch(load_project(sys.argv[1]).pipeline)
print("ready", flush=True)
sys.stdin.read()
stop()
"""


def pytest_addoption(parser):
    parser.addoption("--engines", default=",".join(ENGINES))


def pytest_generate_tests(metafunc):
    """A test runs on the engines that its `engines` mark names, and otherwise on Spark and Sail."""
    if "engine" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("engines") or pytest.mark.engines("spark", "sail")
        slow = [pytest.param(name, marks=pytest.mark.soak) for name in mark.kwargs.get("soak", ())]
        metafunc.parametrize("engine", [*mark.args, *slow], indirect=True, scope="session")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """pyspark holds one kind of session at a time, so each engine's tests run together."""

    def engine_of(item):
        return (getattr(item, "callspec", None) and item.callspec.params.get("engine")) or "sail"

    def can_run(item):
        """On an older Spark, as in `make soak`."""
        lacking = {"with_sail": not find_spec("pysail"), "spark_4": IS_SPARK_3}
        return not any(item.get_closest_marker(mark) for mark in lacking if lacking[mark])

    wanted = config.getoption("--engines", ",".join(ENGINES)).split(",")
    own = [item for item in items if "integration" in item.path.parts]
    kept = sorted(
        (item for item in own if engine_of(item) in wanted and can_run(item)),
        key=lambda item: (ENGINES.index(engine_of(item)), item.path),
    )
    items[:] = [item for item in items if "integration" not in item.path.parts] + kept


@pytest.fixture(scope="session")
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def spark(engine, tmp_path_factory):
    def project(**conf):
        folder = Folder(tmp_path_factory.mktemp("session"))
        conf |= UTC | {"spark.master": "local[4]", "spark.sql.shuffle.partitions": "2"}
        packages = PACKAGES
        if IS_SPARK_3:
            # As the platforms hand it in.
            conf["spark.sql.ansi.enabled"] = "false"
            # Or its own CSV reader, with which ours is compared, fails on times that Spark 2 read otherwise.
            conf["spark.sql.legacy.timeParserPolicy"] = "CORRECTED"
            if engine == "connect":
                packages = [*packages, f"org.apache.spark:spark-connect_2.12:{pyspark.__version__}"]
        folder.pipeline({"t.a": {}}, engine={"conf": conf, "packages": packages, "tuning": "small"})
        return folder

    if engine != "connect":
        session, stop = launch(project().load().pipeline) if engine == "spark" else launch_sail(UTC)
        yield session
        stop()
        return
    port = free_port()
    binding = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    config = project(**{"spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin"}, **binding).config
    with subprocess.Popen(
        [sys.executable, "-c", SERVER, config], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        assert server.stdout.readline() == b"ready\n"
        session, stop = open_session(f"sc://127.0.0.1:{port}", {})
        yield session
        stop()


@pytest.fixture
def lake(spark, engine, tmp_path):
    lake = Lake(spark, tmp_path, engine)
    yield lake
    lake.set_zone("UTC")
    lake.forget()
