"""A table's whole batch, from its logic or its source."""

from pyspark.sql import DataFrame

from pipetree.adapters.messages import error_message
from pipetree.config import systems
from pipetree.errors import Code, PipetreeError
from pipetree.sources.custom import read_custom
from pipetree.sources.databases import read_database
from pipetree.sources.files import read_files
from pipetree.sources.listing import Listing, list_files, list_stream
from pipetree.sources.logic import run_logic
from pipetree.sources.reading import Reading
from pipetree.sources.synapse import find_export


def read_batch(reading: Reading) -> DataFrame:
    pipeline, engine = reading.pipeline, reading.engine
    if reading.table.source is None:
        return run_logic(reading)
    match system := pipeline.systems[reading.source.system]:
        case systems.FileSystem() | systems.StreamSystem():
            return read_files(reading, system, list_files(reading, system))
        case systems.CustomSystem():
            return read_custom(reading, system)
        case systems.JdbcSystem() | systems.SqlServerSystem():
            keys = "`url`" if isinstance(system, systems.JdbcSystem) else "`host`, `database`"
            keys += ", `user`, `password` and the `object`"
            return read_database(reading, system, lambda options: _load(reading, "jdbc", None, options, keys))
        case systems.SparkSystem():
            path = reading.locate(system.path) if system.path else None
            return _load(
                reading,
                reading.text(system.format),
                path,
                reading.options(system.options),
                "`format` and `options`",
            )
        case systems.DeltaSystem() if system.path:
            return _load(reading, "delta", reading.locate(system.path), {}, "`path`")
        case systems.DeltaSystem():
            engine.register_for(reading.source.object)
            return engine.table(reading.source.object.replace("`", ""))
    raise PipetreeError(Code.NOT_SUPPORTED, f"a system of type {system.type} is not supported yet")


def read_columns(reading: Reading) -> DataFrame | None:
    """For its schema. A stream is judged by its last file, and keeps its stored columns if it has none."""
    system = reading.pipeline.systems[reading.source.system] if reading.table.source else None
    if not isinstance(system, systems.StreamSystem):
        return read_batch(reading)
    export = find_export(reading, system)
    folder = export.folder if export else list_stream(reading, system)
    names = [name for name, facts in folder.files.items() if facts.size]
    if not names and reading.stored is not None:
        return None
    if export:
        return export.read(reading, dict.fromkeys(sorted(names)[-1:], (0, None)))
    return read_files(reading, system, Listing(folder.root, names[-1:]))


def _load(reading: Reading, form: str, path: str | None, options: dict[str, str], keys: str) -> DataFrame:
    try:
        rows = reading.engine.load(form, path, options)
        rows.schema  # noqa: B018 (Spark Connect resolves nothing until it is asked)
    except PipetreeError:
        raise
    except Exception as error:
        # The cause stays, so a transient one is still retried.
        message = f"the system {reading.source.system!r} cannot be read; check {keys}: {error_message(error)}"
        raise PipetreeError(Code.SOURCE_UNREADABLE, message) from error
    return rows
