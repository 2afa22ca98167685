"""What runs record as they go, so that one that died can be finished: its start, and each table's success."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pipetree.adapters.messages import error_message
from pipetree.config.incremental import Flags
from pipetree.errors import Code, PipetreeError, some_of
from pipetree.executor.results import FAILURES, Status, TableResult
from pipetree.executor.run import Run
from pipetree.storage.records import KEPT_RUNS, Store
from pipetree.storage.undos import Undos

log = logging.getLogger(__name__)

_NAME = re.compile(r"\d{8,}_-?\d+")
_RESULT = ("attempts", "duration_ms", "rows_written", "work", "work_reason")


@dataclass(frozen=True)
class Start:
    name: str
    execution_id: int
    started_at: float
    tables: list[str]
    init: bool
    vars: dict[str, str]
    tags: list[str]
    withheld: list[str]
    """Variables that the run was given, and that are not recorded since they are secrets."""
    flags: Flags


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._name = ""
        self._warned = False
        self._outdated: set[str] = set()

    def names(self) -> list[str]:
        """Of the recorded runs, oldest first."""
        return [name for name in self._store.names("runs") if _NAME.fullmatch(name)]

    def next_id(self, stamp: int) -> int:
        return max([stamp, *(each + 1 for each in map(id_in, self.names()) if each + 1 < 2**63)])

    def record_start(self, run: Run) -> None:
        names = self.names()
        self._name = f"{int(names[-1].partition('_')[0]) + 1 if names else 1:08d}_{run.execution_id}"
        start = {
            "execution_id": run.execution_id,
            "started_at": run.started_at,
            "tables": sorted(run.tables),
        }
        pipeline = run.project.pipeline
        secret = pipeline.secret_vars
        start |= {
            "init": run.init,
            "vars": {name: value for name, value in pipeline.vars.items() if name not in secret},
            "tags": list(run.tags),
            "withheld": sorted(secret & pipeline.given_vars),
            "flags": run.flags.as_data(),
        }
        try:
            self._store.write("runs", self._name, start)
        except Exception as error:
            message = f"the run cannot record its start, so it could not be resumed: {error_message(error)}"
            raise PipetreeError(Code.RECORD_UNWRITABLE, message) from error
        with suppress(Exception):
            for name in names[:-KEPT_RUNS]:
                self._store.remove("runs", name)
                self._store.remove(f"results/{name}")
                self._store.remove(f"before/{id_in(name)}")
                self._undos.forget(name)

    def check_no_undo_holds(self, tables: Collection[str]) -> None:
        self._undos.check_clear(tables)

    def check_not_undone(self, start: Start) -> None:
        if self._undos.has_reached(start.name, "begun"):
            message = f"run {start.execution_id} has been undone. Start a new run"
            raise PipetreeError(Code.RESUME_REFUSED, message)

    def remember(self, result: TableResult) -> None:
        if result.status in FAILURES or not result.started_at:
            return
        body = {key: getattr(result, key) for key in _RESULT} | {
            "status": result.status.value,
            "notes": result.notes,
        }
        body |= {"started_at": result.started_at.timestamp(), "figures": dict(result.figures)}
        try:
            # A resumed run may have built it again, and a record is written once.
            if result.fqn in self._outdated:
                self._store.remove(f"results/{self._name}", result.fqn)
            self._store.write(f"results/{self._name}", result.fqn, body)
        except Exception as error:
            if not self._warned:
                log.warning(
                    "%s is not recorded, so --resume would repeat it: %s", result.fqn, error_message(error)
                )
            self._warned = True

    def find(self, execution_id: int | None) -> Start:
        """The last run, or the last under this id."""
        names = self.names()
        if not (matching := [name for name in names if execution_id in (None, id_in(name))]):
            latest = some_of([str(id_in(name)) for name in reversed(names)], 5)
            message = (
                f"no run {execution_id} is recorded. The latest are {latest}"
                if names
                else "no run is recorded here"
            )
            raise PipetreeError(Code.RESUME_REFUSED, message)
        return self.start(matching[-1])

    def start(self, name: str) -> Start:
        body = self._store.read("runs", name)
        keys = ("execution_id", "started_at", "tables", "init", "vars", "tags")
        return Start(
            name,
            **{key: body[key] for key in keys},
            withheld=body.get("withheld", []),
            flags=Flags.from_data(body.get("flags", {})),
        )

    def resume(
        self, start: Start, has_written: Callable[[str, int], bool], stands: Callable[[str], bool]
    ) -> Mapping[str, TableResult]:
        """The results to keep. From now on, results are recorded under that run."""
        self._name, folder = start.name, f"results/{start.name}"
        kept = {fqn: _result(fqn, self._store.read(folder, fqn)) for fqn in self._store.names(folder)}
        for fqn in [fqn for fqn in kept if not stands(fqn)]:
            log.warning("%s has been deleted or restored since this run built it, so it is built again", fqn)
            self._outdated.add(fqn)
            del kept[fqn]
        if set(start.tables) - kept.keys():
            for later, fqn in self._written_since(start, has_written):
                message = f"the later run {later} has written {fqn}, so run {start.execution_id} would undo its work"
                raise PipetreeError(
                    Code.RESUME_REFUSED, f"{message}. Start a new run of the tables that it lacks"
                )
        return kept

    def standing_after(self, start: Start) -> list[Start]:
        """The later runs that are not undone."""
        later = (name for name in self.names() if name > start.name)
        return [self.start(name) for name in later if not self._undos.has_reached(name, "done")]

    @cached_property
    def _undos(self) -> Undos:
        """As they were when first asked for, which is under the locks."""
        return Undos(self._store)

    def _written_since(
        self, start: Start, has_written: Callable[[str, int], bool]
    ) -> Iterator[tuple[int, str]]:
        for later in self.standing_after(start):
            succeeded = set(self._store.names(f"results/{later.name}"))
            for fqn in sorted(
                set(later.tables) & set(start.tables), key=lambda fqn: (fqn not in succeeded, fqn)
            ):
                if fqn in succeeded or has_written(fqn, later.execution_id):
                    yield later.execution_id, fqn


def id_in(name: str) -> int:
    return int(name.partition("_")[2])


def _result(fqn: str, body: Any) -> TableResult:
    started_at, ended_at = (
        datetime.fromtimestamp(body["started_at"] + ms / 1000, UTC) for ms in (0, body["duration_ms"])
    )
    own = {key: body.get(key) for key in (*_RESULT, "figures")}
    return TableResult(
        fqn,
        Status(body["status"]),
        started_at=started_at,
        ended_at=ended_at,
        notes=tuple(body["notes"]),
        **own,
    )
