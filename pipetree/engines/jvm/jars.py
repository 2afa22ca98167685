"""Remembers where Ivy put the jars of some packages, so that a later start needs neither Ivy nor a network."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pyspark.sql import SparkSession

from pipetree.engines.environment import variables_set
from pipetree.engines.jvm.settings import spark_jars
from pipetree.storage.files import LocalFiles

_LONGEST_WAIT_SECONDS = 600


def known_jars(packages: str) -> list[str]:
    """None at all unless every one is still there."""
    with suppress(OSError, ValueError):
        jars: list[str] = json.loads(cache_file(packages, "json").read_text())
        if all(map(os.path.exists, jars)) and "SNAPSHOT" not in packages:
            return jars
    return []


def remember_jars(packages: str, session: SparkSession) -> None:
    urls = (session.conf.get("spark.repl.local.jars", None) or "").split(",")
    shipped = {_artifact(jar.name) for jar in spark_jars()}
    # Ivy names them GROUP_ARTIFACT-VERSION.jar. Spark's own copy of a library wins anyway.
    fetched = [unquote(urlsplit(url).path) for url in urls if url]
    jars = [jar for jar in fetched if _artifact(os.path.basename(jar).partition("_")[2]) not in shipped]
    with suppress(OSError):
        LocalFiles().write(str(cache_file(packages, "json")), json.dumps(jars))


@contextmanager
def turn_to_fetch() -> Iterator[None]:
    """Two Ivys that fill one cache spoil each other's downloads. A start that gets no turn tries anyway."""
    from filelock import FileLock

    with ExitStack() as turn:
        with suppress(OSError):
            turn.enter_context(FileLock(_cache() / "fetch.lock", timeout=_LONGEST_WAIT_SECONDS))
        yield


def on_class_path(jars: list[str]) -> AbstractContextManager[None]:
    """Spark's launcher puts this variable last on the class path."""
    name = "SPARK_DIST_CLASSPATH"
    return variables_set({name: os.pathsep.join(filter(None, [os.environ.get(name), *jars]))})


def cache_file(packages: str, ending: str) -> Path:
    key = hashlib.sha256(" ".join([packages, *(jar.name for jar in spark_jars())]).encode()).hexdigest()[:16]
    return _cache() / f"{key}.{ending}"


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pipetree")


def _artifact(file_name: str) -> str:
    return re.split(r"-\d", file_name)[0]
