"""Declare lakehouse tables in one YAML file; load them in parallel on Spark with Delta Lake."""

from pipetree.api import run_pipeline
from pipetree.errors import PipetreeError

__all__ = ["PipetreeError", "run_pipeline"]
