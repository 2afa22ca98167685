"""Times whole processes."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def median_seconds(*arguments, repeats=5):
    def once():
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "pipetree", *map(str, arguments)], check=True, capture_output=True
        )
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(repeats))


def in_a_folder(measure, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        return measure(*arguments, Path(folder))
