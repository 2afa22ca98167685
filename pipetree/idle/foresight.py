"""Plays a table's load with the production code, up to where it would need an engine. It stores nothing."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple, NoReturn

from pipetree.config.incremental import Flags
from pipetree.config.pipeline import Pipeline
from pipetree.config.systems import StreamSystem
from pipetree.config.tables import Table
from pipetree.errors import PipetreeError, some_of
from pipetree.graph.project import Project
from pipetree.idle.warehouse import LocalWarehouse, NeedsEngine, is_local, local_files
from pipetree.load.log import TableLog
from pipetree.load.ports import Feed, Report
from pipetree.load.refresh import NOT_ASKED, Refresh
from pipetree.load.steps import FIRST_LOAD, TableLoad
from pipetree.platforms import Platform, detect
from pipetree.sources.listing import list_stream, stream_of
from pipetree.sources.origins import Origins
from pipetree.sources.places import Places
from pipetree.storage.files import Files
from pipetree.storage.records import Store


class Forecast(NamedTuple):
    work: str | None
    """None where only the run can tell."""
    reason: str


def _needs_engine(*arguments: object) -> NoReturn:
    raise NeedsEngine


@dataclass
class _LocalPlaces(Places):
    pipeline: Pipeline
    platform: Platform
    table: Table

    def files(self, path: str) -> Files:
        return local_files(path)


@dataclass
class _Sink:
    log: TableLog
    has_rows = runs_held = could_be_undone_by = forget_rejected = prepare = staticmethod(_needs_engine)


@dataclass
class _Inputs:
    origins: Origins
    whole = slices = window = last_day_held = staticmethod(_needs_engine)

    def feed(self) -> Feed[Any]:
        places = self.origins.places
        if places.pipeline.takes_new_rows(places.table):
            return self.origins.new_rows(_needs_engine)
        system = places.pipeline.systems[places.source.system]
        if not (isinstance(system, StreamSystem) and system.type == "storage_stream"):
            raise NeedsEngine
        return stream_of(places, cache(partial(list_stream, places, system)), _needs_engine)


@dataclass
class HeldBack:
    """A store whose changes wait for `release`."""

    store: Store
    _changes: list[Callable[[], None]] = field(default_factory=list)

    def names(self, folder: str) -> list[str]:
        return self.store.names(folder)

    def read(self, folder: str, name: str) -> Any:
        return self.store.read(folder, name)

    def write(self, folder: str, name: str, body: Any) -> None:
        self._changes.append(partial(self.store.write, folder, name, body))

    def remove(self, folder: str, name: str | None = None) -> None:
        self._changes.append(partial(self.store.remove, folder, name))

    def release(self) -> None:
        for change in self._changes:
            change()


@dataclass
class Foresight:
    project: Project
    warehouse: LocalWarehouse
    platform: Platform
    flags: Flags
    started_at: float

    def left_alone(self, table: Table, execution_id: int) -> tuple[Report, HeldBack]:
        """Raises `NeedsEngine` unless there is nothing to do but to record that."""
        records = HeldBack(self.warehouse.store)
        try:
            report = self._refresh(table, records, execution_id).run()
        except (PipetreeError, OSError, ValueError):
            # The run on the engine meets it too, and reports it as a table's failure.
            raise NeedsEngine from None
        if report.work != "unchanged":
            raise NeedsEngine
        return report, records

    def forecast(self, table: Table) -> Forecast:
        """If none of its parents changes first."""
        pipeline = self.project.pipeline
        refresh = self._refresh(table, HeldBack(self.warehouse.store), -1)
        try:
            if (
                (old := table.renamed_from)
                and not refresh.load.sink.log.head()
                and self.warehouse.log(old).head()
            ):
                return Forecast(None, f"it is first renamed from {old}")
            if not (pipeline.is_stream(table) or pipeline.takes_new_rows(table)):
                return Forecast(*refresh.decide()[:2])
            if not refresh.load.sink.log.head():
                return Forecast("full", FIRST_LOAD)
            report = refresh.run()
            return Forecast(report.work, report.reason or "")
        except PipetreeError as error:
            return Forecast(None, f"it would fail: {error.problems[0].message}")
        except (NeedsEngine, OSError, ValueError):
            return _by_settings(pipeline, table)

    def _refresh(self, table: Table, store: Store, execution_id: int) -> Refresh[Any]:
        pipeline, house = self.project.pipeline, self.warehouse
        places, parents = _LocalPlaces(pipeline, self.platform, table), self.project.tree.parents[table.fqn]
        origins = Origins(places, self.flags, house.zone, parents, house.log, house.log_at)
        sink = _Sink(house.log(table.fqn))
        load = TableLoad[Any](
            table, sink, store, execution_id, False, origins.origin, time.time, _needs_engine
        )
        return Refresh(pipeline, load, origins, _Inputs(origins), self.flags, self.started_at)


def forecasts(project: Project, tables: Iterable[str], flags: Flags, init: bool) -> Mapping[str, Forecast]:
    """`tables` has parents first."""
    pipeline, found = project.pipeline, dict[str, Forecast]()
    foresight = None
    if is_local(pipeline):
        foresight = Foresight(
            project, LocalWarehouse(pipeline), detect(pipeline.engine.secret_store), flags, time.time()
        )
    for fqn in tables:
        table = pipeline.tables[fqn]
        if init or not (pipeline.may_skip(table, flags) or pipeline.is_incremental(table) or table.window):
            found[fqn] = Forecast("full", "--init" if init else NOT_ASKED)
            continue
        found[fqn] = foresight.forecast(table) if foresight else _by_settings(pipeline, table)
        busy = [
            each for each in project.tree.parents[fqn] if each in found and found[each].work != "unchanged"
        ]
        if busy and found[fqn].work == "unchanged" and not pipeline.is_stream(table):
            is_partial = table.incremental or table.window or pipeline.is_incremental(table)
            found[fqn] = Forecast("incremental" if is_partial else "full", f"if {some_of(busy, 3)} changes")
    return found


def spared_tables(project: Project, tables: Collection[str], flags: Flags, init: bool) -> Mapping[str, float]:
    """Those of which a run is expected to read and write little, each with the time of its last commit."""
    pipeline = project.pipeline
    if not is_local(pipeline):
        return {}
    found = forecasts(project, [fqn for fqn in project.tree.order if fqn in tables], flags, init)
    spared = {fqn for fqn, each in found.items() if each.work in ("incremental", "unchanged")}
    for fqn, each in found.items():
        table = pipeline.tables[fqn]
        if each.work != "unchanged":
            # A merge passes over its table, and a watermark over its source.
            is_partial = table.incremental or pipeline.is_stream(table) or pipeline.takes_new_rows(table)
            spared -= set() if is_partial and not table.is_scd else {fqn}
            spared -= set() if is_partial and each.work == "incremental" else {*project.tree.parents[fqn]}
    house = LocalWarehouse(pipeline)
    with suppress(NeedsEngine, OSError, ValueError):
        return {fqn: head.mark / 1000 for fqn in spared if (head := house.log(fqn).head()) and head.mark}
    return {}


def _by_settings(pipeline: Pipeline, table: Table) -> Forecast:
    if pipeline.is_incremental(table):
        return Forecast("incremental", "only what is new")
    return Forecast(None, "only the run can tell")
