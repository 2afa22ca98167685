"""What pipetree asks of a file system, and this machine's answer."""

import glob
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol


class FileFacts(NamedTuple):
    size: int
    changed_at: float


class Files(Protocol):
    def children(self, folder: str) -> list[str]:
        """Names; none if the folder does not exist."""

    def under(self, root: str, pattern: str) -> list[str] | None:
        """The files at or below what `pattern` matches in `root`, relative to it. None if `root` is missing."""

    def facts(self, root: str, pattern: str) -> dict[str, FileFacts] | None:
        """Of the same files, which may cost more to learn."""

    def tags(self, root: str, names: Sequence[str]) -> list[str]:
        """For each file, a digest of its content, or its store's version tag."""

    def resolve_links(self, path: str) -> str: ...

    def read(self, path: str) -> str: ...

    def write(self, path: str, text: str) -> None:
        """A new file, which appears whole or not at all."""

    def remove(self, path: str) -> None:
        """A file, or a folder with all that is in it. May do nothing."""

    def copy_table(self, folder: str, to: str) -> None:
        """A Delta table with its whole log, into a new folder. Raises `NotImplementedError` where it cannot."""


def is_hidden(name: str) -> bool:
    """As Spark has it: checksums, markers and files that are still being written."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def escaped(path: str) -> str:
    """For Hadoop, which reads every path as a glob."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)


class LocalFiles:
    def children(self, folder: str) -> list[str]:
        return os.listdir(folder) if os.path.isdir(folder) else []

    def under(self, root: str, pattern: str) -> list[str] | None:
        if not os.path.exists(root):
            return None
        if os.path.isfile(root):
            return [""]
        if not pattern or os.path.exists(os.path.join(root, pattern)):
            return sorted(_walk(root, pattern))
        matches = {
            name for each in alternatives(pattern) for name in glob.glob(each, root_dir=root, recursive=True)
        }
        return sorted(
            {
                file
                for name in matches
                if not any(map(is_hidden, name.split("/")))
                for file in _walk(root, name)
            }
        )

    def facts(self, root: str, pattern: str) -> dict[str, FileFacts] | None:
        if (names := self.under(root, pattern)) is None:
            return None
        found = {}
        for name in names:
            # It has been moved away since it was listed.
            with suppress(FileNotFoundError):
                status = os.stat(os.path.join(root, name) if name else root)
                found[name] = FileFacts(status.st_size, status.st_mtime)
        return found

    def tags(self, root: str, names: Sequence[str]) -> list[str]:
        def digest(name: str) -> str:
            with open(os.path.join(root, name) if name else root, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()

        return list(map(digest, names))

    def resolve_links(self, path: str) -> str:
        return os.path.realpath(path or "/")

    def read(self, path: str) -> str:
        # Over Spark Connect a record is written as a folder.
        files = sorted(Path(path).glob("part-*")) if os.path.isdir(path) else [Path(path)]
        return "".join(file.read_text("utf-8", "replace") for file in files)

    def write(self, path: str, text: str) -> None:
        folder = os.path.dirname(path)
        os.makedirs(folder, exist_ok=True)
        unfinished = os.path.join(folder, f".{uuid.uuid4().hex}")
        with open(unfinished, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(unfinished, path)

    def remove(self, path: str) -> None:
        # A folder first moves out of sight, so that nobody finds half of it.
        hidden = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.removed")
        if os.path.isdir(hidden):
            shutil.rmtree(hidden)
        if os.path.isdir(path) and not os.path.islink(path):
            os.rename(path, hidden)
            shutil.rmtree(hidden)
        else:
            Path(path).unlink(missing_ok=True)

    def copy_table(self, folder: str, to: str) -> None:
        """Data files never change, so they are linked. The log comes first, so that all that it names is there."""
        shutil.copytree(f"{folder}/_delta_log", f"{to}/_delta_log", copy_function=_copy)
        shutil.copytree(folder, to, ignore=lambda *_: ["_delta_log"], copy_function=_link, dirs_exist_ok=True)


def _copy(path: str, to: str) -> None:
    # A writer has moved its unfinished file into place, or has cleaned up an old one.
    with suppress(FileNotFoundError):
        shutil.copy2(path, to)


def _link(path: str, to: str) -> None:
    try:
        os.link(path, to)
    except OSError:
        _copy(path, to)


def _walk(root: str, name: str) -> Iterator[str]:
    # Not os.walk, which passes over a folder that it may not read.
    if not os.path.isdir(os.path.join(root, name)):
        yield name
        return
    for child in os.listdir(os.path.join(root, name)):
        if not is_hidden(child):
            yield from _walk(root, os.path.join(name, child))


def alternatives(pattern: str) -> list[str]:
    """From a glob of Hadoop's to Python's, which lack `{a,b}`, `[^a]` and escapes."""
    if not (braces := re.search(r"(?<!\\)\{([^{}]*)\}", pattern)):
        return [re.sub(r"\\(.)", lambda found: glob.escape(found[1]), re.sub(r"(?<!\\)\[\^", "[!", pattern))]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [each for choice in braces[1].split(",") for each in alternatives(before + choice + after)]
