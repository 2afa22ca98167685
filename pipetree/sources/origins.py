"""What a table would be built from if it were read now. None of this needs an engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pipetree.config.incremental import Flags
from pipetree.config.systems import DeltaSystem, FileSystem
from pipetree.config.tables import Table
from pipetree.graph.basis import PATH, SOURCE, Basis, basis_of, source_table
from pipetree.load.fingerprint import code_digest, digest_of, fingerprint, settings_digest
from pipetree.load.log import TableLog, Version
from pipetree.load.new_rows import Arrivals, NewRows
from pipetree.load.reconcile import Batch
from pipetree.load.record import Origin
from pipetree.sources.listing import Search
from pipetree.sources.places import Places
from pipetree.storage.files import LocalFiles

_CHEAP_BYTES = 32_000_000


@dataclass
class Origins:
    places: Places
    flags: Flags
    zone: str
    parents: Sequence[str]
    """Those whose versions each load records."""
    log_named: Callable[[str], TableLog]
    log_at: Callable[[str], TableLog]

    def __post_init__(self) -> None:
        self._logs: dict[str, TableLog] = {}

    @property
    def reads(self) -> list[str]:
        """Python may reach a parent in a way that its text does not show."""
        logic = self.places.pipeline.logic.get(self.places.table.fqn)
        listed = map(str.lower, self.parents) if logic and not logic.is_sql else ()
        return sorted({*self._basis.tables, *listed})

    @property
    def doubt(self) -> str | None:
        return self._basis.doubt

    def log(self, name: str) -> TableLog:
        if not name.startswith(PATH):
            return self.log_named(name)
        if name not in self._logs:
            path = name.removeprefix(PATH)
            if name == SOURCE:
                system = self.places.pipeline.systems[self.places.source.system]
                assert isinstance(system, DeltaSystem)
                assert system.path
                path = self.places.locate(system.path)
            self._logs[name] = self.log_at(path.rstrip("/"))
        return self._logs[name]

    def origin(self) -> Origin:
        pipeline, table = self.places.pipeline, self.places.table
        versions = {fqn: self.log(fqn).head() for fqn in self.parents}
        if self._may_skip and not self.doubt:
            known = set(map(str.lower, versions))
            versions |= {name: self._head(name) for name in self.reads if name not in known}
        imports = self._basis.imports if table.deterministic else {}
        settings = settings_digest(pipeline, table, imports)
        return Origin(fingerprint(pipeline, table), self.zone, versions, settings, self._files(), self._code)

    def new_rows_source(self) -> tuple[str, TableLog, Table | None]:
        """The table whose new rows it takes: a name to show, its log, and its keys if the project declares it."""
        pipeline, table = self.places.pipeline, self.places.table
        name = table.new_rows_of.lower() if table.new_rows_of else source_table(pipeline, table)
        declared = next(
            (pipeline.tables[fqn] for fqn in self.parents if fqn.lower() == name and fqn in pipeline.tables),
            None,
        )
        return self.places.source.object if name == SOURCE else name, self.log(name), declared

    def new_rows(self, find: Callable[[Version | None, Version], Arrivals[Batch]]) -> NewRows[Batch]:
        name, log, declared = self.new_rows_source()
        return NewRows(name, log, find, bool(declared and declared.sliced_by))

    @cached_property
    def _code(self) -> str:
        return code_digest(self.places.pipeline, self.places.table)

    @cached_property
    def _basis(self) -> Basis:
        return basis_of(self.places.pipeline, self.places.table)

    @property
    def _may_skip(self) -> bool:
        return self.places.pipeline.may_skip(self.places.table, self.flags)

    def _head(self, name: str) -> Version | None:
        try:
            return self.log(name).head()
        except Exception:
            # It is a view or of another format; or it cannot be read, which the logic's own error will say.
            return None

    def _files(self) -> str | None:
        """Small local files are hashed in every run, so that `--skip-unchanged` has something to go by at once."""
        system = self.places.pipeline.systems[self.places.source.system] if self.places.table.source else None
        if not isinstance(system, FileSystem):
            return ""
        try:
            search = Search(self.places, system)
            if not self._may_skip:
                facts = (
                    search.files.facts(search.root, search.pattern)
                    if isinstance(search.files, LocalFiles)
                    else None
                )
                if not facts or len(facts) > 100 or sum(each.size for each in facts.values()) > _CHEAP_BYTES:
                    return None
            names = search.wanted(search.files.under(search.root, search.pattern))
            return digest_of([names, search.files.tags(search.root, names)])
        except Exception:
            # Reading them says what is wrong.
            return None
