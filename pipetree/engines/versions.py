"""The versions of Spark and Delta that pipetree runs on. It imports nothing that an old pyspark lacks."""

import re

import pyspark

from pipetree.errors import Code, PipetreeError

_OLDEST_SPARK = (3, 5)
_OLDEST_DELTA = (3, 2)
_SAILS_CLIENTS = ((4, 1), (4, 2))


def minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


PYSPARK = minor(pyspark.__version__)


def check_pyspark() -> None:
    if PYSPARK < _OLDEST_SPARK:
        raise _refusal(f"pyspark {pyspark.__version__} is not supported; install 3.5 or later")


def check_session(version: str) -> None:
    if minor(version) < _OLDEST_SPARK:
        raise _refusal(f"this session runs Spark {version}, which is not supported; use 3.5 or later")


def check_delta(version: str) -> None:
    if minor(version) < _OLDEST_DELTA or minor(version)[0] != PYSPARK[0]:
        wanted = "3.2 or 3.3" if PYSPARK == _OLDEST_SPARK else f"{PYSPARK[0]}.x"
        raise _refusal(
            f"delta-spark {version} is not supported with pyspark {pyspark.__version__}; install {wanted}"
        )


def check_sails_client() -> None:
    if PYSPARK not in _SAILS_CLIENTS:
        raise _refusal(f"Sail is not supported with pyspark {pyspark.__version__}; install 4.2")


def _refusal(message: str) -> PipetreeError:
    return PipetreeError(Code.VERSION_NOT_SUPPORTED, message)
