"""The kinds of fault that are generated, each with errors that a real engine gives for it."""

from functools import cache
from typing import NamedTuple

from pipetree_fakes.cases import JavaCase, java_cases


class Kind(NamedTuple):
    points: tuple[str, ...]
    """Where such an error is met in practice."""
    cases: tuple[str, ...]


KINDS = {
    "throttle": Kind(("before", "during"), ("abfs-503-driver", "blob-503", "datalake-429")),
    "conflict": Kind(("during",), ("delta-append", "delta-append-connect", "delta-delete-delete-wrapped")),
    "timeout": Kind(
        ("before", "after", "late"), ("timeout-job-aborted", "python-timeout", "abfs-network-timeout")
    ),
    "reset": Kind(("during", "after", "late"), ("connect-refused-jvm", "reset-task-write")),
    "permanent": Kind(("before", "during"), ("merge-multiple-matches", "trap-class-in-data", "unknown-host")),
}


def error_of(kind: str, variant: int) -> Exception:
    cases = KINDS[kind].cases
    return _case(cases[variant % len(cases)]).error()


@cache
def _case(case_id: str) -> JavaCase:
    return next(case for case in java_cases() if case.id == case_id)
