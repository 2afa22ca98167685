"""A folder of files as an incremental source. A file is known by where it is, however the path is written.

A position groups files by their root as the pipeline file had it, which stays true when the project moves and holds
no secret. Beside each root stands a digest of where it lay, which stays true when only the pipeline file moves.
"""

import hashlib
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple

from pipetree.errors import some_of
from pipetree.load.ports import Adoption, Advance, Unaccounted
from pipetree.load.positions import Position
from pipetree.load.reconcile import Batch
from pipetree.storage.files import FileFacts

SECRET = "secret:"
"""Begins the label of a root whose path is a secret."""

Key = tuple[str, str]
"""A label, and a name below it."""


class Folder(NamedTuple):
    root: str
    label: str
    files: Mapping[str, FileFacts]
    """By their names below `root`. An empty name is the root itself."""


@dataclass
class Stream(Generic[Batch]):
    fqn: str
    list_files: Callable[[], Folder]
    read: Callable[[list[str], bool], Batch]
    """Takes the files' names, and whether their batch starts the table afresh."""
    locate: Callable[[str], str]
    """From a label to its root."""
    resolve_links: Callable[[str], str]
    check_first_load: Callable[[], None]
    _keys_of: list[tuple[Position, dict[str, Key]]] = field(default_factory=list)
    _resolved: dict[str, str] = field(default_factory=dict)

    def check(self, start: Position, end: Position | None) -> None:
        if any(position and "files" not in position for position in (start, end)):
            raise Unaccounted("it was loaded from another kind of source")
        if end and (gone := self.gone(start, end)):
            raise Unaccounted(f"a pending batch lacks {some_of(gone, 3)}, which can be put back")

    def gone(self, start: Position, end: Position) -> list[str]:
        """Of the files between these positions."""
        there = {
            key for name, key in self._keys(end).items() if self._size(name) or _size_in(end, key) is None
        }
        return files_between(start, end, without=there)

    def advance(self, start: Position) -> Advance:
        known = self._keys(start)
        # An empty file may yet be filled.
        new = [name for name, facts in self._folder.files.items() if facts.size and name not in known]
        # Format 1 kept no sizes, and took empty files.
        unmeasured = {key: self._size(name) for name, key in known.items() if _size_in(start, key) is None}
        return Advance(self._with(start, new, unmeasured), bool(new))

    def remarks(self, position: Position) -> list[str]:
        if not (changed := self._changed(position, self._keys(position))):
            return []
        return [
            f"changed in size after being taken, and not read again: {some_of(map(self._shown, changed), 10)}. "
            f"Send what is new in a new file, and then see `pipetree adopt {self.fqn}`; or use --init"
        ]

    def between(self, start: Position, end: Position, init: bool) -> Batch:
        new = self._keys(end).keys() - self._keys(start).keys()
        return self.read(sorted(name for name in new if self._size(name)), init)

    def adopt(self, until: float | None) -> Adoption:
        files = self._folder.files
        names = [
            name
            for name, facts in files.items()
            if facts.size and (until is None or facts.changed_at <= until)
        ]
        return self._adoption(self._with({}, names, {}), names)

    def accept_changes(self, position: Position) -> Adoption | None:
        known = self._keys(position)
        changed = self._changed(position, known)
        sizes = {known[name]: self._size(name) for name in changed}
        return self._adoption(self._with(position, [], sizes), changed) if changed else None

    @cached_property
    def _folder(self) -> Folder:
        return self.list_files()

    def _size(self, name: str) -> int:
        return self._folder.files[name].size

    def _shown(self, name: str) -> str:
        return _joined(self._folder.label, name)

    def _adoption(self, position: Position, names: list[str]) -> Adoption:
        return Adoption(
            position, [(self._shown(name), self._folder.files[name].changed_at) for name in sorted(names)]
        )

    def _changed(self, position: Position, known: Mapping[str, Key]) -> list[str]:
        return sorted(
            name for name, key in known.items() if _size_in(position, key) not in (None, self._size(name))
        )

    def _with(self, start: Position, new: list[str], sizes: Mapping[Key, int]) -> Position:
        """A file whose size becomes 0 is no longer taken."""
        if not (new or start):
            return start
        files = {label: dict(names) for label, names in start.get("files", {}).items()}
        for (label, name), size in sizes.items():
            if size:
                files[label][name] = size
            else:
                del files[label][name]
        label, digest = self._folder.label, _digest(self._folder.root)
        if self._roots(start, label) == [self._folder.root] or not label.startswith(SECRET):
            own = label
        else:
            # The secret now names a folder above or below the old one, so their names must not mix.
            own = f"{label}#{digest}"
        files.setdefault(own, {}).update((name, self._size(name)) for name in new)
        return {"files": files, "roots": start.get("roots", {}) | {own: digest}}

    def _keys(self, position: Position) -> dict[str, Key]:
        """The listed files that the position has taken."""
        if known := next((keys for each, keys in self._keys_of if each is position), None):
            return known
        taken = {
            self._place(root, name): (label, name)
            for label, names in position.get("files", {}).items()
            for root in self._roots(position, label)
            for name in names
        }
        places = ((name, self._place(self._folder.root, name)) for name in self._folder.files if taken)
        self._keys_of.append((position, {name: taken[place] for name, place in places if place in taken}))
        return self._keys_of[-1][1]

    def _roots(self, position: Position, label: str) -> list[str]:
        """Where the files under this label can be now."""
        folder, digest = self._folder, position.get("roots", {}).get(label)
        if label == folder.label and digest in (None, _digest(folder.root)):
            return [folder.root]
        as_it_lay = [self._ancestors[digest]] if digest in self._ancestors else []
        if not label.startswith(SECRET):
            return [folder.root if label == folder.label else self.locate(label), *as_it_lay]
        return as_it_lay or ([folder.root] if label.partition("#")[0] == folder.label else [])

    @cached_property
    def _ancestors(self) -> dict[str | None, str]:
        """Every path above a listed file, by its digest."""
        root = self._folder.root
        folders = {root, *(posixpath.dirname(_joined(root, name)) for name in self._folder.files)}
        return {_digest(each): each for folder in folders for each in _upwards(_normal(folder))}

    def _place(self, root: str, name: str) -> str:
        folder, _, last = _joined(root, name).rpartition("/")
        if folder not in self._resolved:
            self._resolved[folder] = _normal(self.resolve_links(folder))
        return f"{self._resolved[folder]}/{last}"


def files_between(start: Position, end: Position, without: Iterable[Key] = ()) -> list[str]:
    return [_joined(*key) for key in sorted(_all_keys(end).difference(_all_keys(start), without))]


def _all_keys(position: Position) -> set[Key]:
    return {(label, name) for label, names in position.get("files", {}).items() for name in names}


def _size_in(position: Position, key: Key) -> int | None:
    return position["files"][key[0]][key[1]]


def _joined(root: str, name: str) -> str:
    return f"{root.rstrip('/')}/{name}" if root and name else root or name


def _normal(path: str) -> str:
    scheme, mark, rest = path.rpartition("://")
    return scheme + mark + posixpath.normpath(rest or "/")


def _upwards(path: str) -> Iterator[str]:
    while path and not path.endswith((":", "/")):
        yield path
        path = path.rpartition("/")[0]


def _digest(root: str) -> str:
    return hashlib.sha256(_normal(root).encode(errors="backslashreplace")).hexdigest()[:16]
