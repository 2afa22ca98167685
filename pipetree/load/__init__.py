"""One table's load, and the records of it. Nothing here needs pyspark, so the simulator runs all of it."""
