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

    def claim(self, tables: Set[str], execution_id: int | None) -> None:
        """Without an id, it is `pipetree adopt` that claims them."""
        if not self._folder:
            return
        from filelock import FileLock, Timeout

        wanted = {fqn.lower() for fqn in tables}
        for claim in self._folder.glob("*.claim"):
            try:
                with FileLock(claim.with_suffix(".lock"), blocking=False):
                    _remove(claim)
            except Timeout:
                other = json.loads(claim.read_text())
                if shared := sorted(wanted.intersection(other["tables"])):
                    holder = "adopt" if other["execution_id"] is None else f"run {other['execution_id']}"
                    message = f"{holder} (process {other['pid']}) holds {some_of(shared, 5)}"
                    raise PipetreeError(
                        Code.LOCK_HELD, f"{message}. Wait for it to end, or stop it"
                    ) from None
        claim = self._folder / f"{uuid.uuid4().hex}.claim"
        self._held.enter_context(FileLock(claim.with_suffix(".lock")))
        claim.write_text(
            json.dumps({"execution_id": execution_id, "pid": os.getpid(), "tables": sorted(wanted)})
        )


def _remove(claim: Path) -> None:
    claim.unlink()
    claim.with_suffix(".lock").unlink(missing_ok=True)
