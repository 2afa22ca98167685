"""A small project in production: its source, its two warehouses, their shared records, and its runs."""

import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from pipetree.api import run_pipeline
from pipetree.errors import PipetreeError
from pipetree.graph.project import Project
from pipetree.storage.records import WarehouseStore
from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.faults import Fault
from pipetree_fakes.history import Numbers
from pipetree_fakes.invariants import Violation
from pipetree_fakes.promises import FEED, PROMISES, WHOLE, Allowances, Night
from pipetree_fakes.runtime import SimulatedCrash
from pipetree_fakes.scenario import Node, Scenario
from pipetree_fakes.store import FakeStore
from pipetree_fakes.timeline import timeline

TIMEOUT = 10


class Site:
    def __init__(self, nodes: tuple[Node, ...], faults: list[Fault], draw: random.Random, seed: int) -> None:
        self.nodes, self.draw = nodes, draw
        self.seconds = {FEED: 1.0}
        self.fake = fake = FakeAdapter(*faults, rows={FEED: 0}, seconds=self.seconds, seed=seed)
        fake.engine.short_wait, fake.keys = 0.1, 2
        self.source, self.records = fake.source(FEED), FakeStore(fake.engine)
        self.backups: list[dict[str, dict[str, Any]]] = []
        self.allow_init = True
        self.last: Night | None = None
        self.violations: list[Violation] = []
        self.allowances: defaultdict[str, Allowances] = defaultdict(Allowances)
        self._has_shared_state = draw.random() < 0.3
        self._due: dict[tuple[str, int], Numbers] = {}
        self._remarks: list[tuple[float, str]] = []
        self._stores = {name: WarehouseStore(self.records, name) for name in ("prod", "dev")}
        self._dev_records = FakeStore(fake.engine)
        self.use("prod")

    @property
    def allowed(self) -> Allowances:
        return self.allowances[self.fake.warehouse]

    @property
    def has_failed(self) -> bool:
        return self.last is not None and not self.last.succeeded

    def allow_for_old_records(self) -> None:
        """In each warehouse whose records are in `records`."""
        for name in ("prod", "dev") if self._has_shared_state else ("prod",):
            allowed = self.allowances[name]
            allowed.may_refuse = allowed.may_reject_again = allowed.has_old_records = True
            allowed.resized.clear()

    def withdraw(self, numbers: set[int]) -> None:
        files = self.source.files
        self.source.files = {path: file for path, file in files.items() if file.number not in numbers}
        self._due = {
            key: tuple([each for each in due if each not in numbers]) for key, due in self._due.items()
        }

    def use(self, warehouse: str) -> None:
        own = self.records if warehouse == "prod" else self._dev_records
        self.fake.warehouse = warehouse
        self.fake.store = self._stores[warehouse] if self._has_shared_state else own

    def note(self, event: str) -> None:
        self.fake.engine.reached[event] += 1
        self._remarks.append((self.fake.runtime.now(), event))

    def run(self, **options: Any) -> Night | None:
        """None if it was refused before it began."""
        fake, due, digest = self.fake, self.source.numbers(), None
        runs = len(fake.engine.runs)
        if fake.warehouse == "dev":
            self.note(
                "a run in dev, "
                + ("with the same state folder" if self._has_shared_state else "in the session")
            )
        with suppress(SimulatedCrash, PipetreeError):
            digest = run_pipeline(self.project(), adapter=fake, runtime=fake.runtime, **options)
        if len(fake.engine.runs) == runs:
            return None
        record = fake.engine.runs[-1]
        due = self._due.setdefault((fake.warehouse, record.run.execution_id), due)
        night = Night(fake, record, digest, due, self.allowed)
        self.allowed.may_lose_rejects |= (
            record.run.id_may_be_used and fake.engine.reached["a table is restored"] > 1
        )
        if record.run.init:
            # After a failed first load, nothing records what the table held before this.
            self.allowed.may_refuse |= self.has_failed or not night.succeeded
            self.allowed.may_reject_again = True
            self.allowed.resized.clear()
        self.judge(night)
        return night

    def judge(self, night: Night) -> None:
        self.violations += [Violation(each.__name__, witness) for each in PROMISES for witness in each(night)]

    def project(self) -> Project:
        return _project(self.nodes, self.allow_init)

    def adopt(self) -> None:
        """As an operator does who knows up to when the table was loaded, or who takes all that is listed."""
        fake, files = self.fake, self.source.files.values()
        highest = max([-1, *(row.number for row in fake.stored(FEED).rows)])
        loaded = [
            each.facts.changed_at for each in files if each.number is not None and each.number <= highest
        ]
        is_stream = self.nodes[0].feed == "stream"
        until = max(loaded, default=0) if is_stream and self.draw.random() < 0.7 else None
        project = self.project()
        fake.runtime.crash_after(None)
        fake.open_project(project)
        with suppress(PipetreeError, TimeoutError):
            proposal = fake.propose_adoption(project.pipeline.tables[FEED], until)
            self.note("adopt mends a table" if proposal.reasons else "adopt finds nothing to mend")
            listed = {self.source.files[name].number for name, _ in proposal.files}
            self.allowed.may_lack |= {each for each in listed if each is not None} - {
                row.number for row in fake.stored(FEED).rows
            }
            self.allowed.may_reject_again |= bool(proposal.reasons)
            self.allowed.resized.clear()
            proposal.accept()

    def story(self) -> str:
        return "\n".join(
            [
                *map(str, self.violations),
                "",
                *map(repr, self.nodes),
                timeline(self.fake.engine.runs, self._remarks),
            ]
        )


@cache
def _project(nodes: tuple[Node, ...], allow_init: bool) -> Project:
    project = Scenario(nodes).project()
    tables = {
        fqn: table.model_copy(update={"allow_init": allow_init, "timeout": None if fqn == WHOLE else TIMEOUT})
        for fqn, table in project.pipeline.tables.items()
    }
    return replace(project, pipeline=replace(project.pipeline, tables=tables))
