"""A failure at each engine call in turn."""

import itertools
import shutil

import pytest

DAY_1 = "(1, 1, 'a', 'U'), (2, 1, 'b', 'U'), (3, 1, 'c', 'U')"
# A change, a delete and a new key, with a wider sequence and a new column.
DAY_2 = "(1, 2L, 'z', 'U', 7), (2, 2L, 'b', 'D', 7), (4, 2L, 'd', 'U', 7), (3, 1L, 'c', 'U', NULL)"
MERGE = {"sequence_by": ["seq"], "delete_when": "op = 'D'"}
DIMENSION = {"business_key": ["id"], "unknown_member": True}
TABLES = {
    "replace": ("replace", DIMENSION),
    "append": ("append", DIMENSION),
    "scd1": ("scd1", {"merge": MERGE | {"snapshot": True}, **DIMENSION}),
    "scd2": ("scd2", {"merge": MERGE, "surrogate_key": "sk", **DIMENSION}),
    "any_order": ("scd2", {"merge": MERGE | {"any_order": True}}),
}


def failing(step, reached):
    """A commit fails both ways: before it lands, and after. Other calls change nothing either way."""
    steps = itertools.count()

    def maybe_fail(name):
        if next(steps) == step:
            reached.append(name)
            raise TimeoutError(f"at {name}")

    def around(name, call, *arguments):
        maybe_fail(name)
        answer = call(*arguments)
        if name != "collect":
            maybe_fail(f"after {name}")
        return answer

    return around


def contents(lake, **options):
    stamps = ("_inserted_at", "_updated_at", "_valid_from", "_valid_to", "sk")
    return sorted(map(repr, lake.frame(**options).drop(*stamps).collect()))


def assert_every_version_is_whole(lake, first):
    for version in range(first, lake.versions()):
        frame = lake.frame(versionAsOf=version)
        current = [row.id for row in frame.where("_is_current").collect()]
        assert sorted(current) in ([-1, 1, 2, 3], [-1, 1, 3, 4], [1, 2, 3], [1, 3, 4])


@pytest.mark.engines("spark")
@pytest.mark.parametrize("drifts", [False, pytest.param(True, marks=pytest.mark.soak)])
@pytest.mark.parametrize("kind", TABLES)
def test_on_spark_a_retry_leaves_what_a_clean_run_leaves(lake, kind, drifts):
    test_a_retry_leaves_what_a_clean_run_leaves(lake, kind, drifts)


@pytest.mark.engines("sail")
@pytest.mark.parametrize("drifts", [True])
@pytest.mark.parametrize("kind", TABLES)
def test_a_retry_leaves_what_a_clean_run_leaves(lake, kind, drifts):
    strategy, keys = TABLES[kind]
    first_batch = (
        f"SELECT *{'' if drifts else ', CAST(NULL AS int) AS more'} FROM VALUES {DAY_1} AS t(id, seq, v, op)"
    )
    lake.table(strategy, **keys).put(
        first_batch if drifts else first_batch.replace(", 1, ", ", 1L, "), execution_id=1
    )
    first = lake.versions()
    reached, outcomes = [], []
    for step in itertools.count():
        # A copy under another name for each step, since engines cache a table's log.
        lake.forget()
        original, lake.warehouse = lake.path / "warehouse", lake.path / f"step{step}"
        shutil.copytree(original, lake.warehouse)
        result = lake.put(DAY_2, "id, seq, v, op, more", execution_id=2, around=failing(step, reached))
        outcomes.append(contents(lake))
        if strategy == "scd2":
            assert_every_version_is_whole(lake, max(first, lake.versions() - 1))
        if result.attempts == 1:
            break
    assert all(outcome == outcomes[-1] for outcome in outcomes)
    assert reached[-1] == ("after merge" if "scd" in strategy else "after save")
    if strategy == "scd2":
        assert_every_version_is_whole(lake, first - 1)


@pytest.mark.engines("sail", soak=["spark"])
@pytest.mark.parametrize("strategy", ["append", pytest.param("scd2", marks=pytest.mark.soak)])
def test_a_retried_first_load_leaves_one_copy(lake, strategy):
    keys = {"surrogate_key": "sk"} if strategy == "scd2" else {"description": "d"}
    lake.table(strategy, **keys, **DIMENSION)
    for step in itertools.count():
        lake.forget()
        lake.warehouse = lake.path / f"step{step}"
        result = lake.put("(1, 'a')", around=failing(step, []))
        assert lake.rows() == [(-1, None), (1, "a")]
        if result.attempts == 1:
            break
    assert step > 4


@pytest.mark.parametrize("kind", ["scd1", "scd2", "any_order"])
def test_the_same_batch_twice_adds_no_version(lake, kind):
    strategy, keys = TABLES[kind]
    lake.table(strategy, "id, seq, v, op", **keys).put(DAY_1)
    lake.put(DAY_2, "id, seq, v, op, more")
    before = lake.versions()
    assert lake.put(DAY_2, "id, seq, v, op, more").rows_written == 0
    assert lake.versions() == before
