"""An error's own reason, without its traces."""

import re

from pipetree.adapters.java_chain import JavaLink, java_chain
from pipetree.masking import storable

_WRAPPERS = re.compile(r"Job aborted|Exception thrown in awaitResult|\[INTERNAL_ERROR\]")
_REMARK = "_pipetree_remark"


def error_message(error: BaseException) -> str:
    return storable(_reason(error) + getattr(error, "__dict__", {}).get(_REMARK, ""))


def add_remark(error: BaseException, remark: str) -> None:
    """For its message, since wrapping it would change the type that the digest shows."""
    vars(error)[_REMARK] = f" ({remark})"


def _reason(error: BaseException) -> str:
    try:
        chain = java_chain(error) if error.__cause__ is None else []
        if chain:
            return _java_reason(chain)
        if isinstance(error, SystemExit):
            return f"sys.exit({'' if error.code is None else repr(error.code)}) was called"
        return str(error).strip() or type(error).__name__
    except Exception:
        return f"{type(error).__name__}, whose message could not be read"


def _java_reason(chain: list[JavaLink]) -> str:
    """What failed and, if that is another matter, the root cause: a line for each."""
    telling = [link for link in chain if not _WRAPPERS.match(link.message)] or chain
    outer, root = _line(telling[0]), _line(telling[-1])
    return outer if root in outer else f"{outer}\nCaused by: {root}"


def _line(link: JavaLink) -> str:
    lines = link.message.strip().splitlines()
    if link.simple_name == "PythonException" and lines:
        return lines[-1]
    # Spark's own errors open with their condition, which says more than the class does.
    return lines[0].rstrip(";") if lines and lines[0].startswith("[") else link.summary
