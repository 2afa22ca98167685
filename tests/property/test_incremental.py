"""The pending-and-done protocol under faults. `make soak` plays 100,000 histories."""

import inspect

import pytest

from pipetree.executor import incremental
from pipetree_fakes.arrivals import play_arrivals


def test_no_item_is_lost_or_doubled():
    for seed in range(3000):
        witness = play_arrivals(seed)
        assert witness is None, f"seed {seed}: {witness}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("lambda: state.mark_pending(pending)", "lambda: None", id="nothing is pending"),
        pytest.param("(state.pending and not init)", "False", id="a later run lists afresh"),
        pytest.param("if execution_id in state.done:", "if False:", id="a done id writes again"),
        pytest.param(
            "lambda: state.mark_pending(pending)",
            "lambda: (state.mark_pending(pending), state.mark_done())",
            id="done too early",
        ),
        pytest.param(
            "        if end == start",
            "        state.mark_pending(dict(execution_id=execution_id, "
            "start=start, end=end, init=init))\n        if end == start",
            id="pending too early",
        ),
    ],
)
def test_a_planted_bug_is_caught(old, new):
    load = planted(old, new)
    assert any(play_arrivals(seed, load) for seed in range(3000))


def test_a_pending_batch_outranks_a_record_that_lands_late():
    assert play_arrivals(25138, planted("partial(state.mark_pending, pending)", "lambda: None")).startswith(
        "lost"
    )
    assert play_arrivals(25138) is None


def planted(old, new):
    source, module = inspect.getsource(incremental), {}
    assert source.count(old) == 1
    exec(source.replace(old, new), module)
    return module["load_new"]
