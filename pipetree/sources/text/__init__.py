"""CSV and JSON, parsed here because engines misread ordinary files in silence, each in its own way.

These modules use the standard library alone, since they are sent by value to a cluster's workers.
"""
