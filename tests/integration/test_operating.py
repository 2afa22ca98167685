"""Timeouts, signals, locks, --resume and the run log on a real engine."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from pipetree.executor.retry import RetryPolicy
from tests.helpers import environment, statuses

pytestmark = pytest.mark.engines("spark", "connect", "sail")

ENDLESS = "SELECT max(xxhash64(a.id, b.id)) AS id FROM range(100000) a CROSS JOIN range(10000000) b"


def test_a_timeout_ends_the_engines_job_without_a_commit(lake):
    lake.table("append", timeout=3)
    result = lake.attempt(ENDLESS, retry_policy=RetryPolicy(max_attempts=1))
    # Had the job gone on, the note would be `outcome unknown`.
    assert (result.error_type, result.notes, lake.versions()) == ("TimeoutError", (), 0)


def test_a_signal_then_resume_and_the_run_log_of_both(lake):
    tables = {
        "t.a": {"strategy": "append"},
        "t.b": {"sql": ENDLESS, "depends_on": ["a"]},
        "t.c": {"depends_on": ["b"]},
    }
    lake.pipeline(tables | {"t.d": {}})

    def interrupt(event):
        if getattr(event, "fqn", None) == "t.b" and hasattr(event, "attempt"):
            threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()

    digest = lake.run(observer=interrupt, exclude="d", logged=True)
    assert statuses(digest) == {"a": "succeeded", "d": "skipped", "b": "failed", "c": "upstream_failed"}
    assert (digest.results["t.b"].error_type, digest.results["t.b"].notes) == ("Interrupted", ())
    assert "1 succeeded, 1 failed, 1 upstream_failed" in lake.cli("history").stdout
    assert "stopped by SIGINT" in lake.cli("history", digest.execution_id).stdout
    lake.write("logic/t_b.sql", "SELECT 1 AS id")
    assert (lake.cli("run", "--resume").exit_code, lake.rows("id")) == (0, [(1,)])
    (run,) = json.loads(lake.cli("history", "--json").stdout)
    assert (run["execution_id"], run["succeeded"], run["rows_written"]) == (digest.execution_id, 3, 3)
    assert len(lake.rows("status", "_meta.pipeline_run_log")) == 4


def start(lake, *flags):
    command = [sys.executable, "-m", "pipetree", "run", "--config", lake.config, "--json", *flags]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment()
    )


@pytest.mark.engines("spark")
def test_a_second_run_is_refused_and_sigterm_leaves_no_jvm(lake):
    slow = {"sql": ENDLESS, "depends_on": ["a"]}
    lake.pipeline({"t.a": {"strategy": "append"}, "t.b": slow}, engine={"warehouse": "warehouse"})
    with start(lake) as first:
        assert any("t.b started" in line for line in first.stderr)
        (jvm,) = subprocess.check_output(["pgrep", "-P", str(first.pid)]).split()
        second = lake.cli("run")
        first.terminate()
        digest = json.load(first.stdout)
    assert (
        second.exit_code,
        f"PT4007 run {digest['execution_id']} (process {first.pid})" in second.stderr,
    ) == (1, True)
    assert (first.returncode, digest["tables"]["t.b"]["error_type"], lake.rows("id")) == (
        1,
        "Interrupted",
        [(1,)],
    )
    assert not os.path.exists(f"/proc/{int(jvm)}")
