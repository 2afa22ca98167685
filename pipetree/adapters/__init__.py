"""What the executor asks of an engine, and the engines that answer."""
