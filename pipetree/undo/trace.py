"""What one run did to one table and its quarantine, by their logs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pipetree.load.journal import Journal
from pipetree.load.log import Commit, TableLog, Version, commits_between, lasting_commits
from pipetree.load.marks import Mark
from pipetree.load.record import Load
from pipetree.load.shelf import Shelf
from pipetree.undo.plan import Restore


@dataclass
class Trace:
    fqn: str
    execution_id: int
    mark: Mark
    journal: Journal
    shelf: Shelf

    @cached_property
    def written(self) -> list[str]:
        return [name for name in self.mark.versions if self._wrote(name)]

    @property
    def did_anything(self) -> bool:
        return bool(self.written or self.mark.renamed_from)

    @property
    def restores(self) -> list[Restore]:
        """Once there is no objection."""
        return [
            Restore(name, head, before)
            for name in self.written
            if (head := self._heads[name])
            and (not (before := self.mark.versions[name]) or self._lasting(name))
        ]

    @property
    def next_key(self) -> int:
        """Above every surrogate key that has been reserved."""
        if not (head := self._heads[self.fqn]):
            return 0
        keys = self.journal.keys
        recorded = keys.next_key if keys and keys.table_id in (None, head.table_id) else 0
        reserved = (commit.next_key or 0 for commit in self._all(self.fqn) or ())
        return max(recorded, self.shelf.next_key(self.fqn), *reserved)

    def objections(self) -> Iterator[str]:
        for name in dict.fromkeys([self.fqn, *self.written]):
            before, head = self.mark.versions[name], self._heads[name]
            if before is None and head is None:
                continue
            if head is None or (before and before.table_id != head.table_id):
                yield f"{name} has been deleted or renamed since"
            elif (commits := self._lasting(name)) is None:
                yield f"the log of {name} no longer reaches back to before the run"
            elif others := next((each for each in commits if not self._is_own(name, each)), None):
                who = f"run {others.run}" if others.label else "another writer"
                yield f"{who} has changed {name} since, in its version {others.number}"
            elif (
                before
                and commits
                and name in self.written
                and (why := self.shelf.why_not_restorable(name, before))
            ):
                yield f"{name} cannot be put back to its version {before.number}: {why}"

    @cached_property
    def _logs(self) -> dict[str, TableLog]:
        return {name: self.shelf.log(name) for name in self.mark.versions}

    @cached_property
    def _heads(self) -> dict[str, Version | None]:
        return {name: log.head() for name, log in self._logs.items()}

    @cached_property
    def _runs(self) -> set[int]:
        """With that of a pending batch, which it finishes under the older id."""
        pending = self.mark.journal.pending
        return {self.execution_id, *([pending["load"]["execution_id"]] if pending else [])}

    @cached_property
    def _last_load(self) -> Load | None:
        """None if the run did not get as far as recording it."""
        own = (each for each in reversed(self.journal.loads) if each.execution_id == self.execution_id)
        return next((load for load in own if load.reads_source), None)

    def _all(self, name: str) -> list[Commit] | None:
        log, before, head = self._logs[name], self.mark.versions[name], self._heads[name]
        if head is None:
            return None if before else []
        if before:
            return commits_between(log, before, head)
        commits = log.commits(0, head.number)
        return commits if len(commits) > head.number else None

    def _lasting(self, name: str) -> list[Commit] | None:
        """Those that changed rows or columns."""
        log, before, head = self._logs[name], self.mark.versions[name], self._heads[name]
        assert head
        if (commits := lasting_commits(log, before or Version(head.table_id, 0, None), head)) is None:
            return None
        if not before:
            commits = first + commits if (first := log.commits(0, 0)) else None
        return commits and [commit for commit in commits if commit.changes_rows]

    def _wrote(self, name: str) -> bool:
        load = self._last_load
        if (commits := self._all(name)) is None:
            return not load or load.before != load.after or bool(load.rows_written)
        changes = [commit for commit in commits if commit.changes_rows]
        # A commit without a label is its own if its record says so, or if it is the first and has no other owner.
        if load and load.after and name == self.fqn:
            last = load.after.number
        else:
            last = changes[0].number if changes and (changes[0].reshapes or not load) else -1
        return any(
            each.run in self._runs or not (each.label or each.is_restore or each.number > last)
            for each in changes
        )

    def _is_own(self, name: str, commit: Commit) -> bool:
        if commit.label or commit.is_restore:
            return commit.run in self._runs
        load = self._last_load if name == self.fqn else None
        if load and load.after and commit.number > load.after.number:
            return False
        # A retry deletes its run's rows, and a batch those that a RESTORE left in quarantine.
        runs = {*self._runs, *self.mark.journal.rolled_back}
        return commit.reshapes or self.shelf.changes_only(name, commit.number, runs)
