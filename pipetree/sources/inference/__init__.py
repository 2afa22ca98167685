"""Which of Spark's types a column of text fits without loss. The engine does the cast.

All but `spark_types` import only each other, `sources/text` and pyarrow, since they are sent to a cluster's workers.
"""
