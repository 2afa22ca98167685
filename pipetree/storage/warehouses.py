"""Where a warehouse's records and locks are kept."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pipetree.config.pipeline import Pipeline, is_url
from pipetree.masking import without_credentials_in
from pipetree.storage.files import Files, LocalFiles
from pipetree.storage.records import FileStore, Store, WarehouseStore


class Records(NamedTuple):
    store: Store
    lock_folder: str | None
    """If there can be any locks."""
    files: Files
    environments: str
    """The folder in which each environment has records and locks of its own."""

    def environment_names(self) -> list[str]:
        return sorted(name for name in self.files.children(self.environments) if not name.startswith("."))

    def of_environment(self, name: str) -> "Records":
        root = f"{self.environments}/{name}"
        return self._replace(store=FileStore(self.files, root), lock_folder=_locks_in(self.files, root))

    def remove_environment(self, name: str) -> None:
        self.files.remove(f"{self.environments}/{name}")
        if isinstance(self.files, LocalFiles):
            with suppress(OSError):
                os.rmdir(self.environments)
                if os.path.basename(above := os.path.dirname(self.environments)) == "environments":
                    os.rmdir(above)


def records_of(
    pipeline: Pipeline, inside: str, files_at: Callable[[str], Files], name: Callable[[str], str]
) -> Records:
    """Production's. `name` gives the warehouse's in a shared store."""
    root = pipeline.locate(pipeline.engine.state).rstrip("/") if pipeline.engine.state else inside
    files = files_at(root)
    store, locks = FileStore(files, root), _locks_in(files, root)
    if root == inside:
        return Records(store, locks, files, f"{root}_environments")
    own = WarehouseStore(store, name(root))
    return Records(own, locks and f"{locks}/{own.key}", files, f"{root}/environments/{own.key}")


def _locks_in(files: Files, root: str) -> str | None:
    return f"{root}/locks" if isinstance(files, LocalFiles) else None


def warehouse_name(warehouse: str, state: str) -> str:
    """It stays the same when both move together."""
    if is_url(warehouse) or is_url(state):
        return without_credentials_in(warehouse)
    return os.path.relpath(os.path.realpath(warehouse), os.path.realpath(state))
