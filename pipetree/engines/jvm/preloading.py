"""A JVM starts on one core. On another, this loads the classes that the last start needed."""

import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError

from pipetree.storage.files import LocalFiles

_AT_ONCE = 100
# A line of HotSpot's list. Proxies, and classes with a `source:`, are not on the class path.
_CLASS = re.compile(r"^(?!.*\$Proxy\d)([\w/$]+)(?: id: \d+)?$", re.MULTILINE)


@contextmanager
def preloading(start_jvm: Callable[[str], Any], remembered: Path) -> Iterator[None]:
    """`start_jvm` takes one more Java option, and gives the JVM, which must outlive this block."""
    with tempfile.TemporaryDirectory(prefix="pipetree", ignore_cleanup_errors=True) as folder:
        loaded, stopping = Path(folder, "classes"), threading.Event()
        quoted = re.sub(r'[\\"]', r"\\\g<0>", str(loaded))
        jvm = start_jvm(f'"-XX:DumpLoadedClassList={quoted}"')
        loader = threading.Thread(target=_load, args=[jvm, remembered, stopping], daemon=True)
        loader.start()
        try:
            yield
        finally:
            stopping.set()
            loader.join()
            with suppress(OSError):
                LocalFiles().write(str(remembered), "\n".join(_classes(loaded)))


def _load(jvm: Any, remembered: Path, stopping: threading.Event) -> None:
    # Without a list, or a JVM, each class is still loaded when it is needed.
    with suppress(Exception):
        names = _classes(remembered)
        class_path = jvm.java.lang.ClassLoader.getSystemClassLoader()
        # A method's signature loads many classes in one call. It initialises none, which could deadlock.
        resolve = jvm.java.lang.invoke.MethodType.fromMethodDescriptorString
        for at in range(0, len(names), _AT_ONCE):
            if stopping.is_set():
                return
            with suppress(Py4JJavaError):
                resolve("(" + "".join(f"L{name};" for name in names[at : at + _AT_ONCE]) + ")V", class_path)


def _classes(file: Path) -> list[str]:
    return _CLASS.findall(file.read_text("utf-8", "replace"))
