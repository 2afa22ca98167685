"""Histories of arrivals, faults and crashes, played on the production protocol for incremental sources."""

import random
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pipetree import PipetreeError, run_pipeline
from pipetree.adapters.base import Table
from pipetree.executor.incremental import Position, Report, load_new
from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.faults import POINTS, Fault
from pipetree_fakes.history import Row, Rows
from pipetree_fakes.runtime import SimulatedCrash
from pipetree_fakes.scenario import Node, Scenario

TABLE = "t.feed"
_PROJECT = Scenario((Node(TABLE, "append"),)).project()
Load = Callable[..., Report]


class ArrivalsAdapter(FakeAdapter):
    """Its table takes numbered items: files, or rows. They arrive in any order, so a position lists them."""

    def __init__(self, *faults: Fault, seed: int, load: Load) -> None:
        super().__init__(*faults, seed=seed)
        self.arrived: list[int] = []
        self.unreadable: set[int] = set()
        self._load = load

    def run_table(self, table: Table, *, execution_id: int, init: bool = False) -> dict[str, Any]:
        return self._load(self.store, table.fqn, self, execution_id, init, self.runtime.now)

    def delete_by_execution_id(self, table: Table, execution_id: int) -> None:
        """As on Spark, where the protocol alone makes an incremental table safe to repeat."""

    def already_written(self, table: Table, execution_id: int) -> bool:
        return False

    def is_stored(self) -> bool:
        return bool(self.engine.logs[TABLE])

    def check_adoption(self) -> None:
        assert not self.engine.rows(TABLE), "rows were stored with no record of them"

    def holds(self, execution_id: int) -> bool:
        found = any(row.execution_id == execution_id for row in self.engine.rows(TABLE))
        self.engine.sleep(0.1)
        return found

    def advance(self, start: Position) -> Position:
        self.engine.sleep(0.1)
        return sorted({*(start or ()), *self.arrived}) or start

    def write(
        self, start: Position, end: Position, execution_id: int, init: bool, before_commit: Callable[[], None]
    ) -> Report:
        items = sorted(set(end or ()) - set(start or ()))
        self.engine.sleep(0.1)
        if self.unreadable.intersection(items):
            raise ValueError("a file is malformed")
        before_commit()

        def change(stored: Rows) -> Rows:
            kept = () if init else tuple(row for row in stored if row.execution_id != execution_id)
            return kept + tuple(Row(execution_id, item) for item in items)

        self._transact(TABLE, "write", execution_id, change)
        return {"rows_written": len(items)}


def play_arrivals(seed: int, load: Load = load_new) -> str | None:
    """A witness if an item is lost or doubled once the faults have healed, and one more run has followed."""
    draw = random.Random(seed)
    rate = draw.choice((0.1, 0.4, 0.7))
    faults = [
        Fault(
            TABLE,
            draw.choice((TimeoutError, TimeoutError, ValueError))("injected"),
            draw.choice(POINTS),
            attempts=[n],
        )
        for n in range(1, 12)
        if draw.random() < rate
    ]
    fake = ArrivalsAdapter(*faults, seed=seed, load=load)
    fake.store.failures = [
        draw.choice(("before", "after", "late")) if draw.random() < rate / 2 else None for _ in range(16)
    ]
    items = draw.sample(range(100), 20)

    def arrive(readable: bool = True) -> None:
        fake.arrived.append(items.pop())
        fake.unreadable.update(() if readable else fake.arrived[-1:])

    def run(**options: Any) -> bool:
        return run_pipeline(_PROJECT, adapter=fake, runtime=fake.runtime, **options).succeeded

    for _ in range(draw.randint(1, 5)):
        for _ in range(draw.randint(0, 3)):
            # Some while the run is under way.
            fake.runtime.later(draw.choice((0, 1 + draw.random() * 4)), arrive)
        if draw.random() < 0.1:
            arrive(readable=False)
        fake.runtime.crash_after(draw.randrange(25) if draw.random() < 0.4 else None)
        again = {"execution_id": fake.engine.runs[-1].run.execution_id} if fake.engine.runs else {}
        with suppress(SimulatedCrash, PipetreeError):
            run(
                **draw.choice(
                    ({}, {}, {}, again, {"resume": True} if fake.store.names("runs") else {}, {"init": True})
                )
            )
        if draw.random() < 0.5:
            fake.arrived = [item for item in fake.arrived if item not in fake.unreadable]
        fake.unreadable.clear()
    fake.heal()
    run()
    fake.runtime.settle()
    if not run():
        return f"a run without faults failed\n{fake.timeline()}"
    stored, wanted = Counter(row.number for row in fake.rows(TABLE)), Counter(fake.arrived)
    return (
        None
        if stored == wanted
        else f"lost {list(wanted - stored)}, doubled {list(stored - wanted)}\n{fake.timeline()}"
    )
