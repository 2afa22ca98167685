"""What the strategies that merge by key share: snapshots, and the unknown member."""

from abc import abstractmethod

from pipetree.delta.target import Target
from pipetree.merge.prepare import Batch
from pipetree.merge.staging import Staging
from pipetree.merge.strategies.base import Changes, Strategy
from pipetree.merge.strategies.snapshot import Snapshot


class Keyed(Strategy):
    merges = True

    @abstractmethod
    def of_batch(self, target: Target, staging: Staging, batch: Batch) -> Changes:
        """What the batch's own rows change."""

    def changes(self, target: Target, staging: Staging, batch: Batch) -> Changes:
        changes, snapshot = self.of_batch(target, staging, batch), Snapshot(staging, self.keeps_versions)
        if snapshot.applies and (missing := snapshot.guard(target, batch.is_empty)):
            changes.notes.append(f"snapshot: {missing} key(s) not in the source were deleted")
            changes.figures["snapshot_deleted"] = missing
            changes.queries.append(snapshot.deletes())
        if target.table.unknown_member:
            changes.queries.append(staging.member())
            changes.inserts += 1
        return changes
