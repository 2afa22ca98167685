"""A run as the rows of `_meta.pipeline_run_log`."""

import json

from pipetree.executor.results import FIGURES, Digest, TableResult
from pipetree.executor.run import Run, stamp_of

COLUMNS = {
    "_execution_id": "bigint",
    **dict.fromkeys(("table_fqn", "layer", "strategy", "status"), "string"),
    **dict.fromkeys(
        ("attempts", "started_at", "ended_at", "duration_ms", "rows_written", *FIGURES), "bigint"
    ),
    "schema_changes": "array<string>",
    **dict.fromkeys(("error_type", "error_message"), "string"),
    **dict.fromkeys(("run_tags", "notes"), "array<string>"),
    **dict.fromkeys(("work", "work_reason"), "string"),
}


def logged_rows(run: Run, digest: Digest) -> list[str]:
    """Each as JSON. Not in ASCII, as Sail misreads some escaped characters; what UTF-8 cannot hold is replaced."""
    texts = (json.dumps(_row(run, result), ensure_ascii=False) for result in digest.results.values())
    return [text.encode(errors="replace").decode() for text in texts]


def _row(run: Run, result: TableResult) -> dict[str, object]:
    table, times = (
        run.project.pipeline.tables[result.fqn],
        {"started_at": result.started_at, "ended_at": result.ended_at},
    )
    return {
        **{name: getattr(result, name) for name in COLUMNS if hasattr(result, name)},
        **{name: time and stamp_of(time.timestamp()) for name, time in times.items()},
        **result.figures,
        "_execution_id": run.execution_id,
        "table_fqn": table.fqn,
        "layer": table.layer,
        "strategy": table.strategy,
        "schema_changes": [note for note in result.notes if note.startswith("schema:")],
        "run_tags": run.tags,
    }
