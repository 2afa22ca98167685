"""A table's SQL or Python file. It is read once, so what was validated is what runs."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pipetree.config.document import read_limited
from pipetree.config.variables import jinja_line
from pipetree.errors import Code, PipetreeError

MAX_BYTES = 1_000_000


@dataclass(frozen=True, slots=True)
class Logic:
    path: Path
    text: str
    views: Mapping[str, str] = field(default_factory=dict)
    """The queries of those that Python logic reads. SQL has them in its text."""

    @property
    def is_template(self) -> bool:
        return self.path.name.lower().endswith(".sql.j2")

    @property
    def is_sql(self) -> bool:
        return names_sql(self.path.name)

    def place(self, line: int) -> str:
        return f"{self.path}:{line}" + (", once rendered" if self.is_template else "")


def names_sql(file: str) -> bool:
    return file.lower().endswith((".sql", ".sql.j2"))


def read_logic(path: Path, *, holds_macros: bool = False) -> Logic:
    def refusal(cause: str) -> PipetreeError:
        return PipetreeError(Code.LOGIC_UNREADABLE, f"the logic file {path} {cause}")

    if not (holds_macros or names_sql(path.name) or path.suffix.lower() == ".py"):
        raise refusal("must end in .sql or .py, or for a template in .sql.j2")
    not_utf8 = "is not UTF-8 text. Save it with the encoding UTF-8"
    try:
        content = read_limited(path, MAX_BYTES)
        is_python = path.suffix.lower() == ".py"
        text = importlib.util.decode_source(content) if is_python else content.decode("utf-8-sig")
    except (UnicodeDecodeError, SyntaxError):
        raise refusal(not_utf8) from None
    except FileNotFoundError:
        raise refusal("does not exist") from None
    except (OSError, ValueError) as error:
        raise refusal(f"cannot be read: {error}") from None
    if "\0" in text:
        raise refusal(not_utf8)
    if not (text.strip() or holds_macros):
        raise refusal("is empty")
    if path.suffix.lower() == ".sql" and not holds_macros and (line := jinja_line(text)):
        raise refusal(
            f"holds Jinja on line {line}. Rename it to {path.name}.j2, here too, and it is rendered"
        )
    # A string literal that spans lines must not change with the editor that saved it.
    return Logic(path, text.replace("\r\n", "\n").replace("\r", "\n"))
