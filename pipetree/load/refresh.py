"""Decides how much of a table a run has to compute: all, a part or nothing. Then it loads that much.

A record says that one version of the table holds what its code gives on certain versions of its inputs. That stays true
whatever fails afterwards. A commit without its record only costs the next run a full load.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Generic, NamedTuple, Protocol

from pipetree.adapters.messages import error_message
from pipetree.config.incremental import Flags
from pipetree.config.pipeline import Pipeline
from pipetree.errors import some_of
from pipetree.load.comparing import Differences, differences
from pipetree.load.journal import Journal
from pipetree.load.log import TableLog, Version, commits_between
from pipetree.load.ports import Feed, Report
from pipetree.load.reconcile import Batch, own_commit
from pipetree.load.record import Load, Origin, Work
from pipetree.load.steps import FIRST_LOAD, TableLoad, record_whole
from pipetree.load.windows import Span, day_at, day_covered, ordinary_span

NOT_ASKED = "it has no `skip_unchanged`"
SAME_INPUTS = "its code and its inputs are as at its last load"


class MustRebuild(Exception):
    """The message says why slices will not do."""


class Slices(NamedTuple, Generic[Batch]):
    batch: Batch
    touched: int
    stored: int
    """How many of them the table has."""


class Upstream(Protocol):
    """What is known of a table's inputs without reading a row."""

    @property
    def reads(self) -> Sequence[str]:
        """The tables among them, in lower case."""

    @property
    def doubt(self) -> str | None:
        """Why the same inputs might give other rows."""

    def log(self, name: str) -> TableLog: ...


class Inputs(Protocol[Batch]):
    """Their rows. With `unless_same`, a batch that equals the rows it replaces commits nothing."""

    def feed(self) -> Feed[Batch]: ...

    def whole(self, origin: Origin, unless_same: bool) -> Batch:
        """For a table with `incremental.by`, it reads the versions in `origin`."""

    def slices(self, origin: Origin, since: Mapping[str, Version], most: int) -> Slices[Batch] | None:
        """Those that changes since these versions touch, if any. It raises `MustRebuild` past `most` stored ones."""

    def window(self, span: Span, unless_same: bool) -> Batch: ...

    def last_day_held(self) -> date | None:
        """The last that the table's own rows show it to have been loaded on."""


class Decision(NamedTuple):
    work: Work
    reason: str
    since: Mapping[str, Version] = {}
    span: Span | None = None


