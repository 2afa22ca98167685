"""The checks that a batch's rows must pass."""
