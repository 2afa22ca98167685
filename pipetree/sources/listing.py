"""The files that a system's `path` stands for."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from pipetree.config.secrets import Secret
from pipetree.config.systems import FileSystem, StreamSystem
from pipetree.errors import Code, PipetreeError
from pipetree.load.ports import Unaccounted
from pipetree.load.reconcile import Batch
from pipetree.load.stream import SECRET, Folder, Stream
from pipetree.sources.places import Places
from pipetree.sources.text.buffer import Part
from pipetree.storage.files import alternatives


@dataclass(frozen=True)
class Listing:
    root: str
    names: list[str]
    """Relative to `root`. An empty one is the root itself."""
    parts: Mapping[str, Part] = field(default_factory=dict)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}" if name else self.root

    @property
    def paths(self) -> list[str]:
        return list(map(self.path, self.names))


def list_files(places: Places, system: FileSystem | StreamSystem) -> Listing:
    search = Search(places, system)
    return Listing(search.root, search.wanted(search.files.under(search.root, search.pattern)))


def list_stream(places: Places, system: StreamSystem) -> Folder:
    search = Search(places, system)
    facts = search.files.facts(search.root, search.pattern)
    names = search.wanted(facts)
    assert facts is not None
    return Folder(search.root, search.label, {name: facts[name] for name in names})


class Search:
    def __init__(self, places: Places, system: FileSystem | StreamSystem) -> None:
        written = places.text(system.path)
        wildcard = re.search(r"[^/]*[*?\[{]", written)
        at = wildcard.start() if wildcard else len(written)
        self.start, self.pattern = written[:at], written[at:]
        self.root = places.locate(system.path, self.start)
        # As the pipeline file has it, which is the same on every machine and holds no secret.
        self.label = (
            SECRET + system.path.secret
            if isinstance(system.path, Secret)
            else self.start.removeprefix("./").rstrip("/")
        )
        self.files = places.files(self.root)
        self._format = system.file_format
        self._options = {key.lower(): value for key, value in places.options(system.options).items()}

    def wanted(self, found: Iterable[str] | None) -> list[str]:
        root = self.root
        if found is None:
            raise PipetreeError(Code.SOURCE_UNREADABLE, f"{root} does not exist; correct the system's `path`")
        if self._format == "parquet" and "_delta_log" in self.files.children(root):
            raise PipetreeError(
                Code.SOURCE_UNREADABLE, f"{root} is a Delta table; read it with `type: delta`"
            )
        names = sorted(found)
        if glob := self._options.get("pathglobfilter"):
            last = {name: f"{root}/{name}".rstrip("/").rpartition("/")[2] for name in names}
            names = [
                name
                for name in names
                if any(fnmatch.fnmatchcase(last[name], each) for each in alternatives(glob))
            ]
        if self._options.get("recursivefilelookup", "").lower() == "false":
            depth = self.pattern.count("/") + 1
            names = [name for name in names if sum("=" not in part for part in name.split("/")) <= depth]
        return names


def stream_of(
    places: Places, folder: Callable[[], Folder], read: Callable[[list[str], bool], Batch]
) -> Stream[Batch]:
    def resolve_links(path: str) -> str:
        return path if "://" in path else places.files(folder().root).resolve_links(path)

    return Stream(
        places.table.fqn,
        folder,
        read,
        places.pipeline.locate,
        resolve_links,
        partial(check_no_checkpoint, places),
    )


def check_no_checkpoint(places: Places) -> None:
    checkpoint = places.pipeline.base_dir / "_checkpoints" / places.table.fqn
    if checkpoint.exists():
        raise Unaccounted(
            f"pipetree-meta's checkpoint {checkpoint} exists, and we cannot tell which files it took"
        )
