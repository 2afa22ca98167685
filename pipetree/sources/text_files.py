"""Brings CSV and JSON files to the engine: parsed in this process if they are small and near, else by its workers."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyspark import cloudpickle
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import DataType, NullType, StringType, StructField, StructType

from pipetree.engines.sql import ddl, quote
from pipetree.errors import Code, PipetreeError
from pipetree.merge import audit
from pipetree.merge.schema.types import as_text
from pipetree.sources.listing import Listing
from pipetree.sources.reading import Reading
from pipetree.sources.text import margins, records, scan, values
from pipetree.sources.text.scan import Scanner, folded

MAX_FILE_BYTES = 2**31 - 1


def read_text(
    reading: Reading,
    listing: Listing,
    file_format: str,
    options: Mapping[str, str],
    declared: Mapping[str, DataType],
) -> DataFrame:
    source = listing.root
    if listing.names == [""]:
        # A file's name says how it is packed.
        folder, _, name = listing.root.rpartition("/")
        listing = replace(listing, root=folder, names=[name])
    stored = [
        field
        for field in reading.stored or ()
        if not audit.is_ours(field.name) and field.name != reading.table.surrogate_key
    ]
    scanner = Scanner(
        file_format,
        {key.lower(): value for key, value in options.items()},
        {folded(name): kind.jsonValue() for name, kind in declared.items()},
        {folded(field.name): field.dataType.jsonValue() for field in stored},
    )
    is_near = reading.engine.reads_from_here(listing.root, lambda: sum(map(os.path.getsize, listing.paths)))
    reader = _Here(reading, listing, scanner) if is_near else _OnWorkers(reading, listing, scanner)
    profiles = reader.profiles()
    for name, profile in profiles.items():
        if "error" in profile:
            place = listing.path(name) + (f":{profile['line']}" if profile["line"] else "")
            raise PipetreeError(Code.SOURCE_UNREADABLE, profile["error"], place)
    types = scanner.types(profiles.values()) or {field.name: field.dataType.jsonValue() for field in stored}
    if not types and not declared:
        raise PipetreeError(
            Code.SOURCE_UNREADABLE, "it holds no object to take columns from; declare `columns`", source
        )
    for name, kind in declared.items():
        if folded(name) not in map(folded, types):
            if file_format == "csv":
                raise PipetreeError(
                    Code.SOURCE_UNREADABLE, f"`columns` names {name!r}, which its header lacks", source
                )
            types[name] = kind.jsonValue()
    kinds = [StructField.fromJson({"name": name, "type": kind}).dataType for name, kind in types.items()]
    texts = StructType([StructField(f"c{index}", as_text(kind)) for index, kind in enumerate(kinds)])
    return reader.rows(profiles, types, texts).selectExpr(
        *(
            f"{'NULL' if isinstance(kind, NullType) else f'CAST(c{index} AS {ddl(kind)})'} AS {quote(name)}"
            for index, (name, kind) in enumerate(zip(types, kinds, strict=True))
        )
    )


class _Reader:
    def __init__(self, reading: Reading, listing: Listing, scanner: Scanner) -> None:
        self._reading = reading
        self._listing = listing
        self._scanner = scanner


class _Here(_Reader):
    def profiles(self) -> dict[str, dict[str, Any]]:
        return {name: self._scanner.profile(name, self._content(name)) for name in self._listing.names}

    def rows(
        self, profiles: dict[str, dict[str, Any]], types: dict[str, Any], texts: StructType
    ) -> DataFrame:
        spool = Path(
            self._reading.resources.enter_context(tempfile.TemporaryDirectory(prefix="pipetree")), "rows.json"
        )
        with spool.open("w", encoding="utf-8") as file:
            for name, profile in profiles.items():
                try:
                    file.writelines(self._scanner.lines(name, self._content(name), profile["crc32"], types))
                except records.Unreadable as error:
                    raise PipetreeError(
                        Code.SOURCE_UNREADABLE, error.args[0], self._listing.path(name)
                    ) from None
        return (
            self._reading.engine.spark.read.schema(texts)
            .option("mode", "FAILFAST")
            .json(self._reading.engine.readable(str(spool)))
        )

    def _content(self, name: str) -> bytes:
        path = self._listing.path(name)
        with self._reading.engine.open(path) as file:
            if file.seek(0, os.SEEK_END) > MAX_FILE_BYTES:
                message = "the file is over the limit of 2 GB; split it, or use `type: spark`"
                raise PipetreeError(Code.OVER_LIMIT, message, path)
            file.seek(0)
            return file.read()


class _OnWorkers(_Reader):
    def profiles(self) -> dict[str, dict[str, Any]]:
        scanner = self._scanner
        rows = self._reading.engine.collect(
            self._over_files(lambda name, content: iter([json.dumps([name, scanner.profile(name, content)])]))
        )
        found = dict(json.loads(row[0]) for row in rows)
        # Spark passes over a file of no bytes.
        return {name: found.get(name) or scanner.profile(name, b"") for name in self._listing.names}

    def rows(
        self, profiles: dict[str, dict[str, Any]], types: dict[str, Any], texts: StructType
    ) -> DataFrame:
        scanner, checksums = self._scanner, {name: each["crc32"] for name, each in profiles.items()}
        lines = self._over_files(lambda name, content: scanner.lines(name, content, checksums[name], types))
        return lines.select(functions.from_json("line", texts, {"mode": "FAILFAST"}).alias("row")).select(
            "row.*"
        )

    def _over_files(self, lines_of: Any) -> DataFrame:
        for module in (margins, records, values, scan):
            cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]
        root = (self._listing.root.partition("://")[2] or self._listing.root) + "/"

        class Parse:
            def eval(self, path: str, content: bytes) -> Iterator[tuple[str]]:
                for line in lines_of(path.partition(root)[2], bytes(content)):
                    yield (line,)

        engine = self._reading.engine
        files = (
            engine.spark.read.format("binaryFile")
            .option("recursiveFileLookup", "true")
            .load(list(map(engine.readable, self._listing.paths)))
        )
        parse: Any = functions.udtf(
            Parse, returnType=StructType([StructField("line", StringType())]), useArrow=False
        )
        return files.lateralJoin(
            parse(functions.col("path").outer(), functions.col("content").outer())
        ).select("line")
