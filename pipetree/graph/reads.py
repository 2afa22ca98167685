"""What a logic file was found to read."""

from dataclasses import dataclass, field


@dataclass
class Reads:
    names: dict[str, int] = field(default_factory=dict)
    """Each table as `name` or `schema.name`, in lower case, with the line where it first appears."""
    unreadable: list[tuple[int, str]] = field(default_factory=list)
    """Lines where a table may be read that cannot be named without running the file, and why."""
    unparsable: list[tuple[int, str]] = field(default_factory=list)
    """Lines that do not parse, and why."""
    paths: set[str] = field(default_factory=set)
    """Folders that are read as Delta tables."""
    views: set[str] = field(default_factory=set)
    """Temporary views that the file makes. They hide the bare name."""

    in_full: set[str] = field(default_factory=set)
    """The same tables, with their catalogs where those are written."""
    unversioned: list[str] = field(default_factory=list)
    """What else it reads, of which nobody keeps a version."""

    def add(self, parts: list[str], line: int) -> None:
        self.in_full.add(".".join(parts).lower())
        self.names.setdefault(".".join(parts[-2:]).lower(), line)

    def tables(self) -> dict[str, int]:
        return {name: line for name, line in self.names.items() if name not in self.views}
