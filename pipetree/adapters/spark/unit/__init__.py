"""Runs the `unit_tests` of a pipeline file."""
