"""Where a warehouse's records and locks are kept."""

import os
from collections.abc import Callable

from pipetree.config.pipeline import Pipeline, is_url
from pipetree.masking import without_credentials_in
from pipetree.storage.files import Files, LocalFiles
from pipetree.storage.records import FileStore, Store, WarehouseStore


def records_of(
    pipeline: Pipeline, inside: str, files_at: Callable[[str], Files], name: Callable[[str], str]
) -> tuple[Store, str | None]:
    """The store, and the folder for locks if there can be any. `name` gives the warehouse's in a shared store."""
    root = pipeline.locate(pipeline.engine.state).rstrip("/") if pipeline.engine.state else inside
    files = files_at(root)
    store, locks = FileStore(files, root), f"{root}/locks" if isinstance(files, LocalFiles) else None
    if root == inside:
        return store, locks
    own = WarehouseStore(store, name(root))
    return own, locks and f"{locks}/{own.key}"


def warehouse_name(warehouse: str, state: str) -> str:
    """It stays the same when both move together."""
    if is_url(warehouse) or is_url(state):
        return without_credentials_in(warehouse)
    return os.path.relpath(os.path.realpath(warehouse), os.path.realpath(state))
