"""What must hold of every run. Each invariant yields a witness for each breach that it finds."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipetree_fakes.evidence import Evidence
from pipetree_fakes.history import Row

Witnesses = Iterator[str]
# Seconds since the epoch are exact to about a microsecond.
_ROUNDING = 1e-5


class Violation(NamedTuple):
    invariant: str
    witness: str

    def __str__(self) -> str:
        return f"{self.invariant}: {self.witness}"


def only_selected_tables_run(seen: Evidence) -> Witnesses:
    for table in sorted(seen.attempts.keys() - seen.run.tables):
        yield f"{table} ran, but was not selected"


def ancestors_finish_first(seen: Evidence) -> Witnesses:
    for table, attempts in seen.attempts.items():
        if attempts[0].first.first_tick < seen.gates[table].tick:
            yield f"{table} started before {seen.gates[table].ancestor} had ended"


def failure_blocks_descendants(seen: Evidence) -> Witnesses:
    for table, ancestor in seen.blockers.items():
        if table in seen.attempts:
            yield f"{table} started although {ancestor} failed"


def other_branches_finish(seen: Evidence) -> Witnesses:
    for table in sorted(seen.run.tables - seen.attempts.keys() - seen.blockers.keys()):
        yield f"{table} never started, though no ancestor failed"


def worker_limit(seen: Evidence) -> Witnesses:
    busy = 0
    for _, _, change, table in _comings_and_goings(seen):
        busy += change
        if busy > seen.run.max_workers:
            yield f"{table} made {busy} tables in flight, with max_workers={seen.run.max_workers}"


def no_idle_worker(seen: Evidence) -> Witnesses:
    if not seen.record.in_virtual_time:
        return
    waits = [(seen.gates[table].time, own[0].first.started, table) for table, own in seen.attempts.items()]
    waits += [
        (a.last.ended + seen.longest_wait(n), b.first.started, table) for table, a, b, n in seen.retries
    ]
    waits = [wait for wait in waits if wait[1] - wait[0] > _ROUNDING]
    busy, since = 0, seen.record.started
    for _, time, change, _ in _comings_and_goings(seen) if waits else ():
        if busy < seen.run.max_workers and time > since:
            for ready, started, table in waits:
                if (idle := min(time, started) - max(since, ready)) > _ROUNDING:
                    yield f"{table} was ready while a worker idled for {idle:.3f}s"
        busy, since = busy + change, time


def attempts_never_overlap(seen: Evidence) -> Witnesses:
    for table, before, after, number in seen.retries:
        if after.first.first_tick < before.last.last_tick:
            yield f"attempt {number + 1} of {table} began before attempt {number} had ended"


def attempt_limit(seen: Evidence) -> Witnesses:
    for table, _, _, failed in seen.retries:
        if failed >= seen.run.retry_policy.max_attempts:
            yield f"{table} had attempt {failed + 1}, with max_attempts={seen.run.retry_policy.max_attempts}"


def only_transient_errors_are_retried(seen: Evidence) -> Witnesses:
    for table, before, _, _ in seen.retries:
        if not seen.is_transient(before.last.error):
            yield f"{table} was retried after {before.last.error!r}"


def transient_errors_are_retried(seen: Evidence) -> Witnesses:
    for table, attempts in seen.attempts.items():
        last = attempts[-1].last
        if (
            last.error is None
            or last.operation == "delete"
            or len(attempts) >= seen.run.retry_policy.max_attempts
        ):
            continue
        if seen.is_transient(last.error) and (seen.record.can_delete or seen.strategy(table) != "append"):
            yield f"{table} was given up after {len(attempts)} attempt(s), on {last.error!r}"


def back_off_is_kept(seen: Evidence) -> Witnesses:
    for table, before, after, failed in seen.retries:
        waited, least = after.first.started - before.last.ended, seen.longest_wait(failed) / 2
        if waited < least - _ROUNDING:
            yield f"{table} was retried after {waited:.3f}s; the least is {least:.3f}s"


def delete_precedes_a_retried_append(seen: Evidence) -> Witnesses:
    for table, before, after, failed in seen.retries:
        deleted = after.first.operation == "delete" and before.last.operation != "delete"
        if seen.strategy(table) == "append" and not deleted:
            yield f"attempt {failed + 1} of {table} did not follow a delete that succeeded"


def a_repeat_looks_first(seen: Evidence) -> Witnesses:
    for table, _, after, failed in seen.retries:
        if seen.strategy(table) != "append" and after.first.operation != "already_written":
            yield f"attempt {failed + 1} of {table} did not look for this run's rows"


def exact_rows(seen: Evidence) -> Witnesses:
    succeeded = [
        table
        for table, own in seen.attempts.items()
        if own[-1].last.error is None and table in seen.run.tables
    ]
    for table in (*succeeded, *seen.kept):
        stored, wanted = seen.rows[table], seen.batches[table]
        if seen.is_incremental(table):
            # A pending batch is stored under the id of the run that began it.
            stored = tuple([Row(seen.run.execution_id, row.number) for row in stored])
        elif seen.strategy(table) in ("append", "scd2") and not seen.run.init:
            # An earlier run's late commit may have added rows of its own, but none may be there twice.
            before = seen.record.rows_before.get(table, ())
            wanted = tuple(
                {*wanted, *before, *(row for row in stored if row.execution_id != seen.run.execution_id)}
            )
        if sorted(stored) != sorted(wanted):
            lost, extra = Counter(wanted) - Counter(stored), Counter(stored) - Counter(wanted)
            yield f"{table} succeeded, but lacks {list(lost)[:3]} and has too many of {list(extra)[:3]}"


def honest_statuses(seen: Evidence) -> Witnesses:
    for table, result in seen.results.items():
        attempts = seen.attempts.get(table)
        if table in seen.kept:
            continue
        if not attempts:
            wanted = ("upstream_failed" if table in seen.run.tables else "skipped"), 0
        elif attempts[-1].last.error is not None:
            wanted = "failed", len(attempts) - (attempts[-1].last.operation == "delete")
        else:
            wanted = ("succeeded" if len(attempts) == 1 else "retried→succeeded"), len(attempts)
        if (result.status, result.attempts) != wanted:
            yield f"{table} is {result.status} after {result.attempts} attempt(s); its calls say {wanted}"


def honest_exit_code(seen: Evidence) -> Witnesses:
    wanted = int(any(attempts[-1].last.error is not None for attempts in seen.attempts.values()))
    if seen.digest and seen.digest.exit_code != wanted:
        yield f"the exit code is {seen.digest.exit_code}; the calls say {wanted}"


def _comings_and_goings(seen: Evidence) -> list[tuple[float, float, int, str]]:
    changes: list[tuple[float, float, int, str]] = []
    for call in seen.record.calls:
        changes += (
            (call.first_tick, call.started, 1, call.table),
            (call.last_tick, call.ended, -1, call.table),
        )
    changes.sort()
    return changes


AT_ANY_INSTANT: tuple[Callable[[Evidence], Witnesses], ...] = (
    only_selected_tables_run,
    ancestors_finish_first,
    failure_blocks_descendants,
    worker_limit,
    attempts_never_overlap,
    attempt_limit,
    only_transient_errors_are_retried,
    back_off_is_kept,
    delete_precedes_a_retried_append,
    a_repeat_looks_first,
)
AT_THE_END = (
    other_branches_finish,
    no_idle_worker,
    transient_errors_are_retried,
    exact_rows,
    honest_statuses,
    honest_exit_code,
)


def violations(seen: Evidence) -> list[Violation]:
    invariants = AT_ANY_INSTANT + AT_THE_END if seen.digest else AT_ANY_INSTANT
    return [Violation(invariant.__name__, witness) for invariant in invariants for witness in invariant(seen)]
