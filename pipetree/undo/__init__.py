"""`pipetree undo`. Nothing here needs pyspark, so the simulator runs all of it."""
