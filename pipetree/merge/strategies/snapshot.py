"""`merge.snapshot`: an active key that the batch lacks is deleted, unless too many are."""

from dataclasses import dataclass
from fractions import Fraction

from pipetree.delta.target import Target
from pipetree.engines.sql import bigint
from pipetree.errors import Code, PipetreeError
from pipetree.merge import audit
from pipetree.merge.member import is_member
from pipetree.merge.schema.shape import listed
from pipetree.merge.staging import DELETE, UPDATE, Staging


@dataclass(frozen=True)
class Snapshot:
    staging: Staging
    keeps_versions: bool

    @property
    def applies(self) -> bool:
        merge = self.staging.shape.table.merge
        return merge.snapshot and merge.delete_mode != "ignore" and self.staging.table is not None

    def guard(self, target: Target, batch_is_empty: bool) -> int:
        """The number of keys to delete."""
        merge = target.table.merge
        ((active, missing),) = target.query(f"SELECT count(*), count_if(b.seen IS NULL) {self._active()}")
        if batch_is_empty and active and not merge.snapshot_allow_empty:
            message = f"the snapshot is empty, which would delete all {active} active key(s)"
            remedy = "If that is right, set `snapshot_allow_empty: true` and `snapshot_max_missing_ratio: 1`"
            raise PipetreeError(Code.SNAPSHOT_GUARD, f"{message}. {remedy}")
        limit = merge.snapshot_max_missing_ratio
        # As a float, 0.29 of 100 is less than 29.
        if missing > Fraction(str(limit)) * active:
            message = f"the snapshot lacks {missing} of {active} active key(s), {missing / active:.1%}"
            raise PipetreeError(
                Code.SNAPSHOT_GUARD,
                f"{message}. If that is right, raise `snapshot_max_missing_ratio` from {limit}",
            )
        return int(missing)

    def deletes(self) -> str:
        table = self.staging.shape.table
        now = (
            f"greatest({bigint(self.staging.stamp.time)}, s._updated_at + 1)" if self.keeps_versions else None
        )
        values = audit.restamped(table, self.staging.stamp, "true", now)
        values |= {"_is_deleted": "true", "_is_current": "false", "_valid_to": values["_updated_at"]}
        row = self.staging.row(DELETE if table.merge.delete_mode == "hard" else UPDATE, values)
        return f"SELECT {row} {self._active()} AND b.seen IS NULL"

    def _active(self) -> str:
        shape = self.staging.shape
        keyed = f"{self.staging.batch} WHERE fate <> 'keyless'"
        seen = f"SELECT DISTINCT {listed('', shape.key)}, true AS seen FROM {keyed}"
        active = "s._is_current" if self.keeps_versions else "NOT s._is_deleted"
        return f"""
            FROM {self.staging.stored} s LEFT JOIN ({seen}) b ON {shape.same_key("b", "s")}
            WHERE {active} AND NOT {is_member(shape, "s")}
        """
