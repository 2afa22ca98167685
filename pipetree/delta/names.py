"""The names under which columns are stored."""

import re


def storable_name(name: str) -> str:
    """Plain Delta refuses these characters, and column mapping would lock older readers out."""
    return re.sub(r"[ ,;{}()\n\t=]", "_", name)


def folded(name: str) -> str:
    """The form in which column names are compared."""
    return storable_name(name).lower()
