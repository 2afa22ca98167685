"""Starts a JVM with Spark and Delta."""
