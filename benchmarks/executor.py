"""The executor's time for each of 10,000 tables that do nothing, on threads."""

import random
import statistics
import time

from pipetree import run_pipeline
from pipetree_fakes import FakeAdapter
from pipetree_fakes.scenario import Node, Scenario

TABLES = 10_000

draw = random.Random(0)
nodes = (
    Node(f"t.t{n}", parents=tuple({f"t.t{draw.randrange(n)}" for _ in range(2 if n else 0)}))
    for n in range(TABLES)
)
project = Scenario(tuple(nodes)).project()


def once():
    started = time.perf_counter()
    assert run_pipeline(project, adapter=FakeAdapter(rows=0)).succeeded
    return time.perf_counter() - started


print(f"executor: {statistics.median(once() for _ in range(5)) * 1000 / TABLES:.2f} ms a table")
