"""From a table's name to where it is stored. Every read and write finds its table here, logic's too."""

import copy
import re
import threading
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple, Protocol

from pipetree.config.pipeline import folder_of
from pipetree.errors import Code, PipetreeError
from pipetree.load.continued import Clone


class Place(NamedTuple):
    fqn: str
    folder: str | None
    """None where only the session's own catalog knows it."""
    is_stored: bool
    """If so, the session can now read it by name."""


class Registration(NamedTuple):
    folder: str
    is_removable: bool
    """It is a Delta table, and keeps its files if it loses its name."""
    is_ours: bool
    """pipetree made its schema."""


class Session(Protocol):
    """The names that a session knows, and the folders that it can see."""

    def has_table(self, fqn: str) -> bool: ...

    def tables(self) -> Iterable[str]: ...

    def registration(self, fqn: str) -> Registration | None: ...

    def register(self, fqn: str, folder: str) -> None: ...

    def unregister(self, fqn: str) -> None: ...

    def children(self, folder: str) -> list[str]: ...

    def is_same_folder(self, registered: str, folder: str) -> bool: ...


class Catalog:
    """With a `warehouse`, tables are found there and registered. Without, the session's catalog has them."""

    def __init__(self, session: Session, warehouse: str | None, declared: Collection[str]) -> None:
        self._session = session
        self.warehouse = warehouse and warehouse.rstrip("/")
        self._declared = {fqn.lower() for fqn in declared}
        self._stored: dict[str, Place] = {}
        self._looking = threading.Lock()
        self._is_new = False
        self.environment: str | None = None
        self.moved: dict[str, str] = {}
        """The tables that are stored under other names than logic and the pipeline file give them."""
        self.clones: dict[str, Clone] = {}

    def of_production(self) -> "Catalog":
        """The same tables, each by the name that it is stored under."""
        plain = copy.copy(self)
        plain.environment, plain.moved, plain.clones = None, {}, {}
        return plain

    def stored_name(self, fqn: str) -> str:
        return self.moved.get(fqn.lower().removeprefix("spark_catalog."), fqn.lower())

    def check_writable(self, fqn: str) -> None:
        if self.environment and not self.stored_name(fqn).partition(".")[0].endswith(f"__{self.environment}"):
            message = f"the environment {self.environment} has no {fqn} of its own; run it there first"
            raise PipetreeError(Code.ENVIRONMENT_UNUSABLE, message)

    def find(self, fqn: str) -> Place:
        return self._find(self.stored_name(fqn))

    def folder_for(self, fqn: str) -> str | None:
        """Where the warehouse would have it. Unlike `find`, this never opens a table."""
        return self.warehouse and f"{self.warehouse}/{folder_of(self.stored_name(fqn))}"

    def forget(self, fqn: str) -> None:
        self._stored.pop(self.stored_name(fqn), None)

    def _find(self, fqn: str) -> Place:
        if fqn in self._stored:
            return self._stored[fqn]
        with self._looking:
            place = (
                self._in_warehouse(fqn) if self.warehouse else Place(fqn, None, self._session.has_table(fqn))
            )
            if place.is_stored:
                self._stored[fqn] = place
        return place

    def find_named_in(self, text: str, *, any_table: bool = False) -> list[Place]:
        """The stored tables that this logic could name. Names that lead to another warehouse are forgotten."""
        if not self.warehouse:
            return []
        words = set(re.findall(r"\w+", text.lower()))
        any_table = any_table or "identifier" in words
        names = set(self._known_at_first)
        for folder in self._session.children(self.warehouse):
            schema = folder.removesuffix(".db")
            if re.fullmatch(r"\w+\.db", folder, re.ASCII) and (any_table or schema in words):
                names.update(
                    f"{schema}.{name}" for name in self._session.children(f"{self.warehouse}/{folder}")
                )
        named = (
            fqn
            for fqn in sorted(names)
            if re.fullmatch(r"\w+\.\w+", fqn, re.ASCII)
            and (any_table or words.issuperset(fqn.lower().split(".")))
        )
        moved = (name for fqn, name in self.moved.items() if any_table or words.issuperset(fqn.split(".")))
        return [place for place in map(self._find, [*map(str.lower, named), *moved]) if place.is_stored]

    def assume_new_session(self) -> None:
        """It knows no name of another warehouse, so nobody has to ask it for its names."""
        self._known_at_first, self._is_new = [], True

    @cached_property
    def _known_at_first(self) -> list[str]:
        return list(self._session.tables())

    def _in_warehouse(self, fqn: str) -> Place:
        folder = f"{self.warehouse}/{folder_of(fqn)}"
        # A folder without a commit is what a crashed first write leaves, and is no table.
        is_there = any(
            re.fullmatch(r"\d+\.json", name) for name in self._session.children(f"{folder}/_delta_log")
        )
        if known := None if is_there and self._is_new else self._session.registration(fqn):
            is_here = self._session.is_same_folder(known.folder, folder)
            if is_here and is_there:
                return Place(fqn, folder, True)
            of_a_warehouse = known.folder.endswith(f"/{folder_of(fqn)}") and (
                known.is_ours or fqn in self._declared
            )
            if not (known.is_removable and (is_here or of_a_warehouse)):
                # The session's user has put it there.
                return Place(fqn, None, True)
            self._session.unregister(fqn)
        if is_there:
            self._session.register(fqn, folder)
        return Place(fqn, folder, is_there)
