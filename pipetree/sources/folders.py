"""The columns that folders such as `shop=007` give, where an engine would read 007 and 7 as one number."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from urllib.parse import unquote

from pipetree.delta.names import folded
from pipetree.sources.reading import Reading, merge_key

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)", re.ASCII)


def text_folders(reading: Reading, names: Sequence[str]) -> set[str]:
    """Those that must be read as text. Any other, such as `month=01`, is left to the engine."""
    values, found = defaultdict(set), set()
    for folder in {folder for name in names for folder in name.split("/")[:-1] if "=" in folder}:
        key, _, value = folder.partition("=")
        values[key].add(unquote(value))
    stored = {folded(each.name): each.dataType.simpleString() for each in reading.stored_fields}
    keys = merge_key(reading.table)
    for key, texts in values.items():
        numbers = [text for text in texts if _NUMBER.fullmatch(text)]
        is_spelled_twice = len(set(map(Decimal, numbers))) < len(numbers)
        is_padded = any(not re.fullmatch(r"0|-?[1-9]\d*", text) for text in numbers)
        is_new_key = folded(key) in keys and folded(key) not in stored
        if is_spelled_twice or (is_padded and is_new_key) or stored.get(folded(key)) == "string":
            found.add(key)
    return found
