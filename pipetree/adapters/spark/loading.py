"""Hands a table's source and its Delta table to the load."""

import re
import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial

from pyspark.errors import PySparkException

from pipetree.adapters.base import Table
from pipetree.adapters.messages import add_remark, error_message
from pipetree.adapters.spark.lakehouse import Lakehouse
from pipetree.config.incremental import Flags
from pipetree.config.logic import Logic
from pipetree.config.pipeline import RUN_LOG
from pipetree.delta.log import log_at
from pipetree.engines.zones import zone_of
from pipetree.errors import Code, PipetreeError
from pipetree.executor.run import Run
from pipetree.graph.dependencies import reads_of
from pipetree.graph.stored_reads import tables_at
from pipetree.load.adopting import Proposal, propose
from pipetree.load.journal import Journal
from pipetree.load.log import Version, commits_between
from pipetree.load.marks import Marks
from pipetree.load.ports import Report
from pipetree.load.positions import Position
from pipetree.load.refresh import Refresh
from pipetree.load.steps import TableLoad
from pipetree.load.stream import Stream, files_between
from pipetree.merge.audit import Stamp
from pipetree.merge.replacing import Delivery
from pipetree.merge.schema.renames import rename_columns
from pipetree.merge.sink import DeltaSink
from pipetree.merge.write import BatchWrite
from pipetree.sources.batch import read_batch
from pipetree.sources.feeds import feed_of
from pipetree.sources.inputs import EngineInputs
from pipetree.sources.origins import Origins
from pipetree.sources.reading import Reading

_NOT_FOUND = re.compile(r"not.found|does(n't| not) exist|DELTA_MISSING_DELTA_TABLE", re.IGNORECASE)


def load_table(
    house: Lakehouse, run: Run, marks: Marks, table: Table, execution_id: int, init: bool
) -> Report:
    pipeline, spark = house.project.pipeline, house.engine.spark
    mark = partial(marks.set_before_load, table, log_of=house.log)
    renames = _rename_columns(house, table, mark) if table.renamed_columns and not init else []
    with house.target(table) as target, house.reading(target, spark, init) as reading:
        undeclared = [fqn for fqn in house.project.undeclared.get(table.fqn, ()) if _is_ours(house, fqn)]
        origins = _origins(house, reading, run.flags, undeclared)

        def before_commit() -> None:
            target.before_commit()
            reading.check_files()

        load = TableLoad(
            table,
            DeltaSink(target, house.log(table.fqn), run.stamp, reading.resources),
            house.store,
            execution_id,
            init,
            origins.origin,
            run.runtime.now,
            before_commit,
            mark,
        )
        try:
            inputs = EngineInputs(reading, target, origins)
            report = Refresh(pipeline, load, origins, inputs, run.flags, run.started_at).run()
        except Exception as error:
            if missing := _missing_parent(house, table, error):
                raise PipetreeError(Code.NOT_STORED, missing) from error
            if (logic := pipeline.logic.get(table.fqn)) and _is_the_engines(error):
                add_remark(
                    error, ", ".join([*_unknown_tables(house, table, error), f"in {_place(logic, error)}"])
                )
            raise
    report.notes += [note for note in [*renames, *reading.notes] if note not in report.notes]
    report.notes += _not_redirected(house, reading, report.work in ("full", "incremental"))
    for fqn in undeclared:
        report.notes.append(
            f"it reads {fqn}, which is stored but not declared here, so this pipeline never refreshes it"
        )
    return report


def propose_adoption(house: Lakehouse, table: Table, until: float | None) -> Proposal:
    with house.inspecting(table) as target, house.reading(target, house.engine.spark, False) as reading:
        sink = DeltaSink(target, house.log(table.fqn), 0, reading.resources)
        feed = EngineInputs(reading, target, _origins(house, reading, Flags())).feed()
        return propose(table, sink, feed, house.store, time.time, until)


def differences_from_rebuild(house: Lakehouse, table: Table) -> str | None:
    """Its parents are read as its last load read them, so that it is not blamed for a run that is still to come."""
    with house.inspecting(table) as target, house.reading(target, house.engine.spark, False) as reading:
        origins = _origins(house, reading, Flags(skip_unchanged=True))
        now, loads = (
            origins.origin(),
            Journal(house.store, table.fqn, time.time).read(target.log.head()).loads,
        )
        then = loads[-1].origin.parents if loads and loads[-1].origin else {}
        versions = {
            name: old
            if (old := then.get(name)) and head and commits_between(origins.log(name), old, head)
            else head
            for name, head in now.parents.items()
        }
        slicer = EngineInputs(reading, target, origins).slicer(now._replace(parents=versions))
        delivery = slicer.whole(False) if table.sliced_by else Delivery(read_batch(reading))
        return BatchWrite(target, delivery, Stamp(0, 0), False, reading.resources).differences()


