"""A fake adapter with environments, renames and undo. All that decides and records is the production code."""

from collections import Counter
from collections.abc import Callable

from pipetree.adapters.base import Table
from pipetree.executor.run import Run
from pipetree.graph.project import Project
from pipetree.load.environment import Environment
from pipetree.load.log import Version
from pipetree.load.marks import Marks
from pipetree.load.new_rows import Arrivals, NewRows
from pipetree.load.ports import Feed
from pipetree.load.preparing import Claim, prepare_environment, prepare_production
from pipetree.load.renaming import Renamer
from pipetree.undo.applying import carry_out
from pipetree.undo.plan import Plan
from pipetree.undo.planning import Planner
from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.edits.shelf import FakeShelf
from pipetree_fakes.faults import Fault
from pipetree_fakes.history import Numbers
from pipetree_fakes.source import FakeSource
from pipetree_fakes.store import FakeStore


class EditsAdapter(FakeAdapter):
    def __init__(self, *faults: Fault, seed: int) -> None:
        super().__init__(*faults, rows=0, seed=seed)
        self.production, self.of_environment = FakeStore(self.engine), FakeStore(self.engine)
        self.environment: Environment | None = None

    def open_project(self, project: Project) -> None:
        super().open_project(project)
        self.store, self.environment = self.production, None
        if name := project.pipeline.environment:
            shelf = FakeShelf(self.engine, self.session, self._catalog.of_production())
            self.store = self.of_environment
            self.environment = Environment(name, self.store, self.production, shelf, self.runtime.now)
            self.environment.show_in(self._catalog, project.pipeline.tables.values(), ())

    def prepare_tables(self, run: Run, claim: Claim, *, fresh: bool) -> None:
        if self.environment:
            return prepare_environment(self.environment, self._catalog, run.project, run.tables, claim, fresh)
        marks = Marks(self.store, run.execution_id, self.runtime.now)
        prepare_production(
            Renamer(self._shelf, self.store, self.runtime.now), run.project, run.tables, claim, marks
        )

    def undo(self, project: Project, execution_id: int | None, see: Callable[[Plan], None]) -> None:
        self.open_project(project)
        see(plan := Planner(project, self._shelf, self.store, self.runtime.now).plan(execution_id))
        carry_out(plan, self._shelf, self.store, self.runtime.now)

    def source(self, fqn: str) -> FakeSource:
        """One, whatever its table is called."""
        return super().source("")

    @property
    def _shelf(self) -> FakeShelf:
        return FakeShelf(self.engine, self.session, self._catalog)

    def _check_name(self, table: str) -> None:
        """A fault may name a table as it is called before a rename, or after."""

    def _feed(self, table: Table) -> Feed[Numbers]:
        if not table.new_rows_of:
            return super()._feed(table)
        parent = self._find(table.new_rows_of)

        def counted(version: Version | None) -> Counter[int]:
            return Counter(row.number for row in parent.states[version.number].rows) if version else Counter()

        def find(version: Version | None, later: Version) -> Arrivals[Numbers]:
            new = tuple(sorted(number for number in counted(later) - counted(version) if number >= 0))
            return Arrivals(bool(new), lambda init: new)

        return NewRows(table.new_rows_of, parent, find)
