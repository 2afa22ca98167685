"""Faults on real Spark with Delta."""

import json

import pytest
from pyspark.sql import functions as F

from pipetree.executor.events import TableRetrying
from tests.helpers import statuses
from tests.integration.lake import HeldWrite
from tests.integration.test_drifting_apart import STREAM, arrive

pytestmark = pytest.mark.engines("spark")


def test_a_real_commit_conflict_is_retried(lake):
    lake.table("append").put("(1, 'a')")
    held, events = [], []

    def lose_the_first_commit(name, call, *arguments):
        if name != "save" or held:
            return call(*arguments)
        held.append(HeldWrite.saving(lake.path, call, *arguments))
        rival = arguments[0].withColumn("id", F.lit(9))
        call(rival, *arguments[1:])
        raise held[0].finish()

    result = lake.put("(2, 'b')", around=lose_the_first_commit, observer=events.append)
    (retry,) = [event for event in events if isinstance(event, TableRetrying)]
    assert (retry.error_type, result.status) == ("Throttled", "retried→succeeded")
    assert "io.delta.exceptions.Concurrent" in retry.error_message
    assert lake.rows() == [(1, "a"), (2, "b")]


def test_a_timeout_just_after_an_appends_commit_leaves_one_copy(lake):
    lake.table("append").put("(1, 'a')")
    errors = [TimeoutError("the reply was lost")]

    def lose_the_reply(name, call, *arguments):
        answer = call(*arguments)
        if name == "save" and errors:
            raise errors.pop()
        return answer

    assert lake.put("(2, 'b'), (2, 'b')", around=lose_the_reply).attempts == 2
    assert lake.rows() == [(1, "a"), (2, "b"), (2, "b")]


@pytest.mark.parametrize("lands", ["before the retry's write", "after the run"])
def test_a_commit_that_lands_late_leaves_one_copy(lake, lands):
    lake.table("append").put("(1, 'a')")
    held = []

    def time_out_while_writing(name, call, *arguments):
        if name == "save" and not held:
            held.append(HeldWrite.saving(lake.path, call, *arguments))
            raise TimeoutError("no reply")
        if name == "save" and lands == "before the retry's write":
            assert held[0].finish() is None
        return call(*arguments)

    assert lake.put("(2, 'b')", around=time_out_while_writing).status == "retried→succeeded"
    assert (held[0].finish() is not None) == (lands == "after the run")
    assert lake.rows() == [(1, "a"), (2, "b")]


# Not on Sail, whose whole server waits while a function is held.
@pytest.mark.parametrize("lands", ["before the retry's write", "after the next run"])
def test_a_merge_that_lands_late_changes_nothing_twice(lake, lands):
    lake.source(STREAM, strategy="scd2", business_key=["id"])
    arrive(lake, 1)
    lake.load_source()
    held = []

    def time_out_while_merging(name, call, *arguments):
        if name == "merge" and not held:
            held.append(HeldWrite.merging(lake, call, *arguments))
            raise TimeoutError("no reply")
        if name == "merge" and lands == "before the retry's write":
            assert held[0].finish() is None
        return call(*arguments)

    arrive(lake, 2, "1,b\n2,a")
    assert lake.load_source(around=time_out_while_merging).status == "retried→succeeded"
    arrive(lake, 3, "1,c")
    lake.load_source()
    assert (held[0].finish() is not None) == (lands == "after the next run")
    assert lake.load_source().notes == ("nothing new",)
    assert lake.rows("id, v, _is_current") == [
        (1, "a", False),
        (1, "b", False),
        (1, "c", True),
        (2, "a", True),
    ]


def test_a_real_java_chain_is_translated_with_the_original_as_its_cause(lake):
    logic = """
        jvm = spark._jvm
        error = jvm.java.lang.RuntimeException("boom", jvm.java.net.SocketTimeoutException("slow"))
        jvm.scala.util.Failure(error).get()
    """
    lake.pipeline({"t.a": {"py": logic}})
    result = lake.run().results["t.a"]
    assert (result.status, result.attempts, result.error_type) == ("failed", 3, "TimeoutError")
    assert result.error.__cause__.java_exception.getMessage() == "boom"


def test_a_missing_column_fails_at_once_in_sparks_words_and_other_branches_finish(lake):
    lake.pipeline(
        {"t.a": {"sql": "SELECT nope FROM range(1)"}, "t.b": {"sql": "SELECT * FROM t.a"}, "t.c": {}}
    )
    digest = lake.run()
    assert statuses(digest) == {"a": "failed", "b": "upstream_failed", "c": "succeeded"}
    result = digest.results["t.a"]
    assert (result.attempts, result.error_type) == (1, "AnalysisException")
    assert result.error_message.startswith("[UNRESOLVED_COLUMN")
    assert "`nope`" in result.error_message
    assert len(result.error_message.splitlines()) == 1


def test_sys_exit_in_logic_fails_its_table_with_exit_1(lake):
    lake.pipeline({"t.a": {"py": "import sys\nprint('bye')\nsys.exit(0)"}, "t.b": {}})
    result = lake.cli("run", "--json", "--verbose")
    tables = json.loads(result.stdout)["tables"]
    assert (result.exit_code, tables["t.a"]["error_type"], tables["t.b"]["status"]) == (
        1,
        "SystemExit",
        "succeeded",
    )
    assert "[t.a] bye" in result.stderr


@pytest.mark.parametrize(("logic", "said"), [("x = 1", "never assigned"), ("result = [1]", "of type list")])
def test_logic_without_a_dataframe_says_so(lake, logic, said):
    lake.pipeline({"t.a": {"py": logic}})
    assert said in lake.run().results["t.a"].error_message


def test_a_batch_that_is_lost_with_its_worker_is_computed_again(lake):
    lost = []

    def lose_it_before_the_write(name, call, *arguments):
        if name == "save" and not lost:
            lost.extend(lake.spark.sparkContext._jsc.getPersistentRDDs().values())
            for rdd in [each for each in lost if each.rdd().isCheckpointed()]:
                rdd.unpersist(True)
        return call(*arguments)

    result = lake.table("replace").put("SELECT id FROM range(3)", around=lose_it_before_the_write)
    assert (result.status, lake.rows("count(*)")) == ("retried→succeeded", [(3,)])
