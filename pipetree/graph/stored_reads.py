"""Tables that are read without being named as parents: by a Delta source, or by their folders."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator

from pipetree.config.pipeline import Pipeline, is_url
from pipetree.config.systems import DeltaSystem, SparkSystem
from pipetree.config.tables import Table
from pipetree.graph.reads import Reads


def source_reads(pipeline: Pipeline, table: Table) -> Reads:
    reads, system = Reads(), pipeline.systems.get(table.source.system) if table.source else None
    if table.source is None or not isinstance(system, DeltaSystem | SparkSystem):
        return reads
    path = system.path
    if isinstance(system, SparkSystem):
        path = (path or system.options.get("path")) if str(system.format).lower() == "delta" else None
    elif path is None and "." in table.source.object:
        reads.add(table.source.object.replace("`", "").split("."), 1)
    if isinstance(path, str):
        reads.paths.add(pipeline.locate(path.replace("{object}", table.source.object)))
    return reads


def tables_at(pipeline: Pipeline, paths: Iterable[str]) -> Iterator[str]:
    """The names of those that lie in the warehouse."""
    for path in sorted(paths):
        below = _resolved(pipeline.locate(path)).removeprefix(_resolved(pipeline.warehouse))
        if found := re.fullmatch(r"/(\w+)\.db/(\w+)", below, re.ASCII):
            yield f"{found[1]}.{found[2]}"


def _resolved(path: str) -> str:
    return posixpath.normpath(path) if is_url(path) else os.path.realpath(path.replace("\0", ""))
