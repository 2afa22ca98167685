"""Reads a table's log from its files, which needs no engine."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pipetree.delta.commits import commit_of
from pipetree.load.log import Commit, Version
from pipetree.storage.files import Files

Checkpoints = Callable[[Sequence[str], str], Any]
"""Gives the one action of this kind that these Parquet files hold."""

_CHANGES_DATA = re.compile(r'"dataChange"\s*:\s*true')


class FileLog:
    """It remembers the commits that it has read, so it serves one run."""

    def __init__(self, files: Files, folder: str, checkpoints: Checkpoints) -> None:
        self.files, self.root, self._folder = files, folder, f"{folder}/_delta_log"
        self._checkpoints = checkpoints
        self._numbers: set[int] = set()
        self._commits: dict[int, Commit] = {}
        self._table_id: str | None = None

    def head(self) -> Version | None:
        names = self.files.children(self._folder)
        self._numbers = numbers = {int(name[:20]) for name in names if re.fullmatch(r"\d{20}\.json", name)}
        if not numbers:
            return None
        if self._table_id is None:
            # Once the first commit is cleaned up, the id is only in a checkpoint.
            first = self._actions(0, "metaData") if 0 in numbers else []
            self._table_id = (first[0] if first else self.in_force("metaData", max(numbers)))["id"]
        return Version(self._table_id, max(numbers), self._commit(max(numbers)).mark)

    def commits(self, first: int, last: int) -> list[Commit]:
        return [self._commit(number) for number in range(first, last + 1) if number in self._numbers]

    def restored_by(self, number: int) -> int | None:
        (info,) = self._actions(number, "commitInfo")
        if (version := info["operationParameters"].get("version")) is not None:
            return int(version)
        # It names a time, in an unknown zone, by file dates that a copy changes. But the files tell the version.
        after: dict[str, bool] = {}
        before: dict[str, bool] = {}
        while number > 0 and number in self._numbers:
            for kind in ("add", "remove"):
                for file in self._actions(number, kind):
                    vector = file.get("deletionVector") or {}
                    key = f"{file['path']} {vector.get('pathOrInlineDv')} {vector.get('offset')}"
                    after.setdefault(key, kind == "add")
                    before[key] = kind != "add"
            number -= 1
            if before == after:
                return number
        return None

    def in_force(self, kind: str, number: int) -> Any:
        """The `metaData` or the `protocol` of this version."""
        names = self.files.children(self._folder)
        for earlier in range(number, -1, -1):
            prefix = f"{earlier:020d}"
            if f"{prefix}.crc" in names:
                # A summary of the version, which its writer may not have finished.
                with suppress(ValueError, KeyError):
                    return json.loads(self.files.read(f"{self._folder}/{prefix}.crc"))[kind.lower()]
            if f"{prefix}.json" in names and (found := self._actions(earlier, kind)):
                return found[0]
            if parts := [name for name in names if name.startswith(f"{prefix}.checkpoint.")]:
                if texts := [name for name in parts if name.endswith(".json")]:
                    return _actions_in(self.files.read(f"{self._folder}/{texts[0]}"), kind)[0]
                return self._checkpoints([f"{self._folder}/{name}" for name in sorted(parts)], kind)
            if f"{prefix}.json" not in names:
                break
        raise OSError(f"the log in {self._folder} is not whole")

    def file_actions(self, number: int) -> Iterator[tuple[int, Any]]:
        """Those that change data: 1 with a file that is added, and -1 with one that is removed."""
        text = self._text(number)
        for sign, kind in ((1, "add"), (-1, "remove")):
            yield from ((sign, file) for file in _actions_in(text, kind) if file.get("dataChange", True))

    def files_lost_since(self, number: int, head: int) -> list[Any]:
        """Those of this version that later commits have removed."""
        lost, added = dict[str, Any](), set[str]()
        for later in range(number + 1, head + 1):
            lost |= {
                each["path"]: each for each in self._actions(later, "remove") if each["path"] not in added
            }
            added |= {each["path"] for each in self._actions(later, "add")} - lost.keys()
        return list(lost.values())

    def missing(self, paths: Iterable[str]) -> list[str]:
        wanted = defaultdict(set)
        for folder, name in map(posixpath.split, paths):
            wanted[folder].add(name)
        return sorted(
            name for folder, names in wanted.items() for name in names - set(self.files.children(folder))
        )

    def _commit(self, number: int) -> Commit:
        if number not in self._commits:
            text = self._text(number)
            info: Mapping[str, Any] = next(iter(_actions_in(text, "commitInfo")), {})
            properties = next((each["configuration"] for each in _actions_in(text, "metaData")), None)
            mark = info.get("timestamp")
            changes = (bool(_CHANGES_DATA.search(text)), properties is not None)
            self._commits[number] = commit_of(
                number, (mark or 0) / 1000, mark, info, properties or {}, changes
            )
        return self._commits[number]

    def _actions(self, number: int, kind: str) -> list[Any]:
        return _actions_in(self._text(number), kind)

    def _text(self, number: int) -> str:
        return self.files.read(f"{self._folder}/{number:020d}.json")


def _actions_in(text: str, kind: str) -> list[Any]:
    """A commit may list thousands of files, so only lines that can be of this kind are parsed."""
    actions = (json.loads(line).get(kind) for line in text.split("\n") if f'"{kind}"' in line)
    return [action for action in actions if action]
