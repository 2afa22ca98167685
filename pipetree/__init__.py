"""Declare lakehouse tables in one YAML file; load them in parallel on Spark with Delta Lake."""

from typing import TYPE_CHECKING

from pipetree.errors import PipetreeError

if TYPE_CHECKING:
    from pipetree.api import run_pipeline

__all__ = ["PipetreeError", "run_pipeline"]


def __getattr__(name: str) -> object:
    """On first use, so that the command can set the garbage collector before its imports."""
    from importlib import import_module

    api = import_module("pipetree.api")
    if name != "run_pipeline" and name not in globals():
        raise AttributeError(f"module 'pipetree' has no attribute {name!r}")
    return globals().get(name, api.run_pipeline)
