"""Seconds of the example's second day on Sail, as a whole process."""

import shutil
import statistics
import tempfile
from pathlib import Path

from timing import median_seconds

SHOP = Path(__file__).parents[1] / "examples/shop"


def second_day():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SHOP, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("spark-warehouse"))
        for day in (1, 2):
            shutil.copytree(SHOP / f"data/day{day}", f"{folder}/landing", dirs_exist_ok=True)
            seconds = median_seconds(
                "run", "--config", f"{folder}/pipeline.yaml", "--engine", "sail", repeats=1
            )
        return seconds


print(f"the example's second day on Sail: {statistics.median(second_day() for _ in range(5)):.2f}s")
