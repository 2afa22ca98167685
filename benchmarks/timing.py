"""Times whole processes."""

import statistics
import subprocess
import sys
import time


def median_seconds(*arguments, repeats=5):
    def once():
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "pipetree", *map(str, arguments)], check=True, capture_output=True
        )
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(repeats))
