"""Loads the same rows from Parquet, CSV and JSON Lines on Sail; and scans ten times as many, without an engine."""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from timing import median_seconds

ROWS = 1_000_000
PIPELINE = """
systems: {{files: {{type: {0}, path: rows.{0}}}}}
bronze: {{tables: {{rows: {{source: {{system: files, object: rows}}, strategy: replace}}}}}}
"""
SCAN = """
import datetime, sys, time
from pipetree.sources.inference.scanner import Scanner

started = time.perf_counter()
with open(sys.argv[1], "rb") as file:
    rows = sum(map(len, Scanner(file.name.endswith("csv"), {}, datetime.UTC).tables(file.name, file)))
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(f"{rows:,} rows in {time.perf_counter() - started:.1f}s and {int(peak) // 1024} MB")
"""


def write(path, rows):
    duckdb.execute(f"""
        COPY (
            SELECT i AS id, 'Customer ' || md5(i::text)[:10] || if(i % 9 = 0, ', Jr.', '') AS name,
                if(i % 50 = 0, NULL, (i * 37 % 1000000) / 100) AS amount, i % 3 = 0 AS is_paid,
                DATE '2026-01-01' + (i % 365)::int AS day, TIMESTAMP '2026-01-01' + to_seconds(i) AS seen_at
            FROM range({rows}) r(i)
        ) TO '{path}'
    """)


with tempfile.TemporaryDirectory() as folder:
    seconds = {}
    for form in ("parquet", "csv", "json"):
        write(f"{folder}/rows.{form}", ROWS)
        config = Path(folder, "pipeline.yaml")
        config.write_text(PIPELINE.format(form))
        seconds[form] = median_seconds(
            "run", "--config", config, "--engine", "sail", "--warehouse", f"{folder}/{form}"
        )
        print(
            f"{form}: {seconds[form]:.1f}s, {seconds[form] / seconds['parquet']:.2f} times Parquet",
            flush=True,
        )
    for form in ("csv", "json"):
        for rows in (ROWS, 10 * ROWS):
            write(path := f"{folder}/rows.{form}", rows)
            print(
                f"{form}, the reader alone:",
                subprocess.check_output([sys.executable, "-c", SCAN, path], text=True),
                end="",
            )
