"""The pipetree command."""
