"""A Delta table, as a load sees it."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass

from pipetree.delta.target import Target
from pipetree.load.log import TableLog
from pipetree.merge.audit import Stamp
from pipetree.merge.replacing import Delivery
from pipetree.merge.write import BatchWrite, Staged


@dataclass(frozen=True)
class DeltaSink:
    target: Target
    log: TableLog
    time: int
    """For the audit columns."""
    resources: ExitStack

    def has_rows(self) -> bool:
        return self.target.has_rows()

    def runs_held(self) -> set[int]:
        return self.target.runs_held()

    def could_be_undone_by(self, batch: Delivery) -> bool:
        staged = Staged(self.target, batch, Stamp(0, self.time), False, self.resources)
        return bool(staged.batch.quarantined) or staged.strategy.could_undo(self.target, staged.staging)

    def forget_rejected(self, execution_ids: Collection[int]) -> None:
        if table := self.target.table.quarantine:
            Target(self.target.engine, table, self.target.before_commit).delete_runs(execution_ids)

    def prepare(
        self, batch: Delivery, execution_id: int, init: bool, announce: Callable[[], None]
    ) -> BatchWrite:
        target = Target(self.target.engine, self.target.table, announce)
        return BatchWrite(target, batch, Stamp(execution_id, self.time), init, self.resources)
