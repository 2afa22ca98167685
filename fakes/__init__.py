"""An engine in memory that fails on demand, for tests that need neither Java nor pyspark."""

from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.faults import Fault
from pipetree_fakes.java import Link, java_error
from pipetree_fakes.runtime import SimulatedCrash, VirtualRuntime

__all__ = ["FakeAdapter", "Fault", "Link", "SimulatedCrash", "VirtualRuntime", "java_error"]
