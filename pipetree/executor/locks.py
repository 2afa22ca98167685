"""Keeps two runs on one machine from writing the same table.

A run lists its tables in a claim, and holds an OS lock beside it, which dies with the process. A lock for
each table would run out of file descriptors.
"""

import json
import os
import uuid
from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pipetree.errors import Code, PipetreeError, some_of


class Locks:
    """Locks nothing without a `folder`. A claim lasts until `held` is closed."""

    def __init__(self, folder: str | None, held: ExitStack) -> None:
        self._folder = folder and Path(folder)
        self._held = held
        self._claimed: set[str] = set()

    @contextmanager
    def gate(self) -> Iterator[None]:
        """One run at a time picks its id, claims its tables and records its start."""
        if not self._folder:
            yield
            return
        from filelock import FileLock

        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / "gate", timeout=120):
                yield
        except OSError as error:
            raise PipetreeError(Code.RECORD_UNWRITABLE, f"the run cannot take its locks: {error}") from error

    def claim(self, tables: Set[str], execution_id: int | None, command: str = "adopt") -> None:
        """Without an id, it is that other command which claims them."""
        if not self._folder:
            return
        from filelock import FileLock, Timeout

        if not (wanted := {fqn.lower() for fqn in tables} - self._claimed):
            return
        for claim in self._folder.glob("*.claim"):
            try:
                with FileLock(claim.with_suffix(".lock"), blocking=False):
                    _remove(claim)
            except Timeout:
                other = json.loads(claim.read_text())
                if shared := sorted(wanted.intersection(other["tables"])):
                    run = other["execution_id"]
                    holder = other.get("command", "adopt") if run is None else f"run {run}"
                    message = f"{holder} (process {other['pid']}) holds {some_of(shared, 5)}"
                    raise PipetreeError(
                        Code.LOCK_HELD, f"{message}. Wait for it to end, or stop it"
                    ) from None
        claim = self._folder / f"{uuid.uuid4().hex}.claim"
        self._held.enter_context(FileLock(claim.with_suffix(".lock")))
        holder_keys = {"execution_id": execution_id, "command": command, "pid": os.getpid()}
        claim.write_text(json.dumps(holder_keys | {"tables": sorted(wanted)}))
        self._claimed |= wanted


def _remove(claim: Path) -> None:
    claim.unlink()
    claim.with_suffix(".lock").unlink(missing_ok=True)
