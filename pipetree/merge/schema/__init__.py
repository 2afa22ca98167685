"""A batch's columns against the table's."""
