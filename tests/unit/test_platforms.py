import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from pipetree import PipetreeError
from pipetree.engines import versions
from pipetree.engines.jvm.settings import settings
from pipetree.platforms import LocalPlatform


def located(folder, start, path):
    folder.pipeline({"t.a": {}})
    return replace(folder.load().pipeline, base_dir=Path(start)).locate(path)


@pytest.mark.parametrize(
    ("start", "path", "wanted"),
    [
        ("/Workspace/p", "file:/Workspace/data", "file:/Workspace/data"),
        ("/Workspace/p", "file:///tmp/data", "file:/tmp/data"),
        ("/Workspace/p", "data", "file:/Workspace/p/data"),
        ("/Volumes/c/s/v", "/Workspace/data", "file:/Workspace/data"),
        ("/Volumes/c/s/v", "data", "/Volumes/c/s/v/data"),
        ("/Workspace/p", "/Volumes/c/s/v/state", "/Volumes/c/s/v/state"),
        ("/Workspace/p", "/mnt/lake", "/mnt/lake"),
        ("/dbfs/p", "data", "dbfs:/p/data"),
        ("/Workspace/p", "dbfs:/data", "dbfs:/data"),
    ],
)
def test_paths_on_databricks(folder, monkeypatch, start, path, wanted):
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "16.4")
    assert located(folder, start, path) == wanted


@pytest.mark.parametrize(
    ("path", "wanted"),
    [
        ("Files/state", "Files/state"),
        ("Tables/dbo/a", "Tables/dbo/a"),
        ("../data", "Files/data"),
        ("Filesystem", "Files/proj/Filesystem"),
        ("/lakehouse/default/Files/in", "Files/in"),
        ("file:/tmp/a", "file:/tmp/a"),
        (
            "abfss://w@onelake.dfs.fabric.microsoft.com/l/Files",
            "abfss://w@onelake.dfs.fabric.microsoft.com/l/Files",
        ),
    ],
)
def test_paths_on_fabric(folder, monkeypatch, path, wanted):
    runtime = SimpleNamespace(context={"productType": "Fabric"})
    monkeypatch.setitem(sys.modules, "notebookutils", SimpleNamespace(runtime=runtime))
    assert located(folder, "/lakehouse/default/Files/proj", path) == wanted


@pytest.mark.parametrize(
    ("pyspark", "check", "said"),
    [
        ((3, 4), versions.check_pyspark, "install 3.5 or later"),
        ((4, 2), lambda: versions.check_session("3.4.1-amzn-0"), "runs Spark 3.4.1-amzn-0"),
        ((4, 2), lambda: versions.check_delta("3.3.2"), "install 4.x"),
        ((3, 5), lambda: versions.check_delta("3.1.0"), "install 3.2 or 3.3"),
        ((3, 5), versions.check_sails_client, "install 4.2"),
        ((4, 3), versions.check_sails_client, "install 4.2"),
    ],
)
def test_a_version_that_is_not_supported_gets_one_line(monkeypatch, pyspark, check, said):
    monkeypatch.setattr(versions, "PYSPARK", pyspark)
    with pytest.raises(PipetreeError, match=rf"^PT4009 .*{said}.*$"):
        check()


def test_spark_gets_the_files_zone(folder):
    folder.pipeline({"t.a": {}}, engine={"timezone": "+05:30"})
    assert settings(folder.load().pipeline, LocalPlatform())["spark.sql.session.timeZone"] == "+05:30"


@pytest.mark.parametrize(
    ("engine", "said"),
    [
        ({"timezone": "Europe/Berln"}, "Did you mean 'Europe/Berlin'"),
        ({"timezone": "utc"}, "Did you mean 'UTC'"),
        ({"timezone": "../../etc/passwd"}, "is not a time zone"),
        ({"timezone": "+25:00"}, "is not a time zone"),
        ({"timezone": "UTC", "conf": {"spark.sql.session.timeZone": "CET"}}, "different zones"),
    ],
)
def test_a_wrong_zone_is_refused(folder, engine, said):
    folder.pipeline({"t.a": {}}, engine=engine)
    assert said in str(folder.refusal())
