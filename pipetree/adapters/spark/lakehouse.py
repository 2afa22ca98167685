"""A project on a running engine: its tables, its sources and its records."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from pyspark.sql import SparkSession

from pipetree.adapters.base import Table
from pipetree.adapters.java_chain import java_chain
from pipetree.adapters.java_errors import translate
from pipetree.adapters.messages import error_message
from pipetree.delta.log import log_of
from pipetree.delta.shelf import DeltaShelf
from pipetree.delta.target import Target
from pipetree.engines.base import Engine
from pipetree.errors import Code, PipetreeError
from pipetree.executor.attempt import before_write, check_not_stopped
from pipetree.graph.project import Project
from pipetree.load.log import TableLog
from pipetree.merge.checks.findings import Finding
from pipetree.merge.checks.stored import check_stored
from pipetree.merge.strategies import strategy_of
from pipetree.platforms import Platform
from pipetree.sources.reading import Reading
from pipetree.storage.records import Store

# A pinned batch cannot be computed again, so only a new attempt gets over the loss of a worker.
_PIN_LOST = (
    "[CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND]",
    "Checkpoint block rdd_",  # Spark 3.5
    "[DELTA_MERGE_MATERIALIZE_SOURCE_FAILED_REPEATEDLY]",
)


@dataclass
class Lakehouse:
    project: Project
    engine: Engine
    platform: Platform
    store: Store
    _logs: dict[str, TableLog] = field(default_factory=dict)

    def log(self, fqn: str) -> TableLog:
        if fqn.lower() not in self._logs:
            self._logs[fqn.lower()] = log_of(self.engine, fqn)
        return self._logs[fqn.lower()]

    @property
    def shelf(self) -> DeltaShelf:
        return DeltaShelf(self.engine)

    def forget_logs(self) -> None:
        self._logs.clear()

    def findings(self, table: Table) -> list[Finding]:
        with self.inspecting(table) as target:
            return check_stored(target)

    @contextmanager
    def target(self, table: Table) -> Iterator[Target]:
        """Work on it can be cancelled, and the engine's errors are translated."""
        try:
            with self.engine.working_on(table.fqn):
                # A cancellation that came before the engine knew of this work would be lost.
                check_not_stopped()
                yield Target(self.engine, table, before_write)
        except Exception as error:
            if any(link.message.startswith(_PIN_LOST) for link in java_chain(error)):
                raise ConnectionError("a worker was lost, and with it part of the batch") from error
            translated = translate(error, extended=self.project.pipeline.defaults.retry.extended)
            if translated is error:
                raise
            raise translated from error

    @contextmanager
    def inspecting(self, table: Table) -> Iterator[Target]:
        with refusing(table.fqn), self.target(table) as target:
            yield target

    @contextmanager
    def reading(self, target: Target, spark: SparkSession, init: bool) -> Iterator[Reading]:
        table = target.table
        stored = None if init or not table.source or strategy_of(table).starts_afresh else target.schema()
        with ExitStack() as resources:
            yield Reading(
                self.engine, spark, self.project.pipeline, self.platform, table, init, stored, resources
            )


@contextmanager
def refusing(place: str = "") -> Iterator[None]:
    """Outside a run's attempts there is no digest to hold an engine's error, so it becomes a refusal."""
    try:
        yield
    except PipetreeError:
        raise
    except Exception as error:
        raise PipetreeError(Code.ENGINE_ERROR, error_message(error), place) from error
