"""Timeouts and signals, in virtual time."""

from pipetree import run_pipeline
from pipetree.executor.attempt import before_write
from pipetree.executor.events import TableFinished, TableStopping
from pipetree_fakes import FakeAdapter, Fault
from tests.helpers import statuses


class Cancellable(FakeAdapter):
    """Reads for `reading` seconds before it writes, unless it is cancelled."""

    announces_writes = True

    def __init__(self, *faults, reading, **options):
        super().__init__(*faults, **options)
        self.reading, self.cancelled, self.obeys = reading, [], True

    def cancel(self, table):
        self.cancelled.append(table.fqn)

    def run_table(self, table, **options):
        before = self.cancelled.count(table.fqn)
        for _ in range(self.reading.get(table.name, 0)):
            self.runtime.sleep(1)
            if self.obeys and self.cancelled.count(table.fqn) > before:
                raise RuntimeError("job cancelled")
        before_write()
        return super().run_table(table, **options)


def run(folder, fake, **options):
    return run_pipeline(folder.config, adapter=fake, runtime=fake.runtime, **options)


def test_a_timeout_cancels_each_attempt_and_is_retried(folder):
    folder.pipeline({"t.a": {"timeout": 9.5, "strategy": "append"}})
    fake, events = Cancellable(reading={"a": 100}), []
    result = run(folder, fake, observer=events.append).results["t.a"]
    assert (result.attempts, result.error_type, result.notes, fake.rows("t.a")) == (3, "TimeoutError", (), [])
    assert (result.error_message, str(result.error.__cause__)) == (
        "it ran past its timeout of 9.5s",
        "job cancelled",
    )
    stop = next(event for event in events if isinstance(event, TableStopping))
    assert (stop.at - events[0].at, stop.fqn, stop.error_type, len(fake.cancelled)) == (
        9.5,
        "t.a",
        "TimeoutError",
        3,
    )


def test_after_its_timeout_an_attempt_starts_no_write_but_may_finish_one(folder):
    folder.pipeline({"t.a": {"timeout": 10}, "t.b": {"timeout": 10}})
    fake = Cancellable(reading={"a": 20}, seconds=30)
    fake.obeys = False
    assert statuses(run(folder, fake)) == {"a": "failed", "b": "succeeded"}
    assert fake.calls("t.a") == []


def test_an_attempt_that_does_not_return_is_given_up_after_a_minute(folder):
    folder.pipeline({"t.a": {"timeout": 10, "strategy": "append"}, "t.b": {}})
    digest = run(folder, FakeAdapter(seconds={"t.a": 100, "t.b": 50}), max_workers=1)
    result = digest.results["t.a"]
    assert (result.status, result.attempts, result.duration_ms, digest.duration_ms) == (
        "failed",
        1,
        70_000,
        120_000,
    )
    assert (result.error_type, result.error_message) == ("TimeoutError", "it ran past its timeout of 10s")
    assert result.notes == ("outcome unknown", "rows may be stored; finish with --resume")


def test_a_cancel_that_raises_only_warns(folder, caplog):
    folder.pipeline({"t.a": {"timeout": 1}})
    fake = FakeAdapter(seconds=2)
    fake.cancel = lambda table: 1 / 0
    assert run(folder, fake).succeeded
    assert "t.a could not be cancelled" in caplog.text


def test_a_signal_winds_the_run_down_and_resume_finishes_it(folder):
    folder.graph(
        "append",
        done="",
        reads="",
        writes="",
        retries="",
        hangs="",
        child="reads",
        blocked="retries",
        waits="writes",
        ready="done",
    )
    seconds = {"t.done": 0.1, "t.retries": 0.2, "t.writes": 5, "t.hangs": 100}
    fake = Cancellable(
        Fault("t.retries", TimeoutError(), at="after"), reading={"reads": 10, "ready": 10}, seconds=seconds
    )
    fake.runtime.later(1.3, lambda: fake.runtime.interrupt("SIGTERM"))
    events = []
    digest = run(folder, fake, max_workers=5, observer=events.append)
    assert sorted(event.fqn for event in events if isinstance(event, TableFinished)) == sorted(digest.results)
    assert [event.at for event in events] == sorted(event.at for event in events)
    ends = {
        fqn[2:]: (str(each.status), each.error_type, each.attempts) for fqn, each in digest.results.items()
    }
    assert ends == {
        **dict.fromkeys(["done", "writes"], ("succeeded", None, 1)),
        **dict.fromkeys(["reads", "retries", "hangs", "ready"], ("failed", "Interrupted", 1)),
        "waits": ("failed", "Interrupted", 0),
        **dict.fromkeys(["child", "blocked"], ("upstream_failed", None, 0)),
    }
    assert (sorted(fake.cancelled), digest.duration_ms) == (
        ["t.hangs", "t.reads", "t.ready", "t.writes"],
        15_300,
    )
    waits = digest.results["t.waits"]
    assert (waits.error_message, waits.duration_ms) == ("the run was stopped by SIGTERM", 0)
    assert [fqn for fqn, each in digest.results.items() if "--resume" in str(each.notes)] == [
        "t.retries",
        "t.hangs",
    ]
    assert run(folder, fake, resume=True).succeeded
    assert {len(fake.rows(fqn)) for fqn in digest.results} == {3}


def test_an_earlier_attempts_write_is_noted_though_the_last_wrote_nothing(folder):
    class SlowerOnRetry(Cancellable):
        def delete_by_execution_id(self, table, execution_id):
            self.reading = {"a": 100}

    folder.pipeline({"t.a": {"timeout": 9.5, "strategy": "append"}})
    fake = SlowerOnRetry(Fault("t.a", TimeoutError(), at="late"), reading={})
    assert run(folder, fake).results["t.a"].notes == ("rows may be stored; finish with --resume",)
