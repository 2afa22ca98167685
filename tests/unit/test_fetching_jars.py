"""Two Ivys that fill one cache spoil each other's downloads."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipetree.engines.jvm import launch as launching
from pipetree.engines.jvm.jars import cache_file
from pipetree.engines.jvm.settings import settings
from pipetree.errors import PipetreeError
from pipetree.platforms import LocalPlatform


@pytest.fixture
def pipeline(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder.path / "cache"))
    # A start sets these, and two threads may not put them back.
    monkeypatch.setenv("PYSPARK_PYTHON", "python")
    monkeypatch.setenv("SPARK_DIST_CLASSPATH", "")
    monkeypatch.setattr(launching, "_check_java", lambda: None)
    folder.pipeline({"t.a": {}})
    return folder.load().pipeline


def two_starts(pipeline, monkeypatch, patience):
    """For each, whether its JVM started while the other's did."""
    together, outcomes = threading.Barrier(2, timeout=patience), []

    def launch_gateway(*_):
        try:
            together.wait()
            outcomes.append("together")
        except threading.BrokenBarrierError:
            outcomes.append("alone")
        raise RuntimeError("no JVM in this test")

    def start(_):
        with pytest.raises(PipetreeError, match="no JVM in this test"):
            launching.launch(pipeline)

    monkeypatch.setattr(launching, "launch_gateway", launch_gateway)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(start, range(2)))
    return outcomes


def test_starts_that_fetch_jars_take_turns(pipeline, monkeypatch):
    assert two_starts(pipeline, monkeypatch, patience=1) == ["alone", "alone"]


def test_starts_that_have_their_jars_do_not_wait(pipeline, monkeypatch):
    remembered = cache_file(settings(pipeline, LocalPlatform())["spark.jars.packages"], "json")
    remembered.parent.mkdir(parents=True)
    remembered.write_text(json.dumps([__file__]))
    assert two_starts(pipeline, monkeypatch, patience=30) == ["together", "together"]


def test_a_cache_that_cannot_be_written_stops_no_start(pipeline, folder, monkeypatch):
    (folder.path / "cache").write_text("a file, not a folder")
    assert two_starts(pipeline, monkeypatch, patience=30) == ["together", "together"]
