import itertools
import shutil

import pytest

from pipetree.executor.retry import RetryPolicy
from pipetree.storage.records import FileStore
from tests.helpers import ROOT

pytestmark = pytest.mark.engines("spark", "connect", "sail")

STREAM = {"type": "storage_stream", "format": "csv", "path": "in"}


def test_a_stream_takes_each_file_once_and_a_bad_one_blocks_nothing_once_removed(lake):
    lake.source(STREAM)
    lake.write("in/b.csv", "id\n1\n")
    first = lake.load_source(execution_id=7)
    assert (first.rows_written, lake.load_source().notes, lake.versions()) == (1, ("nothing new",), 1)
    lake.write("in/a.csv", "id\n2\n")
    bad = lake.write("in/sub/c.csv", "id\n3,4\n")
    assert "c.csv:2" in lake.refusal_of_source()
    bad.unlink()
    lake.load_source(execution_id=7)
    lake.load_source()
    assert lake.rows("id") == [(1,), (2,)]
    assert lake.load_source(init=True).rows_written == 2


@pytest.mark.engines("spark", "sail")
def test_of_10000_files_only_the_new_one_is_read(lake):
    lake.source(STREAM)
    for number in range(10_000):
        lake.write(f"in/{number}.csv", f"id\n{number}\n".encode())
    lake.load_source()
    for number in range(10_000):
        lake.write(f"in/{number}.csv", b"\xff if this is read again, the table fails")
    lake.write("in/new.csv", "id\n-1\n")
    assert lake.load_source().rows_written == 1


def test_a_watermark_takes_rows_at_its_last_value_and_null_once(lake):
    lake.source({"type": "csv", "path": "a.csv"}, watermark="N")
    rows = "n,v\n1,a\n2,b\n2,b\n,x\n"
    for more, new in [("", 4), ("2,b\n2,c\n,x\n", 3), ("", 0), ("2,d\n3000000000,e\n1,too late\n", 2)]:
        lake.write("a.csv", rows := rows + more)
        assert lake.load_source().rows_written == new
    assert "".join(value for (value,) in lake.rows("v")) == "abbbcdexx"


@pytest.mark.engines("spark", "sail", soak=["connect"])
@pytest.mark.parametrize("kind", ["stream into append", "watermark into scd2"])
def test_a_failure_at_each_step_then_a_new_run_loses_and_doubles_nothing(lake, monkeypatch, kind):
    is_stream, steps, reached = "stream" in kind, iter(()), []
    if is_stream:
        lake.source(STREAM)
    else:
        lake.source({"type": "csv", "path": "in"}, watermark="n", strategy="scd2", business_key=["id"])

    def stepping(name, call, *arguments):
        for moment in ("before", "after"):
            if next(steps, False):
                reached.append(f"{moment} {name}")
                raise RuntimeError("the process died")
            answer = call(*arguments) if moment == "before" else answer  # noqa: F821
        return answer

    def around(name, call, *arguments):
        return call(*arguments) if name == "collect" else stepping(name, call, *arguments)

    write = FileStore.write
    monkeypatch.setattr(
        FileStore,
        "write",
        lambda *given: stepping("record", write, *given) if "tables" in given[1] else write(*given),
    )
    files = itertools.count()

    def arrive():
        number = next(files)
        lake.write(f"in/{number}.csv", f"id,n\n{number},{number // 3}\n")

    arrive()
    lake.load_source()
    for step in range(6):
        arrive()
        steps = iter([False] * step + [True])
        assert lake.run(around=around, retry_policy=RetryPolicy(max_attempts=1)).exit_code == 1
        arrive()
        lake.load_source()
    assert sorted(lake.rows("id")) == [(number,) for number in range(13)]
    assert [each.split()[1] for each in reached[::2]] == [
        "record",
        "save" if is_stream else "merge",
        "record",
    ]


def test_what_was_taken_by_other_means_is_not_loaded_twice(lake):
    lake.write("in/a.csv", "id\n1\n")
    lake.source({"type": "csv", "path": "in"}).load_source()
    assert "no record of what it took" in lake.source(STREAM).refusal_of_source()
    shutil.rmtree(lake.warehouse / "_pipetree")
    lake.write("_checkpoints/t.a/metadata", "{}")
    assert "pipetree-meta's checkpoint" in lake.refusal_of_source()
    lake.load_source(init=True)
    assert lake.load_source().notes == ("nothing new",)


def test_state_of_format_1_is_continued(lake):
    lake.source({"type": "csv", "path": "a.csv"}, watermark="at")
    lake.write(
        "a.csv", (ROOT / "tests/fixtures/format1/a.csv").read_text() + "2026-01-02T10:00:00Z,2,0.5,new\n"
    )
    lake.table("append").put("SELECT 0 AS id WHERE false")
    shutil.rmtree(lake.warehouse / "_pipetree")
    # That release's commits bear no label.
    (commit,) = lake.location().glob("_delta_log/*.json")
    commit.write_text(commit.read_text().replace("pipetree:", "unlabeled"))
    commit.with_name(f".{commit.name}.crc").unlink(missing_ok=True)
    shutil.copytree(ROOT / "tests/fixtures/format1/_pipetree/sources", lake.warehouse / "_pipetree/sources")
    assert lake.source({"type": "csv", "path": "a.csv"}, watermark="at").load_source().rows_written == 1
