"""Small JSON records, each written once under a name of its own. `docs/stored.md` has their formats."""

import json
import zlib
from typing import Any, Protocol

from pipetree.errors import Code, PipetreeError
from pipetree.storage.files import Files

FORMAT = 1


class Store(Protocol):
    def names(self, folder: str) -> list[str]:
        """Sorted."""

    def read(self, folder: str, name: str) -> Any: ...

    def write(self, folder: str, name: str, body: Any) -> None: ...

    def remove(self, folder: str, name: str | None = None) -> None:
        """One record, or the folder. May do nothing."""


class FileStore:
    def __init__(self, files: Files, root: str) -> None:
        self._files = files
        self._root = root

    def names(self, folder: str) -> list[str]:
        children = self._files.children(f"{self._root}/{folder}")
        return sorted(
            name.removesuffix(".json") for name in children if name.endswith(".json") and name[0] != "."
        )

    def read(self, folder: str, name: str) -> Any:
        path = self._path(folder, name)
        try:
            record = json.loads(self._files.read(path))
            if record["format"] > FORMAT:
                raise PipetreeError(
                    Code.RECORD_DAMAGED, "a newer pipetree wrote this record; upgrade this one", path
                )
            if record["crc32"] == _checksum(record["body"]):
                return record["body"]
        except (ValueError, TypeError, KeyError):
            pass
        remedy = "Restore it, or start afresh: a run without --resume, or --init for an incremental table"
        raise PipetreeError(Code.RECORD_DAMAGED, f"this record is damaged. {remedy}", path)

    def write(self, folder: str, name: str, body: Any) -> None:
        record = {"format": FORMAT, "crc32": _checksum(body), "body": body}
        self._files.write(self._path(folder, name), json.dumps(record))

    def remove(self, folder: str, name: str | None = None) -> None:
        self._files.remove(self._path(folder, name) if name else f"{self._root}/{folder}")

    def _path(self, folder: str, name: str) -> str:
        return f"{self._root}/{folder}/{name}.json"


def _checksum(body: Any) -> int:
    return zlib.crc32(json.dumps(body, sort_keys=True).encode())
