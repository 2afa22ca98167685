"""One Delta table: its log, and every way in which pipetree reads or changes it."""
