import dataclasses
from datetime import UTC, datetime

import pytest

from pipetree import PipetreeError, run_pipeline
from pipetree.adapters.base import Capabilities
from pipetree.executor.events import TableFinished, TableRetrying, TableStarted
from pipetree.executor.retry import RetryPolicy, Throttled
from pipetree_fakes import FakeAdapter, Fault, VirtualRuntime
from tests.helpers import statuses


def run(config, fake, **options):
    return run_pipeline(config, adapter=fake, runtime=fake.runtime, **options)


def operations(fake, table="t.a"):
    return [call.operation for call in fake.calls(table)]


def test_a_failure_stops_its_descendants_and_no_other_branch(folder):
    config = folder.graph(a="", b="a", c="b", d="")
    digest = run(config, FakeAdapter(Fault("t.a", ValueError("no"))))
    assert statuses(digest) == {
        "a": "failed",
        "b": "upstream_failed",
        "c": "upstream_failed",
        "d": "succeeded",
    }
    assert (digest.exit_code, digest.succeeded) == (1, False)
    assert digest.results["t.c"].error_message == "upstream table t.a failed"


def test_order_and_failure_pass_through_an_unselected_table(folder):
    config = folder.graph(a="", b="a", c="b")
    digest = run(config, FakeAdapter(Fault("t.a", ValueError("no"))), select="a,c")
    assert statuses(digest) == {"a": "failed", "b": "skipped", "c": "upstream_failed"}


def test_a_stale_input_gets_a_note_and_a_dependent_left_behind_one_warning(folder, caplog):
    digest = run(folder.graph(a="", b="", c="a b", d="c"), FakeAdapter(), select="b,c")
    assert digest.results["t.c"].notes == ("input not refreshed: t.a",)
    assert caplog.text.count("_execution_id") == 1


def test_the_longest_selected_chain_goes_first(folder):
    events = []
    config = folder.graph(a="", x="a", y="x", z="y", b="", c="b", d="")
    run(config, FakeAdapter(), select="a,b,c,d", max_workers=1, observer=events.append)
    assert [event.fqn for event in events if isinstance(event, TableStarted)] == ["t.b", "t.a", "t.d", "t.c"]


