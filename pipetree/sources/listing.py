"""The files that a system's `path` stands for."""

import fnmatch
import re
from dataclasses import dataclass

from pipetree.config.systems import FileSystem, StreamSystem
from pipetree.errors import Code, PipetreeError
from pipetree.sources.reading import Reading


@dataclass(frozen=True)
class Listing:
    root: str
    label: str
    """The root as the pipeline file has it, which is the same on every machine and holds no secret."""
    names: list[str]
    """Relative to `root`. An empty one is the root itself."""

    def path(self, name: str) -> str:
        return f"{self.root}/{name}" if name else self.root

    @property
    def paths(self) -> list[str]:
        return list(map(self.path, self.names))


def list_files(reading: Reading, system: FileSystem | StreamSystem) -> Listing:
    written = reading.text(system.path)
    wildcard = re.search(r"[^/]*[*?\[{]", written)
    label, pattern = (written[: wildcard.start()], written[wildcard.start() :]) if wildcard else (written, "")
    root = reading.pipeline.locate(label).rstrip("/") or "/"
    files = reading.engine.files(root)
    names = files.under(root, pattern)
    if names is None:
        raise PipetreeError(Code.SOURCE_UNREADABLE, f"{root} does not exist; correct the system's `path`")
    if system.file_format == "parquet" and "_delta_log" in files.children(root):
        raise PipetreeError(Code.SOURCE_UNREADABLE, f"{root} is a Delta table; read it with `type: delta`")
    options = {key.lower(): value for key, value in reading.options(system.options).items()}
    if wanted := options.get("pathglobfilter"):
        names = [
            name
            for name in names
            if fnmatch.fnmatchcase(f"{root}/{name}".rstrip("/").rpartition("/")[2], wanted)
        ]
    if options.get("recursivefilelookup", "").lower() == "false":
        depth = pattern.count("/") + 1
        names = [name for name in names if sum("=" not in part for part in name.split("/")) <= depth]
    label = (
        label.removeprefix("./").rstrip("/")
        if isinstance(system.path, str)
        else f"secret:{system.path.secret}"
    )
    return Listing(root, label, names)
