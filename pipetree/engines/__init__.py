"""The ways of reaching Spark: classic, Spark Connect and Sail."""
