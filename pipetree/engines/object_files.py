"""Object storage without a JVM: through the library that Sail uses, which reads the same environment variables."""

import io
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import IO

from pipetree.storage.files import FileFacts, alternatives, is_hidden

_COPIES_AT_ONCE = 16
_VARIABLES = {
    "spark.hadoop.fs.s3a.access.key": "AWS_ACCESS_KEY_ID",
    "spark.hadoop.fs.s3a.secret.key": "AWS_SECRET_ACCESS_KEY",
    "spark.hadoop.fs.s3a.session.token": "AWS_SESSION_TOKEN",
    "spark.hadoop.fs.s3a.endpoint.region": "AWS_REGION",
}


def storage_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Hadoop's settings for S3 in that form, so that one pipeline file serves both engines."""
    variables = {name: settings[key] for key, name in _VARIABLES.items() if key in settings}
    if endpoint := settings.get("spark.hadoop.fs.s3a.endpoint"):
        variables["AWS_ENDPOINT_URL"] = endpoint if "://" in endpoint else f"https://{endpoint}"
        variables["AWS_ALLOW_HTTP"] = str(endpoint.startswith("http://")).lower()
    return variables


def bucket_of(url: str) -> str:
    return "/".join(url.split("/")[:3])


class ObjectFiles:
    def __init__(self, bucket: str) -> None:
        from obstore.store import from_url

        self._bucket = bucket
        self._store = from_url(bucket)

    def children(self, folder: str) -> list[str]:
        found = self._store.list_with_delimiter(self._key(folder))
        keys = [*found["common_prefixes"], *(each["path"] for each in found["objects"])]
        return [key.rpartition("/")[2] for key in keys if key != self._key(folder)]

    def under(self, root: str, pattern: str) -> list[str] | None:
        found = self.facts(root, pattern)
        # A folder is marked by an empty object, which the listing does not tell from an empty file.
        return None if found is None else sorted(name for name, facts in found.items() if facts.size)

    def facts(self, root: str, pattern: str) -> dict[str, FileFacts] | None:
        key = self._key(root)
        found = {each["path"][len(key) :].lstrip("/"): each for each in self._store.list(key).collect()}
        if not found and key:
            with suppress(FileNotFoundError):
                found, pattern = {"": self._store.head(key)}, ""
        if not found:
            return None
        patterns = [each.split("/") if each else [] for each in alternatives(pattern)]
        return {
            name: FileFacts(about["size"], about["last_modified"].timestamp())
            for name, about in found.items()
            if any(_matches(name.split("/"), each) for each in patterns)
        }

    def tags(self, root: str, names: Sequence[str]) -> list[str]:
        key = self._key(root)
        found = self._store.list(key).collect() if any(names) else [self._store.head(key)]
        tags = {each["path"][len(key) :].lstrip("/"): each["e_tag"] for each in found}
        if not all(tags[name] for name in names):
            raise OSError(f"{root} has no version tags")
        return [str(tags[name]) for name in names]

    def resolve_links(self, path: str) -> str:
        return path

    def open(self, path: str) -> IO[bytes]:
        return io.BytesIO(self._store.get(self._key(path)).bytes())

    def read(self, path: str) -> str:
        # Over Spark Connect a record is written as a folder.
        parts = [f"{path}/{name}" for name in sorted(self.children(path)) if name.startswith("part-")]
        return "".join(self.open(each).read().decode(errors="replace") for each in parts or [path])

    def write(self, path: str, text: str) -> None:
        self._store.put(self._key(path), text.encode())

    def remove(self, path: str) -> None:
        # From the last name back, so that what is left of a log is still a log.
        with suppress(FileNotFoundError):
            self._store.delete(sorted(self._keys_in(path), reverse=True) or self._key(path))

    def copy_table(self, folder: str, to: str) -> None:
        """The store copies each object by itself. The log is listed first, so that all that it names is there."""
        log, start = self._keys_in(f"{folder}/_delta_log"), len(self._key(folder))
        data = [key for key in self._keys_in(folder) if not key[start:].startswith("/_delta_log")]
        with ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
            list(pool.map(lambda key: self._store.copy(key, self._key(to) + key[start:]), [*data, *log]))

    def _keys_in(self, folder: str) -> list[str]:
        return [each["path"] for each in self._store.list(self._key(folder)).collect() if each["size"]]

    def _key(self, path: str) -> str:
        return path.removeprefix(self._bucket).strip("/")


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """At or below what the pattern matches."""
    return (
        len(parts) >= len(pattern)
        and all(map(fnmatchcase, parts, pattern))
        and not any(map(is_hidden, parts))
    )
