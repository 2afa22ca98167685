"""Each invariant is shown to catch a bug, so that its silence means something."""

import pytest
from hypothesis import find, settings

from pipetree_fakes import invariants
from pipetree_fakes.scenario import Mishap, Node, Scenario, check, play, random_scenario, report
from pipetree_fakes.strategies import scenarios
from tests.property.planting import planted

NO_DELETE = ("attempt", "adapter.delete_by_execution_id(table, run.execution_id)", "pass")
WRITE = "        def write(commit: Commit) -> Report:\n"
PLAIN_FIRST_APPEND = """\
            if table.strategy == "append" and not init and len(self.calls(table.fqn)) == 1:
                added = lambda old: old._replace(rows=old.rows + self.batch(table.fqn, execution_id))
                commit(Transaction(self._find(table.fqn), "rows", added, blind=True))
                return Report()
"""
BUGS = {
    "a retry without the delete": ("delete_precedes_a_retried_append", *NO_DELETE),
    "a retry after a failed delete": (
        "delete_precedes_a_retried_append",
        *("attempt", "in_cleanup=True", "retryable=True"),
    ),
    "a plain append on the first attempt": (
        "exact_rows",
        *("adapter", WRITE, WRITE + PLAIN_FIRST_APPEND),
    ),
    "a retry that is skipped as a repeat, after the delete": (
        "exact_rows",
        *("adapter", WRITE, WRITE + "            if skip: return Report()\n"),
    ),
    "init forgotten": ("exact_rows", "attempt", "init=run.init", "init=False"),
    "a repeat that does not look": (
        "a_repeat_looks_first",
        "attempt",
        "(is_retry or run.id_may_be_used)",
        "False",
    ),
    "a resume that keeps a table which failed": (
        "exact_rows",
        "ledger",
        "result.status in FAILURES or not",
        "not",
    ),
    "a child started early": (
        "ancestors_finish_first",
        *("scheduler", "len(tree.parents[fqn]))", "min(1, len(tree.parents[fqn])))"),
    ),
    "a failure lost in an unselected table": (
        "failure_blocks_descendants",
        *("scheduler", "Status.SKIPPED), cause)", "Status.SKIPPED), None)"),
    ),
    "a failure that stops every branch": (
        "other_branches_finish",
        *(
            "scheduler",
            "cause = progress.failed_ancestor",
            "cause = any(r.error for r in self.results.values())",
        ),
    ),
    "the selection ignored": (
        "only_selected_tables_run",
        "scheduler",
        "if fqn not in self._run.tables:\n",
        "if False:\n",
    ),
    "one worker too many": (
        "worker_limit",
        "scheduler",
        "< self._run.max_workers",
        "<= self._run.max_workers",
    ),
    "a back-off that keeps its worker": (
        "no_idle_worker",
        *("scheduler", "len(self._running) <", "len(self._running) + len(self._backing_off) <"),
    ),
    "a fourth attempt": (
        "attempt_limit",
        "scheduler",
        "progress.attempts < self",
        "progress.attempts <= self",
    ),
    "giving up early": (
        "transient_errors_are_retried",
        *("scheduler", "progress.attempts < self", "progress.attempts + 1 < self"),
    ),
    "everything retried": (
        "only_transient_errors_are_retried",
        *("retry", "isinstance(error, TRANSIENT)", "True"),
    ),
    "a back-off that does not grow": ("back_off_is_kept", "retry", "failed_attempts - 1", "0"),
    "an attempt submitted twice": (
        "attempts_never_overlap",
        *("loop", "runtime.submit(", "(lambda work: [runtime.submit(work) for _ in 'ab'])("),
    ),
    "a retry reported as a clean success": (
        "honest_statuses",
        "scheduler",
        "if progress.attempts == 1",
        "if True",
    ),
    "a failure that exits 0": (
        "honest_exit_code",
        "results",
        "(Status.FAILED, Status.UPSTREAM_FAILED)",
        "()",
    ),
    "a back-off that nothing wakes": ("a_run_ends", "loop", "scheduler.deadline", "None"),
    "a failure remembered by the next run": (
        "the_next_run_succeeds",
        *("adapter", WRITE, WRITE + "            assert not skip\n"),
    ),
}


def with_bug(module, old, new):
    new = new.replace("skip", "any(call.error for call in self.calls(table.fqn))")
    copy = planted(module, old, new)
    run, adapter = copy.api.run_pipeline, copy.adapter.FakeAdapter

    def broken_invariants(scenario):
        fake = scenario.fake(adapter)
        try:
            return [each.invariant for each in play(scenario, run, lambda *_, **__: fake).violations]
        except KeyError:
            # The bug has tripped the scheduler itself; the calls up to there are still evidence.
            return [each.invariant for each in fake.violations(None)]

    return broken_invariants


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug):
    invariant, *change = BUGS[bug]
    broken = with_bug(*change)
    assert any(invariant in broken(random_scenario(seed)) for seed in range(1000))


def test_every_invariant_has_a_planted_bug():
    names = {each.__name__ for each in invariants.AT_ANY_INSTANT + invariants.AT_THE_END}
    assert {invariant for invariant, *_ in BUGS.values()} == names | {"a_run_ends", "the_next_run_succeeds"}


def test_a_copy_without_a_bug_breaks_nothing():
    broken = with_bug("retry", "import math", "import math")
    assert not any(broken(random_scenario(seed)) for seed in range(200))


def test_a_failure_shrinks_to_the_smallest_scenario():
    smallest = find(scenarios(), with_bug(*NO_DELETE), settings=settings(derandomize=True, database=None))
    assert smallest == Scenario((Node("t.t0", "append"),), (Mishap("t.t0", "throttle"),))


def test_a_failure_prints_a_timeline_and_a_test_that_runs():
    scenario = Scenario((Node("t.a", "append"),), (Mishap("t.a", "throttle"),))
    run = planted(*NO_DELETE).api.run_pipeline
    with pytest.raises(
        AssertionError, match=r"(?s)delete_precedes.*t\.a write 1 raises.*t\.a write 2 starts"
    ):
        check(scenario, run)
    scope = {}
    exec(report(scenario, play(scenario, run)).partition("as a test:")[2], scope)
    checked = []
    scope["check"] = checked.append
    scope["test_regression"]()
    assert checked == [scenario]
