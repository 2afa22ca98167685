from pyspark.sql import functions as F

views = spark.table("silver.product_views").select("sku", "views")
orders = spark.table("silver.order_lines").groupBy("sku").agg(F.count("*").alias("orders"))

result = (
    views.join(orders, "sku", "left")
    .fillna({"orders": 0})
    .withColumn("rate", F.round(F.col("orders") / F.col("views"), 2))
)
