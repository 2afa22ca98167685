"""Where a table's batch comes from."""
