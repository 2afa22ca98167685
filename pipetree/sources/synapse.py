"""What Azure Synapse Link exports, as its `model.json` describes it: CSV files without a header.

Either each interval has a folder of changes with its own model; or each table has a file for each year or month,
which grows, and the model points to a finished copy of it in `Snapshot/`.
"""

import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame

from pipetree.config.systems import StreamSystem
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.load.stream import Folder
from pipetree.sources.files import declared_types
from pipetree.sources.listing import Listing, Search
from pipetree.sources.reading import Reading
from pipetree.sources.text.buffer import Part
from pipetree.storage.files import FileFacts, Files

_INTERVAL = re.compile(r"\d{4}-\d\d-\d\dT[^/]+")
_TYPES = {"int64": "bigint", "int32": "int", "double": "double", "boolean": "boolean", "date": "date"}
_TYPES |= dict.fromkeys(("datetime", "datetimeoffset"), "timestamp")
_OPTIONS = {"sep": ",", "only_data": "true", "ignoreLeadingWhiteSpace": "false"}
_OPTIONS |= {"timestampFormat": "M/d/yyyy H:mm:ss[ a]"}


@dataclass(frozen=True)
class Export:
    """One table's finished files."""

    folder: Folder
    entity: str
    grows: bool
    files: Files
    system: StreamSystem

    def read(self, reading: Reading, ranges: Mapping[str, tuple[int, int | None]]) -> DataFrame:
        """`ranges` has the bytes to read of each file."""
        from pipetree.sources.text_files import read_text

        root, parts, types, models = self.folder.root, {}, dict[str, str](), {}
        if not ranges:
            raise PipetreeError(Code.SOURCE_UNREADABLE, f"{self.entity} has no finished file yet", root)
        for name, (start, end) in sorted(ranges.items()):
            folder = root if self.grows else f"{root}/{name.partition('/')[0]}"
            if folder not in models:
                models[folder] = _entity(self.files, folder, [self.entity])["attributes"]
            types |= {each["name"]: _type_of(each) for each in models[folder]}
            parts[name] = Part([each["name"] for each in models[folder]], start, end)
        declared = declared_types(reading, types | self.system.columns)
        options = _OPTIONS | reading.options(self.system.options)
        return read_text(reading, Listing(root, list(parts), parts), "csv", options, declared, UTC)


def find_export(reading: Reading, system: StreamSystem) -> Export | None:
    """None for a folder without a model, which is read as any stream is."""
    if system.type == "storage_stream" or ("format" in system.model_fields_set and system.format != "csv"):
        return None
    search = Search(reading, system)
    files, root, pattern = search.files, search.root, search.pattern.split("/")
    names = [*pattern, reading.source.object]
    models = files.facts(root, f"{pattern[0] if search.pattern else '*'}/model.json") or {}
    if intervals := {
        name.partition("/")[0]: facts for name, facts in models.items() if _INTERVAL.match(name)
    }:
        # The folder that is being written has an empty model, and the change log names it.
        log = f"{root}/Changelog/changelog.info"
        current = _text(files, log).strip() if files.under(log, "") else "9"
        finished = {name for name, facts in intervals.items() if facts.size and name < current}
        entity = (
            _entity(files, f"{root}/{max(finished)}", names)["name"] if finished else reading.source.object
        )
        found = files.facts(root, f"*/{entity}/*.csv") or {}
        own = {name: facts for name, facts in found.items() if name.partition("/")[0] in finished}
        return Export(Folder(root, search.label, own), entity, False, files, system)
    # The path may lead to the table's folder, or to its snapshots.
    for _ in range(3):
        if files.under(f"{root}/model.json", ""):
            entity = _entity(files, root, names)
            return Export(
                Folder(root, search.label, _partitions(files, root, entity)),
                entity["name"],
                True,
                files,
                system,
            )
        root, below = posixpath.split(root)
        names = [below]
        if root.endswith(":") or not root.strip("/"):
            break
    return None


def _partitions(files: Files, root: str, entity: Mapping[str, Any]) -> dict[str, FileFacts]:
    folder, notes = (
        entity["name"],
        {each["name"]: each.get("value") for each in entity.get("annotations", ())},
    )
    if notes.get("Athena:InitialSyncState", "Completed") != "Completed":
        return {}
    found = {f"{folder}/{name}": facts for name, facts in (files.facts(f"{root}/{folder}", "") or {}).items()}
    locations = [
        unquote(each["location"]).partition("@snapshot=")[0] for each in entity.get("partitions") or ()
    ]
    listed = [
        f"{folder}/{each.rpartition(f'/{folder}/')[2].removeprefix(f'{folder}/')}" for each in locations
    ]
    if not listed and found and all("/Snapshot/" in name for name in found):
        raise _refusal(root, f"it points to none of the snapshots of {folder}")
    for name in (names := listed or [name for name in found if "/Snapshot/" not in name]):
        if name not in found or not name.endswith(".csv"):
            raise _refusal(root, f"{name} is missing, or is not CSV")
    return {name: found[name] for name in names}


def _entity(files: Files, folder: str, names: list[str]) -> Mapping[str, Any]:
    try:
        entities = {
            each["name"].lower(): each
            for each in json.loads(_text(files, f"{folder}/model.json"))["entities"]
        }
        for entity in (entities[name.lower()] for name in names if name.lower() in entities):
            if all(
                isinstance(each[key], str) for each in entity["attributes"] for key in ("name", "dataType")
            ):
                return entity  # type: ignore[no-any-return]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise _refusal(folder, f"it is damaged, or still being written ({error!r})") from None
    raise _refusal(
        folder, f"it describes no table {names[-1]!r}.{did_you_mean(names[-1], entities, or_list=True)}"
    )


def _type_of(attribute: Mapping[str, Any]) -> str:
    if (kind := attribute["dataType"].lower()) != "decimal":
        return _TYPES.get(kind, "string")
    traits = attribute.get("cdm:traits") or ()
    size = {each["name"]: each["value"] for trait in traits for each in trait.get("arguments") or ()}
    return f"decimal({size.get('precision', 38)},{size.get('scale', 10)})"


def _text(files: Files, path: str) -> str:
    return files.read(path).removeprefix("\ufeff")


def _refusal(folder: str, cause: str) -> PipetreeError:
    return PipetreeError(
        Code.SOURCE_UNREADABLE, f"this export cannot be read exactly: {cause}", f"{folder}/model.json"
    )
