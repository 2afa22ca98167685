"""Small JSON records, each written once under a name of its own. `docs/stored.md` has their formats."""

import hashlib
import json
import os
import zlib
from contextlib import suppress
from typing import Any, Protocol

from pipetree.errors import Code, PipetreeError
from pipetree.storage.files import Files, LocalFiles

FORMAT = 1
KEPT_RUNS = 200


class DamagedRecord(PipetreeError):
    """Unlike a record of a newer format, it may be started afresh."""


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
        remedy = "Restore it; or run without --resume; or, for an incremental table, see `pipetree adopt` or --init"
        raise DamagedRecord(Code.RECORD_DAMAGED, f"this record is damaged. {remedy}", path)

    def write(self, folder: str, name: str, body: Any) -> None:
        record = {"format": FORMAT, "crc32": _checksum(body), "body": body}
        self._files.write(self._path(folder, name), json.dumps(record))

    def remove(self, folder: str, name: str | None = None) -> None:
        self._files.remove(self._path(folder, name) if name else f"{self._root}/{folder}")

    def _path(self, folder: str, name: str) -> str:
        return f"{self._root}/{folder}/{name}.json"


class WarehouseStore:
    """One warehouse's part of a store that several may share.

    Format 1 did not keep warehouses apart. What it left at the top is read by each, since it may be of any.
    """

    def __init__(self, shared: Store, name: str) -> None:
        self._shared, self._name = shared, name
        self.key = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:16]
        self._is_listed = False

    def names(self, folder: str) -> list[str]:
        return sorted({*self._shared.names(self._own(folder)), *self._shared.names(folder)})

    def read(self, folder: str, name: str) -> Any:
        is_own = name in self._shared.names(self._own(folder))
        return self._shared.read(self._own(folder) if is_own else folder, name)

    def write(self, folder: str, name: str, body: Any) -> None:
        self._shared.write(self._own(folder), name, body)
        if not self._is_listed and self.key not in self._shared.names("warehouses"):
            # If another run has just written it, that is as good.
            with suppress(OSError):
                self._shared.write("warehouses", self.key, {"name": self._name})
        self._is_listed = True

    def remove(self, folder: str, name: str | None = None) -> None:
        self._shared.remove(self._own(folder), name)

    def others(self) -> list["WarehouseStore"]:
        keys = [key for key in self._shared.names("warehouses") if key != self.key]
        return [WarehouseStore(self._shared, self._shared.read("warehouses", key)["name"]) for key in keys]

    def _own(self, folder: str) -> str:
        return f"warehouses/{self.key}/{folder}"


def folder_store(folder: str | os.PathLike[str]) -> Store:
    """Records in a folder of this machine."""
    return FileStore(LocalFiles(), os.fspath(folder))


def _checksum(body: Any) -> int:
    return zlib.crc32(json.dumps(body, sort_keys=True).encode())
