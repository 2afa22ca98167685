"""Appends to the run log without an engine: one Parquet file, and one commit, as Delta's protocol has them."""

import io
import json
import os
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from pipetree.delta.file_log import FileLog
from pipetree.executor.logged import COLUMNS

_HARMLESS = {"appendOnly", "invariants"}


def can_append(log: FileLog) -> bool:
    """Only to the plain table that an engine made for this release. Any feature may ask more of a writer."""
    if not (head := log.head()):
        return False
    protocol, metadata = (log.in_force(kind, head.number) for kind in ("protocol", "metaData"))
    fields = json.loads(metadata["schemaString"])["fields"]
    features = protocol.get("writerFeatures")
    return (
        (protocol["minWriterVersion"] <= 2 or (features is not None and set(features) <= _HARMLESS))
        and not metadata["partitionColumns"]
        and {each["name"] for each in fields} >= COLUMNS.keys()
        and all(each["nullable"] and "delta.invariants" not in each["metadata"] for each in fields)
    )


def append(log: FileLog, execution_id: int, rows: Sequence[str]) -> None:
    import pyarrow as pa
    import pyarrow.json
    import pyarrow.parquet as pq

    kinds = {
        "bigint": pa.int64(),
        "string": pa.string(),
        "array<string>": pa.list_(pa.field("element", pa.string())),
    }
    schema = pa.schema({name: kinds[kind] for name, kind in COLUMNS.items()})
    # From JSON, since pyarrow imports pandas to look at Python's objects, which takes longer than this whole run.
    table = pyarrow.json.read_json(
        io.BytesIO("\n".join(rows).encode()), None, pyarrow.json.ParseOptions(schema)
    )
    file = Path(log.root, f"part-00000-{uuid.uuid4()}-c000.snappy.parquet")
    pq.write_table(table, file, store_schema=False)
    now, run = round(time.time() * 1000), {"_execution_id": execution_id}
    stats = {"numRecords": len(rows), "minValues": run, "maxValues": run, "nullCount": {"_execution_id": 0}}
    info = {
        "timestamp": now,
        "operation": "WRITE",
        "operationParameters": {"mode": "Append"},
        "isBlindAppend": True,
    }
    add = {"path": file.name, "partitionValues": {}, "size": file.stat().st_size, "modificationTime": now}
    actions = [
        {"commitInfo": info | {"engineInfo": "pipetree"}},
        {"add": add | {"dataChange": True, "stats": json.dumps(stats)}},
    ]
    unfinished = f"{log.root}/_delta_log/.{uuid.uuid4().hex}.tmp"
    with open(file, "rb") as written:
        os.fsync(written.fileno())
    log.files.write(unfinished, "".join(f"{json.dumps(each)}\n" for each in actions))
    try:
        while can_append(log) and (head := log.head()):
            try:
                # Unlike a rename, it fails if another writer has taken the number.
                return os.link(unfinished, f"{log.root}/_delta_log/{head.number + 1:020d}.json")
            except FileExistsError:
                continue
        raise OSError("another writer has just changed its protocol or its columns")
    finally:
        os.unlink(unfinished)
