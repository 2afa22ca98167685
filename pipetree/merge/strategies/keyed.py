"""What the strategies that merge by key share: snapshots, and the unknown member."""

from abc import abstractmethod

from pipetree.delta.target import Target
from pipetree.merge.prepare import Batch
from pipetree.merge.schema.shape import agree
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

    def could_undo(self, target: Target, staging: Staging) -> bool:
        """Not if each row equals the stored one, or its sequence says which of the two is the later."""
        shape, merge = staging.shape, target.table.merge
        if merge.any_order:
            return False
        # A deleted key may have left nothing to compare with.
        if merge.delete_when and merge.delete_mode != "ignore":
            return True
        # An older row that is new would add a version, and a later row of the same batch would hide it.
        is_older = "false" if self.keeps_versions else shape.later("s", "b")
        return bool(
            target.query(f"""
                SELECT 1 FROM {staging.batch} b JOIN {staging.stored} s ON {shape.same_key("b", "s")}
                WHERE b.fate IN ('kept', 'duplicate') AND {"s._is_current" if self.keeps_versions else "true"}
                    AND NOT ({agree("b", "s", shape.given)} OR {shape.later("b", "s")} OR {is_older})
                LIMIT 1
            """)
        )
