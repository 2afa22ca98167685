"""A batch from the user's own class."""

import pkgutil
from types import SimpleNamespace
from typing import Any

import yaml
from pyspark.sql import DataFrame

from pipetree.config.document import Unquoted
from pipetree.config.secrets import reveal_all
from pipetree.config.systems import CustomSystem
from pipetree.errors import Code, PipetreeError
from pipetree.sources.base import SourceContext
from pipetree.sources.logic import as_computed, is_dataframe
from pipetree.sources.logic_session import session_for_logic
from pipetree.sources.reading import Reading


def read_custom(reading: Reading, system: CustomSystem) -> DataFrame:
    try:
        source = pkgutil.resolve_name(system.class_)
    except (ImportError, AttributeError, ValueError) as error:
        raise PipetreeError(
            Code.SOURCE_UNREADABLE, f"the class {system.class_} cannot be imported: {error}"
        ) from error
    keys = reveal_all(_typed(system.model_extra), reading.platform) | {
        "type": system.type,
        "class": system.class_,
    }
    context = SourceContext(
        session_for_logic(reading),
        reading.table,
        SimpleNamespace(**keys),
        reading.platform,
        reading.pipeline.base_dir,
        reading.init,
    )
    reading.engine.register_for("", any_table=True)
    result = source().read(context)
    if not is_dataframe(result):
        raise PipetreeError(
            Code.NO_RESULT, f"{system.class_}.read must return a DataFrame, not {type(result).__name__}"
        )
    return as_computed(reading, result)


def _typed(value: Any) -> Any:
    """No model says which of these are numbers or booleans, so YAML does."""
    if isinstance(value, dict):
        return {key: _typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    try:
        typed = yaml.safe_load(str(value)) if isinstance(value, Unquoted) else value
    except (yaml.YAMLError, ValueError):
        typed = value
    return str(value) if isinstance(typed, str | dict | list) else typed
