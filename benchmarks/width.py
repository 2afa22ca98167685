"""Merges one changed row into a table of ten, at several widths, as whole processes. Arguments name the engines."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PIPELINE = """
systems: {{files: {{type: csv, path: rows.csv}}}}
bronze: {{tables: {{rows: {{source: {{system: files, object: rows}}, business_key: [id], {}}}}}}}
"""
KINDS = {
    "scd2": ("strategy: scd2", (30, 300)),
    "scd1": ("strategy: scd1", (30, 300)),
    "scd2, any order": ("strategy: scd2, merge: {sequence_by: [seq], any_order: true}", (30, 300)),
    "replace": ("strategy: replace", (30, 300, 2000)),
}


def run(folder, engine, width, day):
    """Seconds, and the megabytes of its largest process."""
    header = ["id", "seq", *(f"c{column}" for column in range(width - 2))]
    rows = (
        [
            key,
            changed := day * (key == 0),
            *((f"v{changed}", column, f"{column}.5")[column % 3] for column in range(width - 2)),
        ]
        for key in range(10)
    )
    (folder / "rows.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    started, command = time.perf_counter(), [sys.executable, "-m", "pipetree", "run", "--engine", engine]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"the run in {folder} failed"
    return time.perf_counter() - started, usage.ru_maxrss // 1024


for engine in sys.argv[1:] or ("sail", "spark"):
    for kind, (keys, widths) in KINDS.items():
        narrowest = None
        for width in widths:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "pipeline.yaml").write_text(PIPELINE.format(keys))
                _, *merges = (run(Path(folder), engine, width, day) for day in range(4))
            seconds, megabytes = map(statistics.median, zip(*merges, strict=True))
            narrowest = narrowest or seconds
            print(
                f"{engine}, {kind}, {width} columns: {seconds:.1f}s, {seconds / narrowest:.1f} times; {megabytes} MB",
                flush=True,
            )
