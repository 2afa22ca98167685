"""The records and locks of a running engine's warehouse."""

from pipetree.config.pipeline import Pipeline
from pipetree.engines.base import Engine
from pipetree.engines.choosing import own_warehouse
from pipetree.platforms import on_platform
from pipetree.storage.warehouses import Records, records_of, warehouse_name


def open_records(pipeline: Pipeline, engine: Engine) -> Records:
    warehouse = engine.catalog.warehouse
    # Serverless compute refuses to show most of its settings.
    is_elsewhere = pipeline.engine.state and on_platform()
    inside = "" if is_elsewhere else f"{warehouse or own_warehouse(engine.spark)}/_pipetree"

    def name(state: str) -> str:
        return (
            warehouse_name(warehouse, state)
            if warehouse
            else f"catalog {engine.spark.catalog.currentCatalog()}"
        )

    return records_of(pipeline, inside, engine.files, name)