def inputs_gone(house: Lakehouse, table: Table, start: Position, end: Position) -> list[str]:
    """The files of a stream that lie between these positions, and are no longer there."""
    if not (house.project.pipeline.is_stream(table) and "files" in end):
        return []
    with house.inspecting(table) as target, house.reading(target, house.engine.spark, True) as reading:
        try:
            feed = feed_of(reading, target)
            return feed.gone(start, end) if isinstance(feed, Stream) else []
        except PipetreeError as error:
            if error.code != Code.SOURCE_UNREADABLE:
                raise
    return files_between(start, end)


def _rename_columns(
    house: Lakehouse, table: Table, mark: Callable[[Version | None, Journal], None]
) -> list[str]:
    def before_first() -> None:
        head = house.log(table.fqn).head()
        mark(head, Journal(house.store, table.fqn, time.time).read(head, forgive_damage=True))

    with house.target(table) as target:
        return rename_columns(target, before_first)


def _not_redirected(house: Lakehouse, reading: Reading, was_computed: bool) -> list[str]:
    """A table's folder always leads to production, and so does a session that logic gets for itself."""
    pipeline, catalog = house.project.pipeline, house.engine.catalog
    if not catalog.moved:
        return []
    reads, logic = reads_of(pipeline, reading.table), pipeline.logic.get(reading.table.fqn)
    named = reads.tables() if logic and not logic.is_sql else ()
    unasked = [fqn for fqn in named if house.engine.sql_name(fqn) not in reading.redirected]
    unasked = (
        [fqn for fqn in unasked if fqn != (reading.table.new_rows_of or "").lower()] if was_computed else []
    )
    return [
        f"it may have read production's {fqn}, since only names that are given to `spark` lead to the environment"
        for fqn in dict.fromkeys([*tables_at(pipeline, reads.paths), *unasked])
        if fqn.lower() in catalog.moved
    ]


def _origins(house: Lakehouse, reading: Reading, flags: Flags, undeclared: Sequence[str] = ()) -> Origins:
    parents = [*house.project.tree.parents[reading.table.fqn], *undeclared]
    return Origins(
        reading, flags, zone_of(house.engine.spark), parents, house.log, partial(log_at, house.engine)
    )


def _is_ours(house: Lakehouse, fqn: str) -> bool:
    """Whether pipetree loaded it. Tables that others keep up are read on purpose."""
    if fqn == RUN_LOG or not re.fullmatch(r"\w+\.\w+", fqn, re.ASCII):
        return False
    try:
        is_stored = house.engine.catalog.find(fqn).is_stored
        return (
            is_stored and "_execution_id" in house.engine.columns(fqn).names and bool(house.log(fqn).head())
        )
    except Exception:
        # It is a view or of another format; or it cannot be read, which the logic's own error will say.
        return False


def _missing_parent(house: Lakehouse, table: Table, error: Exception) -> str | None:
    """Only after a failure, since logic may do without a table that is not there."""
    message, pipeline = error_message(error).replace("`", "").lower(), house.project.pipeline
    for fqn in house.project.tree.parents[table.fqn] if _NOT_FOUND.search(message) else ():
        schema, _, name = fqn.lower().partition(".")
        is_named = re.search(rf"\b({name}|{schema})\b", message)
        if is_named and not house.engine.catalog.find(fqn).is_stored:
            has_run = Journal(house.store, fqn, time.time).read(None, forgive_damage=True).loads
            if has_run and pipeline.is_stream(pipeline.tables[fqn]):
                return f"{fqn} is not stored, since its source has given no file yet"
            return f"{fqn} is not stored yet; run it first"
    return None


def _is_the_engines(error: Exception) -> bool:
    return isinstance(error, PySparkException) or hasattr(error, "java_exception")


def _unknown_tables(house: Lakehouse, table: Table, error: Exception) -> list[str]:
    """Sail names a missing table without its schema."""
    bare = re.search(r"Table or view not found: (\w+)$", error_message(error))
    read = house.project.undeclared.get(table.fqn, ())
    return [
        f"no table is named {fqn}"
        for fqn in read
        if bare
        and re.fullmatch(rf"\w+\.{bare[1].lower()}", fqn, re.ASCII)
        and not house.engine.catalog.find(fqn).is_stored
    ]


def _place(logic: Logic, error: Exception) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == str(logic.path)]
    return logic.place(lines[-1]) if lines else str(logic.path)
