"""`{secret: name}`, which stands for a value until a table needs it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, Discriminator, Tag

from pipetree.config.fields import Model, Text
from pipetree.errors import Code, PipetreeError
from pipetree.masking import CREDENTIAL_KEY, MASK, credentials_in, hide, masked, without_credentials_in
from pipetree.platforms import Platform


class Secret(Model):
    secret: Text


Value = Annotated[
    Annotated[str, Tag("as text")] | Annotated[Secret, Tag("as secret")],
    Discriminator(lambda value: "as secret" if isinstance(value, dict | Secret) else "as text"),
]


def reveal(value: str | Secret, platform: Platform) -> str:
    if isinstance(value, str):
        return value
    try:
        return hide(platform.resolve_secret(value.secret))
    except (PipetreeError, TimeoutError, ConnectionError):
        raise
    except Exception as error:
        message = f"the secret {value.secret!r} cannot be read: {masked(str(error))}"
        raise PipetreeError(Code.SECRET_UNSET, message) from error


def reveal_all(data: Any, platform: Platform) -> Any:
    """Plain data, with each secret in it replaced."""
    if isinstance(data, dict):
        if data.keys() == {"secret"} and isinstance(data["secret"], str):
            return reveal(Secret(secret=data["secret"]), platform)
        return {key: reveal_all(value, platform) for key, value in data.items()}
    if isinstance(data, BaseModel):
        return reveal_all(dict(data), platform)
    return [reveal_all(each, platform) for each in data] if isinstance(data, list) else data


def hide_secrets(data: Any, platform: Platform) -> None:
    """Ahead of their use, since logic may print what it finds in the environment. One that is unset fails later."""
    for key, value in _texts(data, ""):
        if key == "secret":
            with suppress(Exception):
                reveal(Secret(secret=value), platform)


def is_credential(key: str) -> bool:
    names_its_kind = key == "secret" or key.lower().endswith(("provider", "type", "store", "endpoint"))
    return bool(CREDENTIAL_KEY.search(key)) and not names_its_kind


def without_credentials(data: Any, key: str = "") -> Any:
    """Plain data that stays the same when a password changes."""
    if isinstance(data, dict):
        return {inner: without_credentials(value, inner) for inner, value in data.items()}
    if isinstance(data, str):
        return MASK if is_credential(key) else without_credentials_in(data)
    return [without_credentials(each, key) for each in data] if isinstance(data, list | tuple) else data


def hide_written_credentials(data: Any, placeholders: Collection[str] = ()) -> None:
    """A password that stands in the file itself is still not for logs."""
    for key, value in _texts(data, ""):
        for each in [value] if is_credential(key) else credentials_in(value):
            # Masking a placeholder such as `x` would make every message unreadable.
            if len(each) > 3 and each not in placeholders:
                hide(each)


def _texts(data: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, str):
        yield key, data
    elif isinstance(data, dict | BaseModel):
        for inner, value in dict(data).items():
            yield from _texts(value, inner)
    elif isinstance(data, list | tuple):
        for value in data:
            yield from _texts(value, key)
