"""What a commit did, from what Delta says of it."""

from collections.abc import Mapping
from typing import Any

from pipetree.load.log import LABEL, RENAMED, WIDENED, Commit

NEXT_KEY = "pipetree.next_key"

_KEEP_COLUMNS = frozenset(
    {"SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "UPDATE TABLE METADATA", "ADD CONSTRAINT", "DROP CONSTRAINT"}
    | {"OPTIMIZE", "VACUUM START", "VACUUM END", "CLUSTER BY", "UPGRADE PROTOCOL", "ADD FEATURE"}
    | {"UPDATE FIELD METADATA"}
)


def commit_of(
    number: int,
    time: float,
    mark: int | None,
    info: Mapping[str, Any],
    properties: Mapping[str, str],
    changes: tuple[bool, bool] | None = None,
) -> Commit:
    """`changes` says whether it has files that change data, and whether it has metadata, where that can be read."""
    operation, parameters = info.get("operation") or "", info.get("operationParameters") or {}
    label = LABEL.search(f"{info.get('userMetadata')} {parameters.get('notMatchedPredicates')}")
    next_key = int(properties[NEXT_KEY]) if properties.get(NEXT_KEY, "").isdecimal() else None
    has_data, has_metadata = changes or (False, True)
    changes_columns = has_metadata and operation not in _KEEP_COLUMNS
    is_unconditional = str(parameters.get("predicate") or "").strip('[]"').lower() in ("", "true")
    overwrites = (
        "REPLACE TABLE" in operation or operation == "TRUNCATE" or parameters.get("mode") == "Overwrite"
    )
    reshapes = info.get("userMetadata") in (WIDENED, RENAMED) or operation in ("ADD COLUMN", "ADD COLUMNS")
    return Commit(
        number,
        time,
        mark,
        label and label[0],
        operation == "RESTORE",
        operation in ("DELETE", "UPDATE"),
        next_key,
        changes_rows=has_data or changes_columns or operation == "RESTORE",
        changes_columns=changes_columns,
        rebuilds=overwrites and is_unconditional and not reshapes,
        reshapes=reshapes,
    )
