"""Builds tables on Spark: reads a batch, writes it by its strategy, and translates the errors."""

import random
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from pyspark.sql import SparkSession

from pipetree.adapters.base import Capabilities, Table
from pipetree.adapters.java_chain import java_chain
from pipetree.adapters.java_errors import translate
from pipetree.adapters.messages import error_message
from pipetree.adapters.spark import run_log
from pipetree.adapters.spark.schemas import schema_problems
from pipetree.delta.target import Target
from pipetree.engines.base import Engine
from pipetree.engines.choosing import connect, state_folder
from pipetree.errors import Code, PipetreeError, refuse_if_any
from pipetree.executor.attempt import before_write, check_not_stopped
from pipetree.executor.incremental import load_new
from pipetree.executor.results import Digest
from pipetree.executor.retry import TRANSIENT
from pipetree.executor.run import Run
from pipetree.graph.project import Project
from pipetree.merge.audit import Stamp
from pipetree.merge.checks.findings import Finding
from pipetree.merge.checks.stored import check_stored
from pipetree.merge.write import write_batch
from pipetree.platforms import LocalPlatform, Platform
from pipetree.sources.batch import read_batch
from pipetree.sources.feeds import StreamFeed, WatermarkFeed
from pipetree.sources.logic import importable
from pipetree.sources.reading import Reading
from pipetree.storage.files import LocalFiles
from pipetree.storage.records import FileStore

_RUN_LOG_ATTEMPTS = 5
# A pinned batch cannot be computed again, so only a new attempt gets over the loss of a worker.
_PIN_LOST = ("[CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND]", "[DELTA_MERGE_MATERIALIZE_SOURCE_FAILED_REPEATEDLY]")


class SparkAdapter:
    """Uses `spark`, else the active session, as it is. With neither, it starts and stops its own."""

    capabilities = Capabilities(supports_delete_by_execution_id=True)
    announces_writes = True

    def __init__(self, spark: SparkSession | None = None) -> None:
        self._session = spark
        self._platform: Platform = LocalPlatform()
        self._opened = ExitStack()
        self._reader: threading.Thread | None = None

    def use_platform(self, platform: Platform) -> None:
        self._platform = platform

    def open_project(self, project: Project) -> None:
        self._project = project
        self._engine = self._connect(project)
        self._opened.callback(self._engine.stop)
        self._opened.enter_context(importable(project.pipeline))
        root = state_folder(project.pipeline, self._engine)
        files = self._engine.files(root)
        self.store = FileStore(files, root)
        self.lock_folder = f"{root}/locks" if isinstance(files, LocalFiles) else None

    def start_run(self, run: Run) -> None:
        self._run = run
        if run.project is not self._project:
            self._project = run.project
            self._opened.enter_context(importable(run.project.pipeline))
        if self._engine.is_cold:
            self._reader = threading.Thread(target=self._read_run_log, daemon=True)
            self._reader.start()

    def cancel(self, table: Table) -> None:
        self._engine.cancel(table.fqn)

    def write_run_log(self, digest: Digest) -> None:
        if self._reader:
            self._reader.join()
        # Another run's write conflicts with this one.
        for attempts_left in reversed(range(_RUN_LOG_ATTEMPTS)):
            try:
                with self._target(run_log.TABLE) as target:
                    return run_log.write_run(target, self._run, digest)
            except TRANSIENT:
                if not attempts_left:
                    raise
                time.sleep(self._run.retry_policy.delay(1, random.random()))

    def logged_runs(self, limit: int) -> list[dict[str, Any]]:
        with refusing(run_log.TABLE), self._target(run_log.TABLE) as target:
            return run_log.read_runs(target, limit)

    def logged_run(self, execution_id: int) -> list[dict[str, Any]]:
        with refusing(run_log.TABLE), self._target(run_log.TABLE) as target:
            return run_log.read_run(target, execution_id)

    def close_project(self) -> None:
        self._opened.close()

    def run_table(self, table: Table, *, execution_id: int, init: bool = False) -> dict[str, Any]:
        pipeline = self._project.pipeline
        with self._target(table) as target, self._reading(target, self._engine.spark, init) as reading:
            if not pipeline.is_incremental(table):
                return write_batch(
                    target, read_batch(reading), Stamp(execution_id, self._run.stamp), init=init
                )
            feed = (StreamFeed if pipeline.is_stream(table) else WatermarkFeed)(
                reading, target, self._run.stamp
            )
            return load_new(self.store, table.fqn, feed, execution_id, init, self._run.runtime.now)

    def delete_by_execution_id(self, table: Table, execution_id: int) -> None:
        # An incremental table's rows may already count as taken, and its source would not give them again.
        if not self._project.pipeline.is_incremental(table):
            with self._target(table) as target:
                target.delete_run(execution_id)

    def already_written(self, table: Table, execution_id: int) -> bool:
        if self._project.pipeline.is_incremental(table):
            return False  # Its batch has yet to be marked as done, which `run_table` does.
        with self._target(table) as target:
            return target.holds_run(execution_id)

    def sample(self, table: Table, limit: int) -> list[Sequence[str | None]]:
        """The stored table's column names, then its first rows by key, as Spark prints values."""
        with refusing(table), self._target(table) as target:
            return target.sample(limit)

    def check_stored(self, table: Table) -> list[Finding]:
        with refusing(table), self._target(table) as target:
            return check_stored(target)

    def check_schemas(self, tables: Iterable[str], *, init: bool = False) -> None:
        """`tables` has parents first."""
        refuse_if_any(schema_problems(self._engine, self._project, tables, self._reading, init))

    def _read_run_log(self) -> None:
        """The run ends with this read anyway. Done now, on a core that idles, it warms Delta for the tables."""
        # If something is wrong with the log, writing it says so.
        with suppress(Exception), self._target(run_log.TABLE) as target:
            target.holds_run(self._run.execution_id)

    def _connect(self, project: Project) -> Engine:
        return connect(project.pipeline, self._session, self._platform)

    @contextmanager
    def _reading(self, target: Target, spark: SparkSession, init: bool) -> Iterator[Reading]:
        table = target.table
        stored = None if init or table.strategy == "replace" or not table.source else target.schema()
        with ExitStack() as resources:
            yield Reading(
                self._engine, spark, self._project.pipeline, self._platform, table, init, stored, resources
            )

    @contextmanager
    def _target(self, table: Table) -> Iterator[Target]:
        try:
            with self._engine.working_on(table.fqn):
                # A cancellation that came before the engine knew of this work would be lost.
                check_not_stopped()
                yield Target(self._engine, table, before_write)
        except Exception as error:
            if any(link.message.startswith(_PIN_LOST) for link in java_chain(error)):
                raise ConnectionError("a worker was lost, and with it part of the batch") from error
            translated = translate(error, extended=self._project.pipeline.defaults.retry.extended)
            if translated is error:
                raise
            raise translated from error


@contextmanager
def refusing(table: Table) -> Iterator[None]:
    """Outside a run there is no digest to hold an engine's error, so it becomes a refusal."""
    try:
        yield
    except PipetreeError:
        raise
    except Exception as error:
        raise PipetreeError(Code.ENGINE_ERROR, error_message(error), table.fqn) from error
