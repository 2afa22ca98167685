"""Nights between which people undo runs, rename tables, and try the project in an environment."""
