"""Which of Spark's types a column of text fits without loss. The engine does the cast.

All but `spark_types` are sent to a cluster's workers, so they import only pyarrow and what `scanning.py` sends too.
"""
