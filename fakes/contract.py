"""The rules that every adapter must keep, as a pytest class to inherit. `docs/adapters.md` is the guide."""

from collections.abc import Callable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

import pytest

from pipetree import run_pipeline
from pipetree.adapters.base import Adapter, Table
from pipetree.executor.results import TableResult
from pipetree.executor.retry import TRANSIENT, RetryPolicy
from pipetree.graph.project import load_project
from pipetree_fakes.cases import Verdict, java_cases

TABLE = "contract.items"
_PIPELINE = """\
engine: {{warehouse: warehouse}}
contract:
  tables:
    items: {{logic: items.sql, strategy: {strategy}, business_key: [id]}}
"""
_LOGIC = "SELECT 1 AS id, 'a' AS name UNION ALL SELECT 2, 'b' UNION ALL SELECT 3, 'c'"


class AdapterContract:
    """Name the subclass `Test…`, and give it the three methods that raise `NotImplementedError` here."""

    error_cases: Sequence[tuple[BaseException, Verdict]] | None = None
    """Errors of the engine, each with the type that it should be raised as; None if it is permanent.

    By default, the Java errors of `java-errors.yaml`.
    """
    strategies: Sequence[str] = ("append", "replace", "scd1", "scd2")

    def make_adapter(self, tmp_path: Path) -> Adapter:
        raise NotImplementedError("return an adapter whose storage is empty")

    def stored_rows(self, adapter: Any, table: Table) -> Sized:
        raise NotImplementedError("return the table's rows; none if it does not exist")

    def fail_next_write(self, adapter: Any, error: BaseException) -> None:
        raise NotImplementedError(
            "make the engine, below the adapter's translation, raise `error` on one write"
        )

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "strategy" in metafunc.fixturenames:
            metafunc.parametrize("strategy", self.strategies)
        if "error_case" in metafunc.fixturenames:
            ids = [f"{type(error).__name__}-{str(error)[:40]}" for error, _ in self.error_cases or ()]
            default = [case.id for case in java_cases()]
            metafunc.parametrize(
                "error_case", self._cases(), ids=default if self.error_cases is None else ids
            )

    @pytest.fixture
    def bench(self, tmp_path: Path) -> "_Bench":
        return _Bench(self, tmp_path)

    def test_a_write_reports_the_rows_that_it_stored(self, bench: "_Bench", strategy: str) -> None:
        report = bench.write(1, strategy)
        assert report is None or isinstance(report, Mapping), f"run_table returned {report!r}"
        assert bench.count() > 0, "the write stored no rows"
        if report and report.get("rows_written") is not None:
            bench.expect(report["rows_written"], "rows_written says otherwise")

    def test_a_write_repeated_under_its_id_leaves_one_copy(self, bench: "_Bench", strategy: str) -> None:
        batch = bench.first_load(strategy)
        bench.write(1, strategy)
        bench.expect(batch, "a second write under one execution id must replace the first")

    def test_init_starts_afresh(self, bench: "_Bench", strategy: str) -> None:
        batch = bench.first_load(strategy)
        bench.write(2, strategy, init=True)
        bench.expect(batch, "with init, the batch must become the table")

    def test_append_keeps_earlier_runs(self, bench: "_Bench") -> None:
        batch = bench.first_load("append")
        bench.write(2, "append")
        bench.expect(2 * batch, "two runs appended a batch each")

    def test_replace_keeps_no_earlier_run(self, bench: "_Bench") -> None:
        batch = bench.first_load("replace")
        bench.write(2, "replace")
        bench.expect(batch, "the second batch must replace the first")

    def test_delete_removes_one_run_and_no_other(self, bench: "_Bench") -> None:
        batch = bench.first_load("append")
        bench.write(2, "append")
        for execution_id, left in ((3, 2), (2, 1), (2, 1), (1, 0)):
            bench.delete(execution_id)
            bench.expect(
                left * batch, f"after delete_by_execution_id({execution_id}), {left} run(s) should remain"
            )

    def test_delete_before_any_write_does_nothing(self, bench: "_Bench") -> None:
        bench.delete(1)

    def test_already_written_knows_which_run_wrote(self, bench: "_Bench") -> None:
        if not hasattr(bench.adapter, "already_written"):
            pytest.skip("the adapter has no already_written")

        def ask(execution_id: int) -> bool:
            return bool(
                bench.call(lambda table: bench.adapter.already_written(table, execution_id), "replace")
            )

        assert not ask(1), "already_written is true of a table that was never written"
        bench.write(1, "replace")
        assert (ask(1), ask(2)) == (True, False), (
            "already_written must be true of run 1, which wrote, and only of it"
        )

    def test_a_failed_write_changes_nothing(self, bench: "_Bench", strategy: str) -> None:
        batch = bench.first_load(strategy)
        self.fail_next_write(bench.adapter, RuntimeError("the write failed"))
        result = bench.run(bench.adapter, strategy, execution_id=2, init=True)
        assert (result.status, result.attempts) == ("failed", 1), f"wanted a failure at once, got {result}"
        bench.expect(batch, "a write that failed must leave the table as it was")

    def test_a_transient_error_is_retried_and_leaves_one_copy(self, bench: "_Bench") -> None:
        batch = bench.first_load("append")
        bench.need_delete()
        self.fail_next_write(bench.adapter, TimeoutError("no reply"))
        result = bench.run(bench.adapter, "append", execution_id=2)
        assert result.status == "retried→succeeded", f"wanted a retry that succeeds, got {result}"
        bench.expect(2 * batch, "two runs appended a batch each")

    def test_an_error_is_translated(self, bench: "_Bench", error_case: tuple[BaseException, Verdict]) -> None:
        error, wanted = error_case
        self.fail_next_write(bench.adapter, error)
        raised = bench.run(bench.adapter, self.strategies[0], attempts=1).error
        found = f"the engine raised {_named(error)}, and the adapter raised {_named(raised)}"
        if wanted is None:
            assert raised is not None, f"{found}; wanted a permanent error"
            assert not isinstance(raised, TRANSIENT), f"{found}, which is retried; wanted a permanent error"
        else:
            assert isinstance(raised, wanted), f"{found}; wanted {wanted.__name__}"
        assert error in (raised, raised.__cause__), (
            f"{found}; wanted the original as __cause__: raise … from error"
        )

    def _cases(self) -> Sequence[tuple[BaseException, Verdict]]:
        if self.error_cases is None:
            return [(case.error(), case.expect) for case in java_cases()]
        return self.error_cases


