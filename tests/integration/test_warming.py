"""What a JVM that has just started does on the side."""

import re
import subprocess
import sys
import threading

import pytest

from pipetree.engines.classic import ClassicEngine
from pipetree.engines.jvm.jars import cache_file
from pipetree.engines.jvm.settings import settings
from pipetree.platforms import LocalPlatform
from tests.helpers import environment, statuses

pytestmark = pytest.mark.engines("spark")

START_AND_STOP = """
import sys
from pipetree.engines.jvm.launch import launch
from pipetree.graph.project import load_project

launch(load_project(sys.argv[1]).pipeline)[1]()
"""


def test_a_start_loads_the_classes_of_the_last_one_and_outlives_a_damaged_list(lake, monkeypatch):
    (temporary := lake.path / 'it\'s a "temporary" folder').mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("XDG_CACHE_HOME", str(lake.path / "cache"))
    lake.pipeline({"t.a": {}})
    listed = cache_file(settings(lake.load().pipeline, LocalPlatform())["spark.jars.packages"], "classes")
    listed.parent.mkdir(parents=True)
    unused = "org/apache/spark/ml/Pipeline"
    listed.write_bytes(b"no/such/Class\n\xff;\n" * 100 + unused.encode())
    command = [sys.executable, "-c", START_AND_STOP, lake.config]
    started = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert (started.returncode, started.stderr) == (0, "")
    # The JVM lists only what it has loaded.
    names = listed.read_text().split()
    assert {unused, "org/apache/spark/sql/SparkSession"} <= set(names)
    assert [name for name in names if re.search(r"\$Proxy\d|no/such", name)] == []
    assert list(temporary.glob("pipetree*")) == []


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_the_run_log_is_read_beside_the_tables_and_a_failure_there_is_harmless(lake, monkeypatch):
    asked = threading.Event()

    def warm(engine, fqn):
        assert fqn == "_meta.pipeline_run_log"
        asked.set()
        raise OSError("storage is down")

    monkeypatch.setattr(ClassicEngine, "is_cold", True)
    monkeypatch.setattr(ClassicEngine, "warm", warm)
    lake.pipeline({"t.a": {}})
    waited = []
    digest = lake.run(logged=True, observer=lambda event: waited or waited.append(asked.wait(30)))
    assert (waited, statuses(digest)) == ([True], {"a": "succeeded"})
    assert lake.rows("status", "_meta.pipeline_run_log") == [("succeeded",)]