@dataclass(frozen=True)
class Refresh(Generic[Batch]):
    pipeline: Pipeline
    load: TableLoad[Batch]
    upstream: Upstream
    inputs: Inputs[Batch]
    flags: Flags
    started_at: float
    """Of the run, before any resumption."""

    def run(self) -> Report:
        table = self.load.table
        if self.pipeline.is_stream(table) or self.pipeline.takes_new_rows(table):
            return self.load.incremental(self.inputs.feed())
        begun, journal = self._begun
        decision = self.decide()
        if decision.work == "unchanged":
            return self._leave(begun, journal, decision.reason)
        if self.pipeline.is_incremental(table):
            # Its source may be read at any time from now on.
            steady = replace(self.load, origin=lambda: self.load.origin().agreed_with(begun.origin))
            return steady.incremental(self.inputs.feed())
        assert begun.origin
        if decision.span:
            return self._store(self.inputs.window(decision.span, self._may_skip), decision)
        if decision.work == "incremental":
            try:
                return self._store_slices(begun.origin, decision)
            except MustRebuild as error:
                decision = Decision("full", str(error))
        is_laid_out = bool(journal.loads and journal.loads[-1].slices is not None) and not self.flags.force
        unless_same = self._may_skip and not self.load.init and (is_laid_out or not table.sliced_by)
        return self._store(self.inputs.whole(begun.origin, unless_same), decision)

    def decide(self) -> Decision:
        """For a table that is no stream, and takes no table's new rows. It computes nothing."""
        table, (begun, journal) = self.load.table, self._begun
        if self.load.init or begun.before is None:
            return Decision("full", "--init" if self.load.init else FIRST_LOAD)
        if table.window and self.flags.is_backfill:
            span = Span(self.flags.first_day, self.flags.last_day, has_undated=False)
            return Decision("incremental", str(span), span=span)
        found = self._differences()
        if not (found.reason or found.tables):
            return Decision("unchanged", SAME_INPUTS)
        if table.window:
            covered = day_covered(journal, self.load.sink.log, begun.before, self.inputs.last_day_held)
            span = ordinary_span(table.window, self._today, covered)
            return (
                Decision("incremental", str(span), span=span)
                if span.first
                else Decision("full", "it holds no dated row")
            )
        reason = found.reason or f"{some_of(found.tables, 3)} changed"
        is_partial = self.pipeline.is_incremental(table) or (table.sliced_by and found.tables)
        return Decision("incremental" if is_partial else "full", reason, found.tables)

    @cached_property
    def _begun(self) -> tuple[Load, Journal]:
        load = self.load
        head = load.sink.log.head()
        return load.begin(head), Journal(load.store, load.table.fqn, load.clock).read(
            head, forgive_damage=True
        )

    @property
    def _may_skip(self) -> bool:
        return self.pipeline.may_skip(self.load.table, self.flags)

    @property
    def _today(self) -> date:
        origin = self._begun[0].origin
        return day_at(self.started_at, origin.time_zone if origin else "UTC")

    def _differences(self) -> Differences:
        if not self._may_skip:
            is_wanted = self.pipeline.defaults.skip_unchanged or self.flags.skip_unchanged
            adds_rows = is_wanted and self.load.table.skip_unchanged is None
            return Differences("each run of an `append` adds its rows" if adds_rows else NOT_ASKED)
        if reason := "--force" if self.flags.force else self.upstream.doubt:
            return Differences(reason)
        begun, journal = self._begun
        return differences(journal, self.load.sink.log, begun, self.upstream.reads, self.upstream.log)

    def _store_slices(self, origin: Origin, decision: Decision) -> Report:
        begun, journal = self._begun
        total = journal.loads[-1].slices or 0
        if (slices := self.inputs.slices(origin, decision.since, total * 2 // 3)) is None:
            return self._leave(begun, journal, f"{decision.reason}, but in no row that it depends on")
        decision = decision._replace(reason=f"{slices.touched:,} slice(s), since {decision.reason}")
        return self._store(slices.batch, decision, total - slices.stored)

    def _leave(self, begun: Load, journal: Journal, reason: str) -> Report:
        """It is recorded too, so that the next run has only later commits to look at."""
        report = Report(0, work="unchanged", reason=reason)
        load = begun._replace(
            after=begun.before, rows_written=0, work="unchanged", slices=journal.loads[-1].slices
        )
        try:
            journal.add(load._replace(day=self._day(None)), journal.taken)
            journal.save()
            journal.tidy()
        except Exception as error:
            report.notes.append(f"this load is not recorded: {error_message(error)}")
        return report

    def _store(self, batch: Batch, decision: Decision, other_slices: int = 0) -> Report:
        load, (begun, journal) = self.load, self._begun
        write = load.sink.prepare(batch, load.execution_id, load.init, load.before_commit)
        report = load.commit(write, begun, journal)
        report.work, report.reason = decision.work, decision.reason
        if journal.is_damaged:
            report.notes.append("the record of its earlier loads was damaged, and starts again")
        slices = other_slices + report.figures.get("slices", 0) if load.table.sliced_by else None
        try:
            done = self._as_stored(begun, decision)._replace(rows_written=report.rows_written, slices=slices)
            record_whole(journal, done._replace(work=decision.work, day=self._day(decision.span)))
        except Exception as error:
            # The rows are stored, and the next load does not depend on this record.
            report.notes.append(f"this load is not recorded: {error_message(error)}")
        return report

    def _as_stored(self, begun: Load, decision: Decision) -> Load:
        log = self.load.sink.log
        head = log.head()
        own = head and own_commit(log, begun, head)
        load = begun if self.load.table.sliced_by else self.load.as_read(begun)
        is_vouched_for = not (decision.span and self.flags.is_backfill)
        if head and begun.before and not (own and decision.work == "full"):
            # The rows that it did not write have to be those that it found.
            meanwhile = commits_between(log, begun.before, own or head)
            is_vouched_for &= meanwhile is not None and not any(
                each.changes_rows and each.label != begun.label for each in meanwhile
            )
        origin = load.origin if is_vouched_for or not load.origin else load.origin._replace(files=None)
        return load._replace(after=own or head, origin=origin)

    def _day(self, span: Span | None) -> str | None:
        is_ordinary = self.load.table.window and (span is None or span.has_undated)
        return self._today.isoformat() if is_ordinary else None
