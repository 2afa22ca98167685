"""How a batch reaches a Delta table, in the API that Spark and Spark Connect share."""
