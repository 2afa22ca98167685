"""Keeps secrets out of every output. A value is masked from the moment that it is known."""

import json
import re
import threading
from urllib.parse import quote, quote_plus, unquote

MASK = "***"
CREDENTIAL_KEY = re.compile(
    r"passw(or)?d|pwd|secret|token|credential|(access|account|private|api)[._-]?key", re.I
)

_IN_URL = re.compile(
    r"(?i)([;?&](?:password|pwd|sig|\w*token|\w*secret)=)(\{(?:[^}]|\}\})*+\}|[^;&\s'\"]+)|(://[^/:@\s]+:)([^/@\s]+)(?=@)"
)
_known: tuple[str, ...] = ()
_lock = threading.Lock()


def hide(value: str) -> str:
    """Also hides the forms in which errors quote it."""
    global _known
    parts = {value, *(line for line in value.splitlines() if len(line) > 7), *credentials_in(value)}
    forms = {
        form
        for part in parts
        for form in (
            part,
            unquote(part),
            quote(part, safe=""),
            quote_plus(part),
            repr(part)[1:-1],
            json.dumps(part)[1:-1],
        )
    }
    with _lock:
        _known = tuple(sorted(filter(str.strip, {*_known, *forms}), key=len, reverse=True))
    return value


def credentials_in(url: str) -> list[str]:
    return [(found[2] or found[4]).strip("{}") for found in _IN_URL.finditer(url)]


def without_credentials_in(url: str) -> str:
    return _IN_URL.sub(lambda found: (found[1] or found[3]) + MASK, url)


def masked(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, MASK)
    return text


def storable(text: str) -> str:
    """Masked, and with escapes for what UTF-8 cannot hold, such as the bytes of a Latin-1 file name."""
    return masked(text).encode(errors="backslashreplace").decode()
