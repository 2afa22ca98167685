"""Splits CSV and JSON into rows of text, which engines misread in silence, each in its own way. It knows no type."""
