"""Batches from what has changed: the slices that it touches, the new rows, or the last days."""
