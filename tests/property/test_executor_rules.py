from hypothesis import given
from hypothesis import strategies as st

from pipetree import run_pipeline
from pipetree.executor.retry import Throttled
from pipetree_fakes import FakeAdapter, Fault
from tests.helpers import Folder, statuses

ERRORS = st.lists(st.sampled_from([Throttled, TimeoutError, ConnectionResetError, ValueError]), max_size=4)


def expected(errors):
    """The status and attempts of a table whose writes raise `errors` in turn."""
    for attempt, error in enumerate([*errors, None][:3], 1):
        if error is None:
            return ("succeeded" if attempt == 1 else "retried→succeeded"), attempt
        if error is ValueError:
            break
    return "failed", attempt


def test_retries_statuses_and_exit_code_follow_from_the_errors(tmp_path):
    folder = Folder(tmp_path)
    folder.graph("append", a="", b="a", c="")
    project = folder.load()

    @given(st.fixed_dictionaries(dict.fromkeys("abc", ERRORS)), st.integers(1, 3))
    def check(errors, workers):
        faults = [
            Fault(f"t.{t}", error(), attempts=[n]) for t in errors for n, error in enumerate(errors[t], 1)
        ]
        fake = FakeAdapter(*faults)
        digest = run_pipeline(project, adapter=fake, runtime=fake.runtime, max_workers=workers)
        wanted = {table: expected(own) for table, own in errors.items()}
        if wanted["a"][0] == "failed":
            wanted["b"] = ("upstream_failed", 0)
        assert {
            t: (status, digest.results[f"t.{t}"].attempts) for t, status in statuses(digest).items()
        } == wanted
        assert digest.exit_code == any(status == "failed" for status, _ in wanted.values())
        for table, (_, attempts) in wanted.items():
            assert [call.operation for call in fake.calls(f"t.{table}")] == (["delete", "write"] * attempts)[
                1:
            ]

    check()
