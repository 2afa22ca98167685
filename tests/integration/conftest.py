import pytest

from pipetree.adapters.spark.launch import launch
from tests.helpers import Folder
from tests.integration.lake import Lake

# Test tables are tiny, so compiling code costs more than it saves.
SMALL_DATA = {
    "spark.master": "local[4]",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:ReservedCodeCacheSize=256m",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.session.timeZone": "UTC",
}
PACKAGES = ["org.apache.hadoop:hadoop-azure:3.5.0", "org.postgresql:postgresql:42.7.15"]


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("session"))
    folder.pipeline({"t.a": {}}, engine={"conf": SMALL_DATA, "packages": PACKAGES})
    session, stop = launch(folder.load().pipeline)
    yield session
    stop()


@pytest.fixture
def lake(spark, tmp_path):
    lake = Lake(spark, tmp_path)
    yield lake
    lake.forget()
