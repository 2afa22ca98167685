"""The pipetree command."""

import gc

# Importing the commands and an engine makes many objects, none of them garbage.
gc.set_threshold(200_000)
