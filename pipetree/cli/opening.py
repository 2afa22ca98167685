"""The engine, for a command that is no run."""

from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from pipetree.api import default_adapter, opened
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.executor.locks import Locks
from pipetree.graph.project import Project

if TYPE_CHECKING:
    from pipetree.adapters.spark import SparkAdapter


@contextmanager
def on_the_engine(project: Project) -> Iterator["SparkAdapter"]:
    """A misspelt environment would show production's tables as its own."""
    adapter = default_adapter()
    from pipetree.adapters.spark.lakehouse import refusing

    with opened(adapter, project), refusing():
        if adapter.environment and not adapter.environment.exists:
            name = adapter.environment.name
            hint = did_you_mean(name, adapter.records.environment_names(), or_list=True)
            raise PipetreeError(
                Code.ENVIRONMENT_UNUSABLE, f"nothing has run in an environment named {name}.{hint}"
            )
        yield adapter


def claim(adapter: "SparkAdapter", held: ExitStack, tables: Set[str], command: str) -> None:
    """Locks them until `held` closes."""
    locks = Locks(adapter.lock_folder, held)
    with locks.gate():
        locks.claim(tables, None, command)
