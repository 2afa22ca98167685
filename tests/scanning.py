"""Reads CSV and JSON as a load does, without an engine."""

import io
from datetime import UTC

from pyspark.sql.types import StructField

from pipetree.config.tables import Table
from pipetree.sources.inference.scanner import Scanner
from pipetree.sources.inference.spark_types import keep_stored_text, notes_of, prime, type_of
from pipetree.sources.text.buffer import Unreadable


def scan(*files, form="csv", name="a", declared=None, stored=None, key=(), **options):
    """The types, the rows as text, and the notes."""
    scanner = Scanner(form == "csv", {each.lower(): str(value) for each, value in options.items()}, UTC)
    table = Table(fqn="t.a", name="a", layer="t", strategy="scd1", business_key=key)
    prime(scanner, table, [StructField(*each) for each in (stored or {}).items()], declared or {})
    contents = [file if isinstance(file, bytes) else file.encode() for file in files]
    while True:
        scanner.start_pass()
        tables = [each for content in contents for each in scanner.tables(name, io.BytesIO(content))]
        keep_stored_text(scanner, None)
        if scanner.is_settled and len({each.schema for each in tables}) < 2:
            break
    types = {each.name: type_of(each) for each in scanner.root.parts.values() if each.is_present}
    return (
        types,
        [list(row.values())[:-1] for each in tables for row in each.to_pylist()],
        list(notes_of(scanner)),
    )


def read(*files, **options):
    """The types and rows, or the error with its line."""
    try:
        return scan(*files, **options)[:2]
    except Unreadable as error:
        return f"{error.args[1]}: {error.args[0]}"
