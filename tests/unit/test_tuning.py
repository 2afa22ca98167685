import os

import pytest

from pipetree.engines.jvm.settings import settings
from pipetree.platforms import LocalPlatform


def chosen(folder, size, **engine):
    source = {"source": {"system": "s", "object": "x"}}
    folder.pipeline({"t.a": source}, systems={"s": {"type": "csv", "path": "in/*.csv"}}, engine=engine)
    folder.write("in/a.csv", "")
    os.truncate(folder.path / "in/a.csv", size)
    return settings(folder.load().pipeline, LocalPlatform())


@pytest.mark.parametrize(
    ("size", "engine", "generates_code", "optimises"),
    [
        (10, {}, False, False),
        (10**8, {}, True, False),
        (10**9, {}, True, True),
        (10**9, {"tuning": "small"}, False, False),
        (10, {"tuning": "large"}, True, True),
        (10, {"tuning": "none"}, True, True),
        (10, {"master": "spark://cluster:7077"}, True, True),
        (10, {"warehouse": "s3a://lake/warehouse"}, True, True),
    ],
)
def test_settings_follow_the_size_of_the_input(folder, size, engine, generates_code, optimises):
    given = chosen(folder, size, **engine)
    assert ("spark.sql.codegen.wholeStage" not in given) == generates_code
    assert ("TieredStopAtLevel" not in given.get("spark.driver.extraJavaOptions", "")) == optimises


def test_the_users_own_settings_win(folder):
    own = {"spark.sql.adaptive.enabled": "true", "spark.driver.extraJavaOptions": "-XX:+UseG1GC"}
    given = chosen(folder, 10, conf=own)
    assert given["spark.sql.adaptive.enabled"] == "true"
    assert [each for each in given["spark.driver.extraJavaOptions"].split() if "GC" in each] == [
        "-XX:+UseG1GC"
    ]


@pytest.mark.parametrize(
    ("size", "engine", "verifies"),
    [
        (10, {}, False),
        (10**8, {}, True),
        (10, {"packages": ["their:own:1"]}, True),
        (10, {"conf": {"spark.jars": "own.jar"}}, True),
        (10, {"conf": {"spark.driver.extraClassPath": "own.jar"}}, True),
    ],
)
def test_bytecode_is_verified_unless_the_run_is_small_and_every_jar_is_ours(folder, size, engine, verifies):
    assert (
        "-BytecodeVerification" not in chosen(folder, size, **engine)["spark.driver.extraJavaOptions"]
    ) == verifies


@pytest.mark.parametrize(("last_commit", "optimises"), [(0, True), (2**40, False)])
def test_what_a_run_leaves_alone_does_not_count(folder, last_commit, optimises):
    chosen(folder, 10**9)
    os.truncate(folder.write("spark-warehouse/t.db/a/rows.parquet", ""), 10**9)
    given = settings(folder.load().pipeline, LocalPlatform(), {"t.a": last_commit})
    assert ("TieredStopAtLevel" not in given["spark.driver.extraJavaOptions"]) == optimises
    assert "spark.sql.codegen.wholeStage" not in given
