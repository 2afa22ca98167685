"""A stream and its child, the things that their team does, and what must hold afterwards."""

import random
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pipetree.api import run_pipeline
from pipetree.config.environments import name_in
from pipetree.config.pipeline import Defaults, EngineKeys, Pipeline
from pipetree.config.systems import StreamSystem
from pipetree.config.tables import Table, quarantine_of
from pipetree.errors import Code, PipetreeError
from pipetree.graph.project import Project
from pipetree.graph.tree import Tree
from pipetree.undo.plan import Plan
from pipetree_fakes.edits.adapter import EditsAdapter
from pipetree_fakes.history import Row, Rows
from pipetree_fakes.invariants import Violation
from pipetree_fakes.runtime import SimulatedCrash
from pipetree_fakes.table import FakeTable

OLD, NEW, CHILD, DEV = "t.old", "t.new", "t.child", "dev"
Snapshot = dict[str, Rows]


@cache
def project_of(feed: str, strategy: str, environment: str | None = None) -> Project:
    keys: dict[str, Any] = {"business_key": ["id"], "surrogate_key": "sk"} if strategy == "scd2" else {}
    keys["strategy"] = strategy
    keys |= {"source": {"system": "s", "object": "o"}, "checks": [{"expect": "ok", "on_fail": "quarantine"}]}
    child: dict[str, Any] = {"logic": "child.sql", "incremental": {"new_rows_of": feed}}
    tables = {
        feed: Table(
            fqn=feed,
            name=feed[2:],
            layer="t",
            renamed_from=OLD if feed == NEW else None,
            **keys,
        ),
        CHILD: Table(fqn=CHILD, name="child", layer="t", strategy="append", **child),
    }
    systems: dict[str, Any] = {"s": StreamSystem(type="storage_stream", path="in", options={})}
    pipeline = Pipeline(Path(), EngineKeys(), Defaults(), systems, tables, {})
    return Project(replace(pipeline, environment=environment), Tree({feed: (), CHILD: (feed,)}))


