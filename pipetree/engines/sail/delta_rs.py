"""What delta-rs does in Sail's place."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pyspark.sql.types import StructType

from pipetree.engines.base import Detail
from pipetree.errors import Throttled

if TYPE_CHECKING:
    from deltalake import DeltaTable


def detail_of(table: "DeltaTable") -> Detail:
    # Sail shows no column metadata that Spark wrote.
    metadata, schema = table.metadata(), StructType.fromJson(json.loads(table.schema().to_json()))
    return Detail(
        metadata.configuration,
        metadata.partition_columns,
        metadata.description,
        any("delta.identity.start" in each.metadata for each in schema),
        str(metadata.id),
        table.table_uri,
        schema=schema,
    )


def overwrite_from_files(
    table: "DeltaTable", folder: str, columns: StructType, partition_by: Sequence[str], label: str | None
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from deltalake import CommitProperties, Schema, write_deltalake
    from deltalake.exceptions import CommitFailedError

    schema = pa.schema(Schema.from_json(columns.json()).to_arrow())
    batches = (
        batch.cast(schema)
        for file in sorted(Path(folder).glob("*.parquet"))
        for batch in pq.ParquetFile(file).iter_batches()
    )
    try:
        write_deltalake(
            table,
            pa.RecordBatchReader.from_batches(schema, batches),
            mode="overwrite",
            schema_mode="overwrite",
            partition_by=list(partition_by),
            commit_properties=CommitProperties(custom_metadata={"userMetadata": label} if label else None),
        )
    except CommitFailedError as error:
        raise Throttled("another commit reached the table first") from error
