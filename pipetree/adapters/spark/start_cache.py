"""What one start of a local Spark learns for the next: where its packages' jars are, and the classes that it loads.

With the first a start needs no network. With the second the JVM maps those classes instead of parsing them.
"""

import hashlib
import json
import logging
import os
import re
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pyspark.sql import SparkSession

from pipetree.adapters.spark.settings import spark_jars
from pipetree.storage.files import LocalFiles

log = logging.getLogger(__name__)


class StartCache:
    def __init__(self, packages: str, java: str) -> None:
        self._java, self._packages = java, packages
        self._shipped = spark_jars()
        # The JVM ignores an archive once it or a jar has changed.
        made_of = [
            packages,
            *((str(file), file.stat().st_mtime) for file in (Path(java).resolve(), *self._shipped[:1])),
        ]
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pipetree")
        self._folder = root / hashlib.sha256(repr(made_of).encode()).hexdigest()[:16]
        self._archive, self._class_list = (
            self._folder / "classes.jsa",
            self._folder / f"{uuid.uuid4().hex}.classes",
        )
        self._class_path: list[str] = []
        self.jars = self._known_jars()
        """None until the packages have been fetched."""

    def jvm_options(self) -> str:
        if self._archive.exists():
            return (
                f'"-XX:SharedArchiveFile={self._archive}"'
                if self._archive.stat().st_size and self.jars
                else ""
            )
        return f'"-XX:DumpLoadedClassList={self._class_list}"' if self._prepared() else ""

    def learn(self, session: SparkSession) -> None:
        jvm: Any = session._jvm
        self._class_path = jvm.System.getProperty("java.class.path").split(os.pathsep)
        if self.jars is None:
            urls = (session.conf.get("spark.repl.local.jars", None) or "").split(",")
            shipped = {_artifact(jar.name) for jar in self._shipped}
            # Ivy names them GROUP_ARTIFACT-VERSION.jar. Spark's own copy of a library wins anyway.
            fetched = [unquote(urlsplit(url).path) for url in urls if "/jars/" in url]
            jars = [
                jar for jar in fetched if _artifact(os.path.basename(jar).partition("_")[2]) not in shipped
            ]
            self._class_path += jars
            with suppress(OSError):
                self._archive.unlink(missing_ok=True)
                LocalFiles().write(str(self._folder / "jars.json"), json.dumps(jars))

    def finish(self, *, in_a_hurry: bool) -> None:
        """Once the JVM has ended. Only a run that wrote a table has loaded the classes that matter."""
        with suppress(OSError, subprocess.TimeoutExpired):
            if not in_a_hurry and "OptimisticTransactionImpl" in self._class_list.read_text(errors="replace"):
                log.info("preparing faster starts of Spark; this happens once")
                unfinished = self._class_list.with_suffix(".jsa")
                options = [
                    f"-XX:SharedClassListFile={self._class_list}",
                    f"-XX:SharedArchiveFile={unfinished}",
                ]
                command = [self._java, "-Xshare:dump", *options, "-cp", os.pathsep.join(self._class_path)]
                if subprocess.run(command, capture_output=True, timeout=120).returncode:
                    # An empty archive says that this Java cannot make one.
                    unfinished.unlink(missing_ok=True)
                    unfinished.touch()
                unfinished.replace(self._archive)
        with suppress(OSError):
            self._class_list.unlink()

    def _prepared(self) -> bool:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
        return os.access(self._folder, os.W_OK)

    def _known_jars(self) -> list[str] | None:
        with suppress(OSError, ValueError):
            jars: list[str] = json.loads((self._folder / "jars.json").read_text())
            if jars and all(map(os.path.exists, jars)) and "SNAPSHOT" not in self._packages:
                return jars
        return None


def _artifact(file_name: str) -> str:
    return re.split(r"-\d", file_name)[0]
