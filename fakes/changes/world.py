"""A parent and its child, what people do to them, and what the child must then hold."""

import itertools
import random
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from pipetree.config.pipeline import Defaults, EngineKeys, Pipeline
from pipetree.config.tables import Table
from pipetree.executor.results import TableResult
from pipetree.graph.project import Project
from pipetree.graph.tree import Tree
from pipetree.load.windows import day_at
from pipetree_fakes.changes.adapter import CHILD, PARENT, PER_DAY, ChangesAdapter, day_of, query
from pipetree_fakes.history import Row, Rows
from pipetree_fakes.invariants import Violation
from pipetree_fakes.store import FakeStore
from pipetree_fakes.table import State

WINDOW_DAYS = 3
KINDS: dict[str, dict[str, Any]] = {
    "skip_unchanged": {"strategy": "replace", "skip_unchanged": True},
    "by": {"strategy": "replace", "incremental": {"by": ["slice"]}},
    "new_rows_of": {"strategy": "append", "incremental": {"new_rows_of": PARENT}},
    "window": {
        "strategy": "replace",
        "skip_unchanged": True,
        "window": {"column": "day", "last": f"{WINDOW_DAYS}d"},
    },
}


class World:
    def __init__(self, kind: str, fake: ChangesAdapter, draw: random.Random) -> None:
        self.kind, self.fake, self.draw = kind, fake, draw
        table = Table(fqn=CHILD, name="child", layer="t", logic="child.sql", **KINDS[kind])
        self.project = Project(
            Pipeline(Path(), EngineKeys(), Defaults(), {}, {CHILD: table}, {}), Tree({CHILD: ()})
        )
        self.parent, self.child, self.records = (
            fake.stored(PARENT),
            fake.stored(CHILD),
            FakeStore(fake.engine),
        )
        fake.store, fake.engine.short_wait = self.records, 0.1
        self.violations: list[Violation] = []
        self.may_refuse = False
        self.is_disturbed = False
        """Since the last new run began, another writer has changed the child."""
        self.is_quiet = False
        """Nothing has happened since a run without faults succeeded."""
        self._numbers = itertools.count()
        self._commit(tuple(self._row() for _ in range(8)))

    @property
    def today(self) -> date:
        return day_at(self.fake.runtime.now(), "UTC")

    def note(self, event: str) -> None:
        self.fake.engine.reached[event] += 1

    def judge(self, result: TableResult, first_version: int, was_quiet: bool) -> None:
        """Of a run that succeeded, and that could have read the parent from this version on."""
        self.note(f"{self.kind}: {result.work}")
        if was_quiet and result.work != "unchanged":
            self.violations.append(
                Violation("an_idle_night_costs_nothing", f"{result.work}: {result.work_reason}")
            )
        stored = tuple(sorted(row.number for row in self.child.rows))
        if self.kind == "new_rows_of":
            self.violations += self._judge_new_rows(stored, first_version)
        elif not self.is_disturbed and stored not in (
            query(each.rows, self.fake.code) for each in self.parent.states[first_version:]
        ):
            witness = f"after {result.work} ({result.work_reason}) it has {stored}, and its parent {self.parent.rows}"
            self.violations.append(Violation("it_equals_a_rebuild", witness))

    def _judge_new_rows(self, stored: tuple[int, ...], first_version: int) -> Iterator[Violation]:
        lasting = set.intersection(
            *({row.number for row in each.rows} for each in self.parent.states[first_version:])
        )
        if lost := lasting - set(stored):
            yield Violation("nothing_is_lost", f"it lacks {sorted(lost)}")
        if len(set(stored)) < len(stored):
            yield Violation("nothing_is_doubled", f"it has {stored}")

    def add_a_row(self) -> None:
        self._commit((*self.parent.rows, self._row()))

    def delete_a_row(self) -> None:
        # Tonight's run may have read already, so tomorrow's window has to cover the row.
        first = self.today - timedelta(WINDOW_DAYS - 2) if self.kind == "window" else None
        if rows := [row for row in self.parent.rows if not first or day_of(row.number) >= first]:
            gone = self.draw.choice(rows)
            self._commit(tuple(row for row in self.parent.rows if row != gone))

    def stamp_again(self) -> None:
        self._commit(tuple(row._replace(execution_id=row.execution_id + 1) for row in self.parent.rows))

    def compact(self) -> None:
        if (table := self.draw.choice((self.parent, self.child))).states:
            table.commit(table.state, self.fake.runtime.now())

    def restore_the_parent(self) -> None:
        # A window's source does not change its past.
        if self.kind != "window":
            self.parent.restore(self.draw.randrange(len(self.parent.states)), self.fake.runtime.now())
            self.may_refuse, self.is_quiet = True, False

    def clean_a_log(self) -> None:
        if (table := self.draw.choice((self.parent, self.child))).states:
            table.first_logged = len(table.states) - 1
            self.may_refuse, self.is_quiet = True, False

    def write_to_the_child(self) -> None:
        if self.child.rows and self.kind in ("skip_unchanged", "by"):
            self.child.commit(State(self.child.rows[1:]), self.fake.runtime.now(), edits_rows=True)
            self.is_disturbed, self.is_quiet = True, False

    def restore_the_child(self) -> None:
        if versions := range(self.child.first_logged, len(self.child.states) - 1):
            self.child.restore(self.draw.choice(versions), self.fake.runtime.now())
            self.is_quiet = False

    def drop_the_child(self) -> None:
        self.child.drop()
        self.is_quiet = False

    def change_the_code(self) -> None:
        if self.kind in ("skip_unchanged", "by"):
            self.fake.code += 1
            self.is_quiet = False

    def lose_the_records(self) -> None:
        self.records.folders = {}
        self.may_refuse, self.is_quiet = True, False

    def _row(self) -> Row:
        day = self.today.toordinal() if self.kind == "window" else 0
        return Row(0, day * PER_DAY + next(self._numbers))

    def _commit(self, rows: Rows) -> None:
        self.parent.commit(State(rows), self.fake.runtime.now())
        self.is_quiet = False
