"""A table's SQL or Python file. It is read once, so what was validated is what runs."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

from pipetree.config.document import read_limited
from pipetree.errors import Code, PipetreeError

MAX_BYTES = 1_000_000


@dataclass(frozen=True, slots=True)
class Logic:
    path: Path
    text: str

    @property
    def is_sql(self) -> bool:
        return self.path.suffix.lower() == ".sql"

    def place(self, line: int) -> str:
        return f"{self.path}:{line}"


def read_logic(path: Path) -> Logic:
    def refusal(cause: str) -> PipetreeError:
        return PipetreeError(Code.LOGIC_UNREADABLE, f"the logic file {path} {cause}")

    if path.suffix.lower() not in (".sql", ".py"):
        raise refusal("must end in .sql or .py")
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
    if not text.strip():
        raise refusal("is empty")
    # A string literal that spans lines must not change with the editor that saved it.
    return Logic(path, text.replace("\r\n", "\n").replace("\r", "\n"))
