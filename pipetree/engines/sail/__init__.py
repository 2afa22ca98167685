"""Sail, the Spark API in Rust: how it is started, and all that it needs done otherwise."""
