"""The catalogue of engine errors in `java-errors.yaml`, each with the verdict that it should get."""

from dataclasses import dataclass
from functools import cache
from importlib import resources

import yaml

from pipetree.errors import Throttled
from pipetree_fakes.java import Link, java_error

Verdict = type[Exception] | None
_VERDICTS: dict[str, Verdict] = {
    "Throttled": Throttled,
    "TimeoutError": TimeoutError,
    "ConnectionError": ConnectionError,
    "permanent": None,
}


@dataclass(frozen=True)
class JavaCase:
    id: str
    surface: str
    chain: tuple[Link, ...]
    expect: Verdict
    extended: Verdict

    def error(self) -> Exception:
        return java_error(*self.chain, surface=self.surface)


@cache
def java_cases() -> tuple[JavaCase, ...]:
    cases = yaml.safe_load(resources.files(__package__).joinpath("java-errors.yaml").read_bytes())
    return tuple(
        JavaCase(
            case["id"],
            case["surface"],
            tuple(
                Link(
                    link["class"],
                    link["message"],
                    frames=case.get("frames", ()) if link is case["chain"][-1] else (),
                    sql_state=link.get("sql_state"),
                    error_code=link.get("error_code"),
                )
                for link in case["chain"]
            ),
            _VERDICTS[case["expect"]],
            _VERDICTS[case.get("extended", case["expect"])],
        )
        for case in cases
    )
