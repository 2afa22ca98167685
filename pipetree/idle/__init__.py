"""What can be decided and done in a local warehouse before any engine starts."""
