"""Private copies of the executor with one bug in each. The real modules are never touched."""

import builtins
import importlib
import inspect
import types

COPIED = [
    "pipetree.executor.retry",
    "pipetree.executor.results",
    "pipetree.executor.attempt",
    "pipetree.executor.scheduler",
    "pipetree.executor.loop",
    "pipetree.executor.ledger",
    "pipetree.executor.starting",
    "pipetree.api",
    "pipetree_fakes.adapter",
]


def planted(short_name, old, new):
    """`run_pipeline` and `FakeAdapter`, with `old` replaced by `new` in the module of that name."""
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
    api = copies.get("pipetree.api") or importlib.import_module("pipetree.api")
    return api.run_pipeline, copies["pipetree_fakes.adapter"].FakeAdapter
