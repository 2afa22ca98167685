"""The names that an environment gives its tables."""

from collections.abc import Collection

from pipetree.config.fields import check_name
from pipetree.errors import Code, PipetreeError


def name_in(environment: str, fqn: str) -> str:
    schema, _, name = fqn.lower().partition(".")
    return f"{schema}__{environment}.{name}"


def checked_environment(name: str, tables: Collection[str]) -> str:
    """In lower case. None of its schemas may be production's, or another environment's."""
    try:
        name = check_name(name).lower()
    except ValueError as error:
        raise PipetreeError(Code.ENVIRONMENT_UNUSABLE, f"the environment {error}") from None
    schemas = sorted({fqn.lower().partition(".")[0] for fqn in tables})
    for other in schemas:
        if other == name or any(
            len(other) > len(schema) and f"{schema}__{name}__".startswith(f"{other}__") for schema in schemas
        ):
            message = f"the environment {name} collides with the declared schema {other}; choose another name"
            raise PipetreeError(Code.ENVIRONMENT_UNUSABLE, message)
    return name
