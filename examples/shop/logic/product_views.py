from pyspark.sql import functions as F

result = spark.table("bronze.visits").groupBy("sku").agg(F.count("*").alias("views"))
