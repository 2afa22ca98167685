"""Which table reads which, and which of them a command selects."""
