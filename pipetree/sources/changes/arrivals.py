"""The rows that were added to a table, or changed in it, between two versions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from pipetree.adapters.messages import error_message
from pipetree.delta.names import folded
from pipetree.engines.sql import distinguished, packed, rank
from pipetree.engines.views import temporary_view
from pipetree.errors import Code, PipetreeError
from pipetree.load.log import Version
from pipetree.load.new_rows import Arrivals
from pipetree.load.ports import Unaccounted
from pipetree.merge import audit
from pipetree.merge.replacing import Delivery
from pipetree.sources.changes.versions import Versioned, VersionsGone
from pipetree.sources.logic import run_logic
from pipetree.sources.logic_session import session_for_logic
from pipetree.sources.reading import Reading
from pipetree.sources.redirecting import Redirecting, short_name

_NO_CHANGE = (*audit.STAMPS, "_source_system", audit.DELETED_AT, audit.EVENTS)
_OF_CLOSING = ("_valid_to", "_is_current")
_GONE = re.compile(r"FILE_NOT_EXIST|FileNotFound|not found|TIME_TRAVEL|VERSION_NOT_FOUND|Cannot time travel")


@dataclass
class ArrivalsOf:
    reading: Reading
    parent: Versioned
    key: Sequence[str]
    """The parent's business key, if it is known to have one."""

    def __call__(self, version: Version | None, later: Version) -> Arrivals[Delivery]:
        try:
            return self._find(version, later)
        except Exception as error:
            if version and (isinstance(error, VersionsGone) or _GONE.search(error_message(error))):
                raise Unaccounted(
                    f"the versions of {self.parent.name} since {version.number} are gone"
                ) from error
            raise

    def _find(self, version: Version | None, later: Version) -> Arrivals[Delivery]:
        engine, whole = self.reading.engine, self.parent.at(later)
        schema = whole.schema
        at = {folded(name): f"c{index}" for index, name in enumerate(schema.names)}
        keys = [at[folded(name)] for name in self.key] if at.keys() >= set(map(folded, self.key)) else []
        rows, removed, has_rows = whole.toDF(*at.values()), 0, True
        if version:
            self._check_columns(version, later, schema)
            rows, only_adds = self.parent.signed(version, later, schema.fields)
            rows = (
                rows.selectExpr("*", "true AS is_new", "false AS is_removed")
                if only_adds
                else _marked(rows, schema, keys)
            )
            rows = engine.pin(
                rows.where("is_new OR is_removed"),
                self.reading.table.fqn,
                len(schema),
                self.reading.resources,
            )
            ((has_rows, removed),) = engine.collect(
                rows.selectExpr("count_if(is_new) > 0", "count_if(is_removed)")
            )
            rows = rows.where("is_new")
        if keys and at.keys() >= {"_is_current", "_inserted_at"} and self._cannot_order:
            place = rank(", ".join(keys), [at["_is_current"], at["_inserted_at"]])
            rows = rows.selectExpr("*", f"{place} AS place").where("place = 1")
        rows = engine.in_session_zone(rows.select(*at.values()).toDF(*schema.names))
        note = f"{removed:,} row(s) of {self.parent.name} were deleted for good, and stay in this table"
        return Arrivals(
            bool(has_rows), lambda init: Delivery(self._batch(rows, init)), note if removed else None
        )

    @property
    def _cannot_order(self) -> bool:
        """Of a key's several versions, such a table would keep the one with the highest values, not the last."""
        table = self.reading.table
        return (
            table.is_scd
            and not table.merge.sequence_by
            and {*map(folded, table.business_key)} == {*map(folded, self.key)}
        )

    def _check_columns(self, version: Version, later: Version, schema: StructType) -> None:
        if any(commit.changes_columns for commit in self.parent.commits(version, later)):
            before, now = ({*map(folded, names)} for names in (self.parent.at(version).columns, schema.names))
            if before - now and now - before:
                raise Unaccounted(
                    f"a column of {self.parent.name} may have been renamed, so its new rows are not known"
                )

    def _batch(self, rows: DataFrame, init: bool) -> DataFrame:
        reading = self.reading
        if reading.table.source:
            return rows
        view = reading.resources.enter_context(temporary_view(reading.engine.spark, rows))
        session = Redirecting(session_for_logic(reading), {short_name(self.parent.name): view})
        result = run_logic(replace(reading, init=init), session)
        if not session.used:
            way = f"spark.table({self.parent.name!r}), on the `spark` that it is given"
            raise PipetreeError(
                Code.NOT_INCREMENTAL, f"the logic has not read the new rows of {self.parent.name}; use {way}"
            )
        return result


def _marked(signed: DataFrame, schema: StructType, keys: Sequence[str]) -> DataFrame:
    """Of rows that are alike but for their stamps, as many are new as the later version has more."""
    at = {each.name.lower(): f"c{index}" for index, each in enumerate(schema)}
    has_versions = at.keys() >= {"_valid_from", "_is_deleted", *_OF_CLOSING}
    left_out = (*_NO_CHANGE, *(_OF_CLOSING if has_versions else ()))
    alike = packed(
        distinguished(at[each.name.lower()], each.dataType)
        for each in schema
        if each.name.lower() not in left_out
    )
    newest = ["sign", *([at["_updated_at"]] if "_updated_at" in at else [])]
    identity = ", ".join([*keys, *([at["_valid_from"]] if has_versions else [])]) if keys else "alike"
    rows = signed.selectExpr("*", f"{alike} AS alike").selectExpr(
        "*",
        "sum(sign) OVER (PARTITION BY alike) AS net",
        f"{rank('alike', newest)} AS newest",
        f"sum(sign) OVER (PARTITION BY {identity}) AS net_of_key",
        f"{rank(identity, ['-sign'])} AS oldest",
    )
    is_new = "sign > 0 AND newest <= net"
    if has_versions:
        is_new += f" AND ({at['_is_current']} OR {at['_is_deleted']} OR net_of_key > 0)"
    return rows.selectExpr(
        *at.values(), f"{is_new} AS is_new", "sign < 0 AND oldest <= -net_of_key AS is_removed"
    )
