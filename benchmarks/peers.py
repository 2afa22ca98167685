"""Times the second day of each workload as whole processes, in turn: `peers.py [WORKLOAD…] [--only NAME…]`."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from contenders import CONTENDERS, install
from deltalake import DeltaTable
from workloads import Merge, Tree

LARGE = ["pipetree", "floor", "pipetree-meta, tuned", "dbt-spark, tuned"]
PLAN = [
    (Tree(), [name for name in CONTENDERS if "untuned" not in name]),
    *((Merge(strategy), LARGE) for strategy in ("scd1", "scd2")),
    *((Merge(strategy, 20_000_000), ["pipetree", "pipetree, untuned"]) for strategy in ("scd1", "scd2")),
]


def run(contender, folder):
    """Its seconds, and the most megabytes that its Python process held."""
    started, peak = time.perf_counter(), 0
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(contender.command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) // 1024 for line in lines if line.startswith("VmHWM"))])
            time.sleep(0.02)
    assert process.returncode == 0, (folder / "log").read_text()[-4000:]
    return time.perf_counter() - started, peak


def fingerprint(folder, tables):
    found = {}
    for table in tables:
        rows = DeltaTable(folder / "spark-warehouse" / table.fqn.replace(".", ".db/")).to_pyarrow_dataset()
        current = "_is_current" if "_is_current" in rows.schema.names else "dbt_valid_to IS NULL"
        values = [*table.columns.split(), *([current] if table.strategy == "scd2" else [])]
        query = f"SELECT count(*), sum(hash(concat_ws('|', {', '.join(values)}))) FROM rows"
        found[table.fqn] = duckdb.from_arrow(rows).query("rows", query).fetchone()
    return found


def compare(workload, names, repeats, root):
    times, results = {name: [] for name in names}, {}
    for number, name in enumerate(names):
        (folder := root / str(number)).mkdir()
        CONTENDERS[name].write_project(folder, workload.tables)
        workload.write_day(folder, 1)
        run(CONTENDERS[name], folder)
        workload.write_day(folder, 2)
        folder.rename(root / f"{number}.day1")
    for _ in range(repeats):
        for number, name in enumerate(names):
            folder = shutil.copytree(root / f"{number}.day1", root / str(number))
            times[name].append(run(CONTENDERS[name], folder))
            results[name] = fingerprint(folder, workload.tables)
            print(f"  {name}: {times[name][-1][0]:.1f}s", file=sys.stderr)
            assert results[name] == results[names[0]], f"{name} and {names[0]} differ: {results}"
            shutil.rmtree(folder)
    for name, runs in times.items():
        seconds, megabytes = zip(*runs, strict=True)
        spread = " ".join(f"{each:.1f}" for each in seconds)
        print(
            f"{workload.name:8} {name:22} {statistics.median(seconds):6.1f}s ({spread}), Python {max(megabytes)} MB",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    plan = [
        (each, given.only or names) for each, names in PLAN if each.name in (given.workloads or [each.name])
    ]
    for venv in {CONTENDERS[name].venv for _, names in plan for name in names}:
        install(venv)
    for workload, names in plan:
        with tempfile.TemporaryDirectory() as root:
            compare(workload, names, given.repeats, Path(root))