def test_a_result_spans_all_attempts(folder):
    events = []
    fake = FakeAdapter(Fault("t.a", Throttled("busy"), at="during"), rows=7, seconds=10)
    digest = run(folder.graph(a=""), fake, observer=events.append)
    result, (first, second) = digest.results["t.a"], fake.calls("t.a")
    assert (result.fqn, result.attempts, result.rows_written) == ("t.a", 2, 7)
    assert (result.error, result.error_type, result.error_message) == (None, None, None)
    assert result.started_at == datetime.fromtimestamp(first.started, UTC)
    assert result.ended_at == datetime.fromtimestamp(second.ended, UTC)
    assert result.duration_ms == digest.duration_ms == round((second.ended - first.started) * 1000)
    kinds = "RunStarted TableStarted TableRetrying TableStarted TableFinished RunFinished"
    assert [type(event).__name__ for event in events] == kinds.split()
    assert events[1] == TableStarted(first.started, "t.a", 1)
    wait = pytest.approx(events[3].at - first.ended, abs=1e-5)
    assert events[2] == TableRetrying(first.ended, "t.a", 1, wait, "Throttled", "busy")
    assert (events[4].at, events[4].fqn, events[4].result) == (second.ended, "t.a", result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        events[0].at = 0


def test_tables_that_fail_together_do_not_retry_together(folder):
    events = []
    fake = FakeAdapter(Fault("t.a", Throttled()), Fault("t.b", Throttled()))
    run(folder.graph(a="", b=""), fake, observer=events.append)
    assert len({event.delay for event in events if isinstance(event, TableRetrying)}) == 2


def test_a_failed_delete_ends_the_table_with_both_errors(folder):
    fake = FakeAdapter(Fault("t.a", TimeoutError("slow")), Fault("t.a", Throttled("busy"), on="delete"))
    result = run(folder.graph("append", a=""), fake).results["t.a"]
    assert (result.status, result.attempts, operations(fake)) == ("failed", 1, ["write", "delete"])
    assert result.error_message == (
        "TimeoutError: slow\nThen deleting this run's rows before a retry failed: Throttled: busy"
    )


@pytest.mark.parametrize(("strategy", "status"), [("append", "failed"), ("scd1", "retried→succeeded")])
def test_an_adapter_that_cannot_delete_gets_no_retry_of_appends(folder, strategy, status):
    fake = FakeAdapter(Fault("t.a", TimeoutError()))
    fake.capabilities = Capabilities(supports_delete_by_execution_id=False)
    assert statuses(run(folder.graph(strategy, a=""), fake)) == {"a": status}


def test_a_repeat_that_finds_its_rows_does_not_write_again(folder):
    fake = FakeAdapter(Fault("t.a", TimeoutError(), at="after"))
    result = run(folder.graph("scd2", a=""), fake).results["t.a"]
    assert (result.status, operations(fake)) == ("retried→succeeded", ["write"])
    assert "already written" in result.notes[0]


def test_an_id_used_before_replaces_its_appended_rows(folder):
    config, fake = folder.graph("append", a=""), FakeAdapter(rows=2)
    for execution_id in (5, 6, 5):
        assert run(config, fake, execution_id=execution_id).execution_id == execution_id
    assert sorted(row.execution_id for row in fake.rows("t.a")) == [5, 5, 6, 6]


def test_is_transient_gets_the_very_error_and_only_unlisted_ones(folder):
    asked, odd = [], KeyError("odd")
    fake = FakeAdapter(Fault("t.a", odd), Fault("t.a", BrokenPipeError(), attempts=[2]))
    policy = RetryPolicy(is_transient=lambda error: asked.append(error) or True)
    assert run(folder.graph(a=""), fake, retry_policy=policy).results["t.a"].attempts == 3
    assert len(asked) == 1
    assert asked[0] is odd


def explode(_):
    raise SystemExit(3)


def test_the_run_ends_whatever_an_observer_or_a_policy_raises(folder, caplog):
    fake, policy = FakeAdapter(Fault("t.a", KeyError("odd"))), RetryPolicy(is_transient=explode)
    digest = run(folder.graph(a="", b=""), fake, observer=explode, retry_policy=policy)
    assert statuses(digest) == {"a": "failed", "b": "succeeded"}
    assert digest.results["t.a"].error_type == "KeyError"
    assert "is_transient raised SystemExit" in digest.results["t.a"].notes[0]
    assert caplog.text.count("the observer raised") == 1


class Smallest:
    capabilities = Capabilities(supports_delete_by_execution_id=False)

    def __init__(self, report=None):
        self.report, self.seen = report, []

    def run_table(self, table, *, execution_id, init=False):
        self.seen.append((table.fqn, table.name, table.layer, table.strategy, execution_id, init))
        return self.report


@pytest.mark.parametrize(
    ("report", "rows", "notes"), [(None, None, ()), ({"rows_written": 2, "notes": ["n"]}, 2, ("n",))]
)
def test_an_adapter_needs_only_the_protocol(folder, report, rows, notes):
    adapter = Smallest(report)
    result = run_pipeline(folder.graph(a=""), adapter=adapter, execution_id=9, init=True).results["t.a"]
    assert (result.status, result.rows_written, result.notes) == ("succeeded", rows, notes)
    assert adapter.seen == [("t.a", "a", "t", "replace", 9, True)]


def test_the_id_is_the_time(folder):
    digest = run_pipeline(folder.graph(a=""), adapter=Smallest(), runtime=VirtualRuntime())
    assert digest.execution_id == 260101000000000


@pytest.mark.parametrize(
    "options",
    [{"select": []}, {"select": "nope"}, {"tags": "nope"}, {"max_workers": 0}, {"execution_id": 2**63}],
)
def test_a_refusal_has_a_code_and_runs_nothing(folder, options):
    adapter = Smallest()
    with pytest.raises(PipetreeError) as raised:
        run_pipeline(folder.graph(a=""), adapter=adapter, **options)
    assert (raised.value.code[:3], adapter.seen) == ("PT3", [])


def test_an_observer_hears_of_every_blocked_table(folder):
    events, error = [], ValueError("no")
    digest = run(folder.graph(a="", b="a", c="b"), FakeAdapter(Fault("t.a", error)), observer=events.append)
    finished = [(event.at, event.fqn, event.result) for event in events if isinstance(event, TableFinished)]
    assert finished == [(events[-1].at, fqn, result) for fqn, result in digest.results.items()]
    assert digest.results["t.a"].error is error


def test_waits_repeat_with_the_run_and_differ_between_tables(folder):
    def waits():
        events, fake = [], FakeAdapter(Fault("t.a", Throttled()), Fault("t.b", Throttled()))
        run(folder.graph(a="", b=""), fake, observer=events.append)
        return {event.delay for event in events if isinstance(event, TableRetrying)}

    assert waits() == waits()
    assert len(waits()) == 2


def test_an_adapters_figures_reach_the_result(folder):
    class Counting(FakeAdapter):
        def run_table(self, table, **options):
            return {"duplicates_dropped": 2}

    folder.pipeline({"t.a": {}})
    assert run_pipeline(folder.config, adapter=Counting()).results["t.a"].figures == {"duplicates_dropped": 2}
