"""Sail's side, in a process of its own, since pyspark holds one kind of session at a time."""

import json
import pickle
import sys
from pathlib import Path

from pipetree import run_pipeline
from pipetree.adapters.spark import SparkAdapter
from pipetree.api import opened
from pipetree.graph.project import load_project
from tests.differential import packs
from tests.differential.outcomes import outcome, query


def screen(folder):
    config, cases = folder / "pipeline.yaml", json.loads((folder / "cases.json").read_text())
    assert run_pipeline(config, vars={"day": 0}, warehouse=folder / "sail").succeeded
    with opened(SparkAdapter(), load_project(config, vars={"day": 0}, warehouse=folder / "sail")) as adapter:
        engine = adapter.house.engine
        for name in ("tame", "wild"):
            engine.catalog.find(f"t.{name}")
            engine.in_session_zone(engine.table(f"t.{name}")).createOrReplaceTempView(name)

        def computed(case):
            frame = engine.spark.sql(query(*case))
            return engine.truly_typed(frame), engine.doubts(frame)

        return [outcome(computed, case) for case in cases]


if __name__ == "__main__":
    step, folder = sys.argv[1], Path(sys.argv[2])
    found = screen(folder) if step == "screen" else packs.load(folder / "pipeline.yaml", folder / "sail")
    (folder / f"{step}.pickle").write_bytes(pickle.dumps(found))
