"""A file's text, unpacked and decoded a piece at a time, so that its size does not matter."""

import bz2
import codecs
import gzip
import sys
import zlib
from collections.abc import Callable, Mapping
from typing import IO, Any, NamedTuple

PIECE = 2**22
MAX_COLUMNS = 10_000
_READ_AHEAD = 2**18
_UNPACKING: dict[str, Callable[[IO[bytes]], Any]] = {"gz": gzip.open, "bz2": bz2.open}

Options = Mapping[str, str]
"""With keys in lower case."""


class Unreadable(ValueError):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message, line)


class Part(NamedTuple):
    """Of a CSV file that is described elsewhere: its columns' names, and the bytes to read."""

    header: list[str]
    start: int = 0
    end: int | None = None


class Block(NamedTuple):
    rows: Any
    """A pyarrow table of text, or a list of JSON objects."""
    line_of: Callable[[int], int]
    """From a row's index. It may be slow."""


def is_on(options: Options, key: str, default: bool = False) -> bool:
    return options.get(key, str(default)).lower() == "true"


def mode_of(options: Options) -> str:
    return options.get("mode", "FAILFAST").upper()


def lines_in(text: str, end: int) -> int:
    lone_returns = text.count("\r", 0, end) - text.count("\r\n", 0, end) if "\r" in text else 0
    return text.count("\n", 0, end) + lone_returns


class Buffer:
    def __init__(self, name: str, file: IO[bytes], encoding: str, part: Part | None = None) -> None:
        self._left = part.end - file.seek(part.start) if part and part.end else sys.maxsize
        unpacking = _UNPACKING.get(name.rpartition(".")[2])
        self._file: IO[bytes] = unpacking(file) if unpacking else file
        self._decoder, self._encoding = codecs.getincrementaldecoder(encoding)(), encoding
        self.text, self.line, self.is_whole = "", 1, False
        if unpacking:
            self._check_growth(file)
        self.fill()
        self.text = self.text.removeprefix("\ufeff")
        if "\0" in self.text[:4]:
            raise self._undecodable(1)

    def fill(self) -> None:
        """At least doubles the text, so that a long record is not parsed again too often."""
        size = max(PIECE, len(self.text))
        try:
            content = self._read(min(size, self._left))
            self.is_whole, self._left = len(content) < size, self._left - len(content)
            self.text += self._decoder.decode(content, self.is_whole)
        except UnicodeError as error:
            before = content[: getattr(error, "start", 0)].count(b"\n")
            raise self._undecodable(self.line + lines_in(self.text, len(self.text)) + before) from None

    def drop(self, end: int) -> None:
        self.line, self.text = self.line + lines_in(self.text, end), self.text[end:]

    def _read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except (OSError, EOFError, zlib.error) as error:
            raise Unreadable(f"it cannot be read or unpacked: {error}") from None

    def _check_growth(self, packed: IO[bytes]) -> None:
        """Data does not shrink so much, and the engine would have to hold all its rows. Others pass at once."""
        while self._read(PIECE) and (size := self._file.tell()) > 200 * (packed.tell() - _READ_AHEAD):
            if size > 2**30:
                raise Unreadable(
                    "unpacked, it is over the limit of 1 GB and 200 times its size; unpack it first"
                )
        self._file.seek(0)

    def _undecodable(self, line: int) -> Unreadable:
        remedy = "Set `options: {encoding: …}`: cp1252 for Excel's CSV, utf-16 for its Unicode text"
        return Unreadable(f"the bytes are not {self._encoding}. {remedy}", line)