class Team:
    def __init__(self, fake: EditsAdapter, draw: random.Random) -> None:
        self.fake, self.draw, self.source = fake, draw, fake.source("")
        self.strategy, self.feed = draw.choice(("append", "scd2")), OLD
        self.violations: list[Violation] = []
        self.was_killed, self.last_refusal = False, ""
        self.undoing: Plan | None = None
        self._before: dict[int, Snapshot] = {}
        """For each run that stands, the tables that it changed, as it found them."""
        self._others: set[Row] = set()
        self._may_refuse = self.has_initialised = False
        self._keys: Counter[int] = Counter()
        fake.engine.short_wait = 0.1

    def note(self, event: str) -> None:
        self.fake.engine.reached[event] += 1

    def run(self, **options: Any) -> bool:
        before, runs, digest = self._snapshot(), len(self.fake.engine.runs), None
        with self._acting("a run") as refusals:
            digest = run_pipeline(self._project(), adapter=self.fake, runtime=self.fake.runtime, **options)
        for record in self.fake.engine.runs[runs:]:
            changed = {name: rows for name, rows in before.items() if rows != self._snapshot()[name]}
            self._before[record.run.execution_id] = changed | self._before.get(record.run.execution_id, {})
            self.has_initialised |= record.run.init
            if self.undoing and {self.feed, CHILD} & self.undoing.tables & (record.run.tables | {self.feed}):
                self._violate("half_undone_tables_stay_shut", "a run began before the undo had finished")
        if Code.UNDO_UNFINISHED in refusals:
            self.note("a run meets an unfinished undo")
        for name in (OLD, NEW):
            self._keys.update(self.fake.stored(name).keys_given)
            self.fake.stored(name).keys_given.clear()
        if reused := [key for key, count in self._keys.items() if count > 1]:
            self._violate("no_key_is_given_twice", f"{reused} are given out again")
        if digest and digest.succeeded and options.keys() <= {"init"}:
            self._judge(self.feed, CHILD)
        if self.has_initialised:
            self._others &= set(self._snapshot()["feed"])
        return bool(digest and digest.succeeded)

    def try_in_an_environment(self, **options: Any) -> bool:
        before, digest = self._production(), None
        with self._acting("a run in an environment"):
            digest = run_pipeline(self._project(DEV), adapter=self.fake, runtime=self.fake.runtime, **options)
        if self._production() != before:
            self._violate("production_is_untouched", "a run in an environment changed it")
        if digest and digest.succeeded and "select" not in options:
            self.note("an environment is loaded")
            self._judge(name_in(DEV, self.feed), name_in(DEV, CHILD))
        return bool(digest and digest.succeeded)

    def undo(self, execution_id: int | None = None) -> None:
        def see(plan: Plan) -> None:
            self.undoing = plan

        was_begun, was_clear = self.undoing, not (self._may_refuse or self._is_half_renamed)
        changed = any(self._before.values())
        with self._acting("an undo") as refusals:
            self.fake.undo(self._project(), execution_id, see)
        if refusals:
            self.note("an undo is refused")
            if execution_id is None and was_clear and (changed or was_begun):
                self._violate("no_needless_refusal", f"the last run is not undone: {self.last_refusal}")
        elif self.undoing and not self.was_killed:
            self._judge_undo(self.undoing)
            self.undoing = None
        elif self.undoing and not self.fake.production.folders.get("undos", {}).keys() & {
            f"{self.undoing.run}.begun"
        }:
            self.undoing = None

    def undo_any_run(self) -> None:
        if self._before and not self.undoing:
            self.undo(self.draw.choice(list(self._before)))

    def rename(self) -> None:
        if self.feed == OLD and not self.undoing:
            self.feed = NEW
            self.note("a table is renamed")

    def write_as_another(self) -> None:
        if (table := self._settled_feed()) and not self.undoing:
            self._others.add(row := Row(0, -1 - self.draw.getrandbits(32)))
            table.commit(table.state._replace(rows=(*table.rows, row)), self.fake.runtime.now())
            self._may_refuse = True

    def compact(self) -> None:
        if (table := self._settled_feed()) and not self._is_half_dropped():
            table.commit(table.state, self.fake.runtime.now())

    def vacuum(self) -> None:
        if (table := self._settled_feed()) and not self.undoing:
            table.first_restorable, self._may_refuse = len(table.states) - 1, True

    @contextmanager
    def _acting(self, what: str) -> Iterator[list[Code]]:
        refusals: list[Code] = []
        self.was_killed = False
        try:
            yield refusals
        except SimulatedCrash:
            self.was_killed = True
            self.note(f"{what} is killed")
            # Its rename may be done, and the run that owns it not recorded.
            self._may_refuse |= self.feed == NEW and what == "a run"
        except PipetreeError as error:
            self.last_refusal = str(error)
            refusals.append(error.code)
        self.fake.runtime.crash_after(None)
        self.fake.runtime.settle()
        self.fake.runtime.pass_time(1)

    def _judge(self, feed: str, child: str) -> None:
        wanted = Counter(self.source.numbers())
        for name in (feed, child, quarantine_of(feed)):
            found = Counter(row.number for row in self.fake.stored(name).rows if row.number >= 0)
            if lost := wanted - found:
                self._violate("nothing_is_lost", f"{name} lacks {sorted(lost)}")
            if (extra := found - wanted) and not (self.has_initialised and name == quarantine_of(feed)):
                self._violate("nothing_is_doubled", f"{name} has {sorted(extra)} too often")

    def _judge_undo(self, plan: Plan) -> None:
        self.note("a run is undone")
        before, now = self._before.pop(plan.execution_id), self._snapshot()
        for name in [name for name in before if now[name] != before[name]]:
            self._violate("rows_are_as_before", f"the {name} has {now[name]}, and had {before[name]}")
        if any(step.renamed_from for step in plan.steps):
            self.note("a rename is undone")
            self.feed = self.draw.choice((OLD, NEW))
        if lost := self._others - set(now["feed"]):
            self._violate("others_lose_nothing", f"the undo has removed {lost}")

    @property
    def _is_half_renamed(self) -> bool:
        return bool(self.fake.production.names("renames"))

    def _settled_feed(self) -> FakeTable | None:
        tables = [table for table in map(self.fake.stored, (OLD, NEW)) if table.states]
        return tables[0] if tables and not self._is_half_renamed else None

    def _is_half_dropped(self) -> bool:
        """New commits on what is left of its log look like another table's, so the undo rightly refuses."""
        steps = self.undoing.steps if self.undoing else ()
        return any(
            not to and len(self.fake.stored(name).states) <= checked.number
            for step in steps
            for name, checked, to in step.restores
        )

    def _snapshot(self) -> Snapshot:
        """Whatever the feed is called. While it has two names, the whole one has more versions."""

        def rows(*names: str) -> Rows:
            return max(map(self.fake.stored, names), key=lambda table: len(table.states)).rows

        return {
            "feed": rows(OLD, NEW),
            "rejects": rows(*map(quarantine_of, (OLD, NEW))),
            "child": rows(CHILD),
        }

    def _production(self) -> object:
        names = (OLD, NEW, CHILD, *map(quarantine_of, (OLD, NEW)))
        return [self.fake.stored(name).head() for name in names], self.fake.production.copy()

    def _project(self, environment: str | None = None) -> Project:
        return project_of(self.feed, self.strategy, environment)

    def _violate(self, promise: str, witness: str) -> None:
        self.violations.append(Violation(promise, witness))
