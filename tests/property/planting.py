"""Private copies of the production code with one bug in each. The real modules are never touched."""

import builtins
import importlib
import inspect
import re
import types

COPIED = [
    "pipetree.storage.records",
    *(f"pipetree.load.{name}" for name in ("catalog", "journal", "keys", "reconcile", "stream", "steps")),
    *(
        f"pipetree.load.{name}"
        for name in ("resuming", "adopting", "comparing", "windows", "new_rows", "refresh")
    ),
    *(f"pipetree.load.{name}" for name in ("renaming", "environment", "preparing")),
    *(f"pipetree.executor.{name}" for name in ("retry", "results", "attempt", "scheduler", "loop")),
    *(f"pipetree.executor.{name}" for name in ("ledger", "starting")),
    *(f"pipetree.undo.{name}" for name in ("trace", "planning", "applying")),
    "pipetree.api",
    *(f"pipetree_fakes.{name}" for name in ("source", "sink", "adapter", "site", "drift", "nights")),
    *(f"pipetree_fakes.changes.{name}" for name in ("adapter", "world", "nights")),
    *(f"pipetree_fakes.edits.{name}" for name in ("adapter", "team", "nights")),
]


def planted(short_name, old, new):
    """The modules by their short names, with `old` replaced by `new` in the one of that name."""
    copies = {}

    def import_copies_first(name, *arguments):
        return copies.get(name) or __import__(name, *arguments)

    first = next(index for index, name in enumerate(COPIED) if name.endswith(f".{short_name}"))
    for name in COPIED[first:]:
        source = inspect.getsource(importlib.import_module(name))
        if name == COPIED[first]:
            assert source.count(old) == 1, f"the bug no longer fits {name}"
            source = source.replace(old, new)
        module = types.ModuleType(name)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_copies_first}
        exec(compile(source, name, "exec"), vars(module))
        copies[name] = module
    short = {name: re.sub(r"(changes|edits)\.", r"\1_", name).rpartition(".")[2] for name in COPIED}
    return types.SimpleNamespace(
        **{short[name]: copies.get(name) or importlib.import_module(name) for name in COPIED}
    )
