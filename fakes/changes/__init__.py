"""Nights of a table that is skipped, sliced, fed new rows or loaded by a window, over a parent that others change."""
