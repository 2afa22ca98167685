"""Kills the example's second day at random instants, and resumes it: `python -m tests.soak.kills COUNT SEED`."""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.helpers import SHOP
from tests.integration.comparing import contents


def start(folder, *flags):
    command = [sys.executable, "-m", "pipetree", "run", *flags]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(run):
    log = run.communicate()[1]
    assert run.returncode == 0, log


def second_day(first, folder):
    """The run, once it has recorded its start."""
    shutil.copytree(first, folder)
    shutil.copytree(SHOP / "data/day2", folder / "landing", dirs_exist_ok=True)
    run = start(folder)
    assert any("table(s)" in line for line in run.stderr)
    return run


def main(count, seed, root):
    draw, first = random.Random(seed), root / "first"
    shutil.copytree(SHOP, first, ignore=shutil.ignore_patterns("spark-warehouse", "landing"))
    shutil.copytree(SHOP / "data/day1", first / "landing")
    finish(start(first))
    run, started = second_day(first, root / "clean"), time.monotonic()
    assert any("gold.conversion succeeded" in line for line in run.stderr)
    seconds = time.monotonic() - started
    finish(run)
    for number in range(count):
        run, delay = second_day(first, folder := root / str(number)), draw.uniform(0, seconds)
        time.sleep(delay)
        # Half of the time the JVM dies too; otherwise it may still commit.
        jvms = (
            subprocess.run(["pgrep", "-P", str(run.pid)], capture_output=True).stdout.split()
            if number % 2
            else []
        )
        for pid in (run.pid, *map(int, jvms)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        run.wait()
        finish(start(folder, "--resume"))
        assert contents(folder / "spark-warehouse") == contents(root / "clean/spark-warehouse"), (
            seed,
            number,
        )
        print(f"{number + 1}: killed {delay:.1f}s into {seconds:.1f}s, resumed, and equal", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        main(*map(int, sys.argv[1:]), Path(root))
