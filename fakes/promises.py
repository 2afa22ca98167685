"""What a warehouse must hold after any history of nights. Nothing here comes from pipetree's records."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipetree.errors import Code
from pipetree.executor.results import Digest
from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.history import Numbers, RunRecord
from pipetree_fakes.invariants import Witnesses

FEED, WHOLE = "t.feed", "t.whole"
REJECTS = f"{FEED}_quarantine"


@dataclass(slots=True)
class Allowances:
    """What people have done to one warehouse, as far as it changes what a clean history leaves there."""

    may_lack: set[int] = field(default_factory=set)
    """Rows that another writer deleted, or that `adopt` listed as taken."""
    may_refuse: bool = False
    """Its records were tampered with, or an `--init` did not finish."""
    may_reject_again: bool = False
    """Its source has been read from the start again, and a quarantine keeps every run's rows."""
    may_lose_rejects: bool = False
    """An execution id was used again after a RESTORE had undone another, so it replaced an undone load's rejects."""
    has_old_records: bool = False
    resized: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Night:
    fake: FakeAdapter
    record: RunRecord
    digest: Digest | None
    due: Numbers
    """The source's rows when this execution id was first used."""
    allowed: Allowances

    @property
    def succeeded(self) -> bool:
        return self.digest is not None and self.digest.succeeded

    @property
    def was_refused(self) -> bool:
        error = self.digest.results[FEED].error if self.digest else None
        return getattr(error, "code", None) is Code.STATE_UNUSABLE

    def numbers(self, fqn: str) -> list[int]:
        """Without those of other writers."""
        return [row.number for row in self.fake.stored(fqn).rows if row.number >= 0]


def nothing_is_lost(night: Night) -> Witnesses:
    if not night.succeeded:
        return
    stored, wanted = night.numbers(FEED), [each for each in night.due if each not in night.allowed.may_lack]
    if night.record.run.project.pipeline.tables[FEED].is_scd:
        keys = night.fake.keys or 1
        current = {number % keys: number for number in stored}
        # A key's latest row that may be lacking has also replaced the earlier ones.
        hidden = {each % keys: each for each in sorted(night.allowed.may_lack)}
        lost = [
            each for each in wanted if max(current.get(each % keys, -1), hidden.get(each % keys, -1)) < each
        ]
    else:
        lost = sorted(set(wanted).difference(stored))
    if lost:
        yield f"the run exits 0, but {FEED} lacks {lost}"


def nothing_is_doubled(night: Night) -> Witnesses:
    if doubled := list(_doubled(night.numbers(FEED))):
        yield f"{FEED} has {doubled} more than once"


def rejected_rows_are_kept_once(night: Night) -> Witnesses:
    if night.succeeded and night.record.run.project.pipeline.tables[FEED].checks:
        stored = night.numbers(REJECTS)
        lost = set(night.due) - night.allowed.may_lack - set(stored)
        if lost and not night.allowed.may_lose_rejects:
            yield f"the run exits 0, but {REJECTS} lacks {sorted(lost)}"
        if not night.allowed.may_reject_again and (doubled := list(_doubled(stored))):
            yield f"{REJECTS} has {doubled} more than once"


def a_whole_table_holds_its_batch(night: Night) -> Witnesses:
    run = night.record.run
    if night.succeeded and WHOLE in run.tables:
        rows = night.fake.stored(WHOLE).rows
        own = tuple([row for row in rows if row.execution_id == run.execution_id])
        is_superseded = WHOLE in run.kept and any(row.execution_id > run.execution_id for row in rows)
        if own != night.fake.batch(WHOLE, run.execution_id) and not is_superseded:
            yield f"the run exits 0, but its rows in {WHOLE} are {own}"


def no_key_is_given_twice(night: Night) -> Witnesses:
    table = night.fake.stored(FEED)
    # With both the records and the log gone, nothing knows of them.
    if not (table.first_logged and night.allowed.has_old_records) and (
        reused := list(_doubled(table.keys_given))
    ):
        yield f"{FEED} has given out the surrogate keys {reused} more than once"


def only_init_discards(night: Night) -> Witnesses:
    run = night.record.run
    for call in night.record.calls:
        if call.discards and not (run.init and run.project.pipeline.tables[call.table].allow_init):
            yield f"a run that may not do so set out to discard the rows of {call.table}"


def no_needless_refusal(night: Night) -> Witnesses:
    if night.digest and night.was_refused and not night.allowed.may_refuse:
        yield f"{FEED} was refused, though its records are whole: {night.digest.results[FEED].error_message}"


def a_changed_file_is_named(night: Night) -> Witnesses:
    if night.digest and night.succeeded and not night.record.run.id_may_be_used:
        notes = " ".join(night.digest.results[FEED].notes)
        if "already written" not in notes:
            yield from (f"no note names {path}" for path in night.allowed.resized if path not in notes)


PROMISES = (
    nothing_is_lost,
    nothing_is_doubled,
    rejected_rows_are_kept_once,
    a_whole_table_holds_its_batch,
    no_key_is_given_twice,
    only_init_discards,
    no_needless_refusal,
    a_changed_file_is_named,
)


def _doubled(numbers: list[int]) -> Iterator[int]:
    if len(set(numbers)) < len(numbers):
        yield from (number for number, count in Counter(numbers).items() if count > 1)
