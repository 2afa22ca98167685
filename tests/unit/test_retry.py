import pytest

from pipetree.executor.retry import RetryPolicy


def test_the_defaults():
    assert RetryPolicy() == RetryPolicy(max_attempts=3, base_delay=0.5, max_delay=30.0, is_transient=None)
    with pytest.raises(TypeError):
        RetryPolicy(3)


@pytest.mark.parametrize(("failed", "ceiling"), [(1, 0.5), (2, 1), (3, 2), (6, 16), (7, 30), (5000, 30)])
def test_a_wait_lies_between_half_and_all_of_its_ceiling(failed, ceiling):
    assert [RetryPolicy().delay(failed, jitter) for jitter in (0, 1)] == [ceiling / 2, ceiling]


@pytest.mark.parametrize("keys", [{"max_attempts": 0}, {"base_delay": -1}, {"max_delay": float("nan")}])
def test_nonsense_is_refused(keys):
    with pytest.raises(ValueError, match=next(iter(keys))):
        RetryPolicy(**keys)


def test_one_attempt_and_no_wait_are_allowed():
    assert RetryPolicy(max_attempts=1, base_delay=0, max_delay=0).delay(1, 1) == 0
