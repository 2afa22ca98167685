"""The tables that `state:modified` matches."""

import time

from pipetree.config.pipeline import Pipeline
from pipetree.load.fingerprint import code_digest
from pipetree.load.journal import Journal
from pipetree.storage.records import Store


def modified_tables(pipeline: Pipeline, production: Store) -> set[str]:
    def last_code(fqn: str) -> str | None:
        loads = Journal(production, fqn, time.time).read(None, forgive_damage=True).loads
        last = next((load for load in reversed(loads) if load.reads_source or load.kind == "dropped"), None)
        return last.origin.code if last and last.origin else None

    return {fqn for fqn, table in pipeline.tables.items() if last_code(fqn) != code_digest(pipeline, table)}
