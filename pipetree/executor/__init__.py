"""Runs a tree of tables through an adapter. Knows no SQL."""
