"""Each batch is added to the table."""

from dataclasses import replace

from pipetree.delta.target import Target, of_run
from pipetree.merge import audit
from pipetree.merge.member import is_stored_member
from pipetree.merge.prepare import Batch
from pipetree.merge.staging import INSERT, Staging
from pipetree.merge.strategies.base import Changes, Strategy


class Append(Strategy):
    name = "append"

    def changes(self, target: Target, staging: Staging, batch: Batch) -> Changes:
        shape, stamp = staging.shape, staging.stamp
        values = {column.ref: column.ref for column in shape.given} | audit.fresh(target.table, stamp)
        changes = Changes(
            [f"SELECT {staging.row(INSERT, values, of=None)} FROM {staging.kept} b"], batch.kept
        )
        # A member that an earlier attempt stored goes with that attempt's rows.
        if target.table.unknown_member and not (
            staging.table
            and target.has_rows(f"{is_stored_member(shape)} AND NOT {of_run(stamp.execution_id)}")
        ):
            changes.queries.append(replace(staging, table=None).member())
            changes.inserts += 1
        return changes
