import pytest

from pipetree import run_pipeline
from pipetree.executor.retry import RetryPolicy
from pipetree_fakes import FakeAdapter, Fault, Link, SimulatedCrash, java_error
from tests.helpers import ROOT, code_blocks, statuses


def run(config, fake, **options):
    return run_pipeline(config, adapter=fake, runtime=fake.runtime, **options)


def test_the_guides_example(folder, monkeypatch):
    folder.pipeline({"bronze.orders": {"strategy": "append"}})
    monkeypatch.chdir(folder.path)
    scope = {}
    exec(code_blocks(ROOT / "docs" / "simulator.md")[0], scope)
    assert scope["test_a_lost_reply_doubles_nothing"]() is None


@pytest.mark.parametrize(
    ("at", "at_once", "in_the_end"), [("before", 0, 0), ("during", 0, 0), ("after", 3, 3), ("late", 0, 3)]
)
def test_what_each_point_stores(folder, at, at_once, in_the_end):
    fake = FakeAdapter(Fault("t.a", ValueError(), at=at))
    digest = run(folder.graph(a=""), fake)
    assert len(fake.rows("t.a")) == at_once
    fake.verify(digest)
    assert len(fake.rows("t.a")) == in_the_end


def test_a_fault_on_an_unknown_table_raises(folder):
    with pytest.raises(ValueError, match=r"Did you mean 't\.orders'"):
        run(folder.graph(orders=""), FakeAdapter(Fault("t.order", ValueError())))


def test_verify_fails_on_a_fault_that_never_fired(folder):
    fake = FakeAdapter(Fault("t.a", ValueError(), attempts=[2]))
    digest = run(folder.graph(a=""), fake)
    with pytest.raises(AssertionError, match=r"every_fault_fires: t\.a never made write 2"):
        fake.verify(digest)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: Fault("t.a", ValueError(), at="soon"), "before, during, after, late"),
        (lambda: Fault("t.a", ValueError(), on="read"), "write, delete"),
        (lambda: Fault("t.a", ValueError(), attempts=[0]), "counted from 1"),
        (lambda: java_error("a.B", surface="rpc"), "py4j, captured"),
        (lambda: FakeAdapter(Fault("t.a", ValueError()), Fault("t.a", KeyError())), "two faults"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(make, said):
    with pytest.raises(ValueError, match=said):
        make()


def test_the_same_fake_serves_the_run_after_a_crash(folder):
    config, fake = folder.graph("append", a="", b="a"), FakeAdapter(crash_at=5)
    with pytest.raises(SimulatedCrash):
        run(config, fake, execution_id=1)
    digest = run(config, fake, execution_id=1)
    fake.verify(digest)
    assert (digest.succeeded, len(fake.rows("t.a")), len(fake.rows("t.b"))) == (True, 3, 3)


def test_java_errors_behave_as_their_surface_does():
    links = ("a.Outer: first", Link("b.Inner", None, frames=["b.F.run(F.java:1)"], suppressed=["c.Side: x"]))
    error = java_error(*links)
    assert (error.java_exception.getCause().getClass().getName(), error.__cause__) == ("b.Inner", None)
    assert str(error).endswith(
        "a.Outer: first\nCaused by: b.Inner\n\tat b.F.run(F.java:1)\n\tSuppressed: c.Side: x\n"
    )
    assert str(java_error(*links, surface="captured")) == "first"
    assert java_error(*links, surface="connect").getStackTrace() is None
    assert java_error("a.Outer: first", "b.Inner: x", surface="connect").getStackTrace() == (
        "a.Outer\nCaused by: b.Inner: x"
    )


@pytest.mark.parametrize(
    ("retry", "policy", "attempts"),
    [
        ({}, None, 1),
        ({"extended": True, "max_attempts": 4}, None, 4),
        ({"extended": True}, RetryPolicy(max_attempts=2), 2),
    ],
)
def test_the_files_retry_settings_yield_to_a_policy(folder, retry, policy, attempts):
    config = folder.pipeline({"t.a": {}}, defaults={"retry": {"base_delay": 100, "max_delay": 100, **retry}})
    error = java_error("org.apache.hadoop.fs.s3a.AWSServiceThrottledException: slow down")
    fake = FakeAdapter(Fault("t.a", error, attempts=range(1, 9)))
    digest = run(config, fake, retry_policy=policy)
    fake.verify(digest)
    assert (statuses(digest), digest.results["t.a"].attempts) == ({"a": "failed"}, attempts)
    assert (digest.duration_ms > 150_000) == (attempts == 4)


def test_an_incremental_table_finishes_its_pending_batch_in_several_commits(folder):
    keys = {"strategy": "scd2", "business_key": ["id"], "surrogate_key": "sk"}
    source = {"system": "s", "object": "o", "watermark": "at"}
    config = folder.pipeline({"t.a": {"source": source, **keys}}, systems={"s": {"type": "csv", "path": "a"}})
    fake = FakeAdapter(Fault("t.a", ValueError(), at="after", step="keys"), rows=2)
    first = run(config, fake)
    assert (first.succeeded, fake.rows("t.a"), "commits: keys" in fake.timeline()) == (False, [], True)
    fake.verify(second := run(config, fake))
    runs = [first.execution_id] * 2 + [second.execution_id] * 2
    assert fake.rows("t.a") == list(zip(runs, range(4), strict=True))
    assert "commits: create" in folder.cli("simulate", "--trace", "--rate", 0).stdout
