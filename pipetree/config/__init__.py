"""The pipeline file, as frozen and validated models."""