def _named(error: BaseException | None) -> str:
    return "nothing" if error is None else f"{type(error).__name__}({str(error)[:200]!r})"


class _Bench:
    """Calls the adapter from inside a real run, so that it is opened and closed as in production."""

    def __init__(self, contract: AdapterContract, folder: Path) -> None:
        self._contract = contract
        self._config = folder / "pipeline.yaml"
        (folder / "items.sql").write_text(_LOGIC)
        self.adapter: Any = contract.make_adapter(folder)

    def run(self, adapter: Any, strategy: str, attempts: int = 3, **options: Any) -> TableResult:
        if strategy not in self._contract.strategies:
            pytest.skip(f"the adapter does not offer {strategy}")
        self._config.write_text(_PIPELINE.format(strategy=strategy))
        project = load_project(self._config)
        self._table = project.pipeline.tables[TABLE]
        policy = RetryPolicy(max_attempts=attempts, base_delay=0)
        return run_pipeline(project, adapter=adapter, retry_policy=policy, **options).results[TABLE]

    def call(self, action: Callable[[Table], object], strategy: str) -> object:
        probe = _Probe(self.adapter, action)
        if error := self.run(probe, strategy, attempts=1).error:
            raise error
        return probe.answer

    def write(self, execution_id: int, strategy: str, init: bool = False) -> object:
        return self.call(
            lambda table: self.adapter.run_table(table, execution_id=execution_id, init=init), strategy
        )

    def first_load(self, strategy: str) -> int:
        self.write(1, strategy)
        assert self.count() > 0, "the write stored no rows"
        return self.count()

    def delete(self, execution_id: int) -> None:
        self.need_delete()
        self.call(lambda table: self.adapter.delete_by_execution_id(table, execution_id), "append")

    def need_delete(self) -> None:
        if not self.adapter.capabilities.supports_delete_by_execution_id:
            pytest.skip("the adapter does not offer delete_by_execution_id")

    def count(self) -> int:
        return len(self._contract.stored_rows(self.adapter, self._table))

    def expect(self, count: int, why: str) -> None:
        found = self.count()
        assert found == count, f"{TABLE} holds {found} row(s); wanted {count}: {why}"


class _Probe:
    def __init__(self, adapter: Adapter, action: Callable[[Table], object]) -> None:
        self._adapter = adapter
        self._action = action
        self.answer: object = None

    def run_table(self, table: Table, **_: object) -> None:
        self.answer = self._action(table)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._adapter, name)
