"""The members that an adapter may have, beyond those that it must. `docs/adapters.md` is the guide."""

from collections.abc import Callable, Iterable, Set
from typing import Protocol, TypeGuard, TypeVar

from pipetree.adapters.base import Table
from pipetree.executor.results import Digest
from pipetree.executor.run import Run
from pipetree.graph.project import Project
from pipetree.platforms import Platform
from pipetree.storage.records import Store

Member = TypeVar("Member")
_NAMES: dict[type, str] = {}


class UsesPlatform(Protocol):
    def use_platform(self, platform: Platform) -> None:
        """Called first, with what resolves secrets."""


class OpensProject(Protocol):
    def open_project(self, project: Project) -> None: ...


class ClosesProject(Protocol):
    def close_project(self) -> None:
        """Called last, however the run ended."""


class KeepsRecords(Protocol):
    @property
    def store(self) -> Store:
        """Where runs are recorded, so that they can be resumed. Read after `open_project`."""


class TakesLocks(Protocol):
    @property
    def lock_folder(self) -> str | None:
        """A folder of this machine that all runs on the same tables share."""


class ChecksSchemas(Protocol):
    def check_schemas(self, tables: Iterable[str], *, init: bool = False) -> None:
        """`tables` has parents first."""


class PreparesTables(Protocol):
    def prepare_tables(self, run: Run, claim: Callable[[Set[str]], None], *, fresh: bool) -> None:
        """Renames tables, or copies them into the project's environment. `claim` locks tables beyond the run's."""


class StartsRun(Protocol):
    def start_run(self, run: Run) -> None:
        """Called before any table starts. A resumed run's project has that run's variables."""


class LooksForRows(Protocol):
    def already_written(self, table: Table, execution_id: int) -> bool:
        """Asked before a table that is not an `append` is repeated."""


class VouchesForLoads(Protocol):
    def still_stands(self, table: Table, execution_id: int) -> bool:
        """Asked before a resumed run keeps a table's result. False has the table built again."""


class Cancels(Protocol):
    def cancel(self, table: Table) -> None:
        """Called from the main thread, at a timeout or a signal."""


class AnnouncesWrites(Protocol):
    @property
    def announces_writes(self) -> bool:
        """It calls `attempt.before_write` before each commit."""


class WritesRunLog(Protocol):
    def write_run_log(self, digest: Digest) -> None: ...


def offers(adapter: object, member: type[Member]) -> TypeGuard[Member]:
    """Not `isinstance`, which from Python 3.12 on misses the members that a wrapper passes on."""
    if member not in _NAMES:
        (_NAMES[member],) = (name for name in vars(member) if not name.startswith("_"))
    return hasattr(adapter, _NAMES[member])
