"""Where a warehouse's records and locks are kept."""

import os

from pipetree.config.pipeline import Pipeline, is_url
from pipetree.engines.base import Engine
from pipetree.engines.choosing import own_warehouse
from pipetree.masking import without_credentials_in
from pipetree.platforms import on_platform
from pipetree.storage.files import LocalFiles
from pipetree.storage.records import FileStore, Store, WarehouseStore


def open_records(pipeline: Pipeline, engine: Engine) -> tuple[Store, str | None]:
    """The store, and the folder for locks if there can be any."""
    warehouse = engine.catalog.warehouse
    # Serverless compute refuses to show most of its settings.
    is_elsewhere = pipeline.engine.state and on_platform()
    inside = "" if is_elsewhere else f"{warehouse or own_warehouse(engine.spark)}/_pipetree"
    root = pipeline.locate(pipeline.engine.state).rstrip("/") if pipeline.engine.state else inside
    files = engine.files(root)
    store, locks = FileStore(files, root), f"{root}/locks" if isinstance(files, LocalFiles) else None
    if root == inside:
        return store, locks
    own = WarehouseStore(
        store, _name(warehouse, root) if warehouse else f"catalog {engine.spark.catalog.currentCatalog()}"
    )
    return own, locks and f"{locks}/{own.key}"


def _name(warehouse: str, state: str) -> str:
    """It stays the same when both move together."""
    if is_url(warehouse) or is_url(state):
        return without_credentials_in(warehouse)
    return os.path.relpath(os.path.realpath(warehouse), os.path.realpath(state))
