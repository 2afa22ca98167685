"""How Sail is shown files, so that it reads what Spark would."""

import os
import re
import shutil
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, cached_property, reduce
from typing import IO
from urllib.parse import unquote

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import StructType

from pipetree.config.pipeline import is_url
from pipetree.engines.connect import ConnectEngine
from pipetree.engines.object_files import ObjectFiles, bucket_of
from pipetree.engines.sail.statistics import READ_EXACTLY, could_mislead, misleads, unfiltered
from pipetree.engines.sql import null, quote
from pipetree.errors import Code, PipetreeError
from pipetree.storage.files import Files, LocalFiles

USE_SPARK = "Use the engine spark for it"
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


class SailReader(ConnectEngine):
    def files(self, path: str) -> Files:
        return self._bucket(bucket_of(path)) if is_url(path) else LocalFiles()

    def open(self, path: str) -> IO[bytes]:
        return self._bucket(bucket_of(path)).open(path) if is_url(path) else super().open(path)

    def reads_from_here(self, path: str) -> bool:
        return True

    def readable(self, path: str) -> str:
        """Sail takes a path with a space, `é` or `%` for another, so those get a link with a plain name."""
        if is_url(path) and not re.fullmatch(r"[\w./=:@-]+", path, re.ASCII):
            message = f"Sail would misread {path}, which needs escaping"
            raise PipetreeError(Code.NOT_SUPPORTED, f"{message}. {USE_SPARK}")
        if re.fullmatch(r"[\w./=-]+", path, re.ASCII) or not os.path.exists(path):
            return path
        link = os.path.join(
            self._links.name, uuid.uuid4().hex + re.sub(r"[^A-Za-z.]", "", os.path.splitext(path)[1])
        )
        os.symlink(path, link)
        return link

    def load(self, form: str, path: str | None, options: Mapping[str, str]) -> DataFrame:
        if form.lower() == "jdbc":
            raise PipetreeError(Code.NOT_SUPPORTED, f"Sail has no JDBC. {USE_SPARK}")
        if any(key.lower() == "readchangefeed" for key in options):
            raise PipetreeError(
                Code.NOT_SUPPORTED, f"Sail would give the table in place of its changes. {USE_SPARK}"
            )
        rows = super().load(form, path := path and self.readable(path), options)
        if form.lower() != "delta":
            return rows
        self._by_path[",".join(rows.columns)] = rows.schema
        if not could_mislead(rows.schema):
            return rows
        given = {key.lower(): value for key, value in options.items()}
        version = int(given["versionasof"]) if "versionasof" in given else None
        if path and "timestampasof" not in given and not misleads(path, version):
            return rows
        return unfiltered(super().load(form, path, {**options, **READ_EXACTLY}))

    def read_files(
        self, form: str, paths: Sequence[str], options: Mapping[str, str], as_text: Collection[str]
    ) -> DataFrame:
        """A group for each set of folder columns, since Sail finds none in a list of files."""
        groups: defaultdict[tuple[tuple[str, str], ...], list[str]] = defaultdict(list)
        for path in paths:
            folders = path.removeprefix(options.get("basePath", path)).split("/")[:-1]
            groups[
                tuple(
                    (each.partition("=")[0], unquote(each.partition("=")[2]))
                    for each in folders
                    if "=" in each
                )
            ].append(path)
        kinds = _folder_types([pair for pairs in groups for pair in pairs]) | dict.fromkeys(as_text, "string")
        own = {
            key: value
            for key, value in options.items()
            if key not in ("basePath", "mergeSchema", "pathGlobFilter")
        }
        frames = []
        for pairs, files in groups.items():
            folder = tempfile.mkdtemp(dir=self._links.name)
            for number, file in enumerate(files):
                self._bring(file, f"{folder}/{number}.{'txt' if form == 'text' else form}")
            values = (
                functions.lit(None if value == _NULL_FOLDER else value).cast(kinds[key]).alias(key)
                for key, value in pairs
            )
            frames.append(self.spark.read.format(form).options(**own).load(folder).select("*", *values))
        # Its own padding of missing columns gives them no type.
        fields = {field.name.lower(): field for frame in frames for field in frame.schema}
        padded = (
            frame.selectExpr(
                *(
                    quote(each.name)
                    if name in map(str.lower, frame.columns)
                    else f"{null(each.dataType)} AS {quote(each.name)}"
                    for name, each in fields.items()
                )
            )
            for frame in frames
        )
        return reduce(lambda one, other: one.union(other), padded)

    def _bring(self, path: str, to: str) -> None:
        if not is_url(path):
            return os.symlink(path, to)
        with self.open(path) as file, open(to, "wb") as copy:
            shutil.copyfileobj(file, copy, 2**24)

    @cached_property
    def _by_path(self) -> dict[str, StructType]:
        """Sail's plans show no name for such a table, and no types."""
        return {}

    @cached_property
    def _bucket(self) -> Callable[[str], ObjectFiles]:
        return cache(ObjectFiles)

    @cached_property
    def _links(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="pipetree")


def _folder_types(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    forms = {"int": r"-?\d{1,9}", "bigint": r"-?\d{1,18}", "date": r"\d{4}-\d\d-\d\d", "string": "(?s).*"}
    return {
        key: next(
            kind
            for kind, form in forms.items()
            if all(
                re.fullmatch(form, value) for each, value in pairs if each == key and value != _NULL_FOLDER
            )
        )
        for key in dict(pairs)
    }
