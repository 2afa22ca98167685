"""Each batch becomes the table."""

from pipetree.delta.target import Target
from pipetree.merge.prepare import Batch
from pipetree.merge.staging import Staging
from pipetree.merge.strategies.append import Append
from pipetree.merge.strategies.base import Changes


class Replace(Append):
    name = "replace"
    starts_afresh = True

    def changes(self, target: Target, staging: Staging, batch: Batch) -> Changes:
        changes = super().changes(target, staging, batch)
        if not (batch.kept or staging.table) and target.has_rows():
            changes.notes.append("the batch is empty, so the table, which had rows, is now empty")
        return changes
