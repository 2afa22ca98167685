"""Runs a second of `pipetree simulate` on the ten tables of the example, on all cores, start-up included."""

from pathlib import Path

from timing import median_seconds

RUNS = 10_000

seconds = median_seconds(
    "simulate", "--config", Path(__file__).parents[1] / "examples/shop/pipeline.yaml", "--runs", RUNS
)
print(f"simulate: {RUNS / seconds:,.0f} runs a second")
