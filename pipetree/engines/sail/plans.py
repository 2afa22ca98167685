"""The operations in a plan that Sail has printed, each with the types of its operands.

One is a line such as `+ Int32 Int32=1` or `CAST Float64 Utf8`. A literal shows its value, and `?` is an unknown type.
Whole numbers far below their type's limit are `Small`, if they fit 32 bits, or `Tiny`.
A computed double, which may be a NaN of either sign, ends in `~`.
Sail has made both sides of an operator one type by then, so one known side is enough.
"""

import re
from collections.abc import Callable, Iterator

from pyspark.sql.types import DataType, DecimalType, StructType

from pipetree.engines.sql import has_instants, holds

_TYPE = r'[A-Z][A-Za-z\d]*(?:\((?:\d+, -?\d+|[µnm]?s(?:, "[^"]*")?)\))?'
_TEXT = re.compile(r'(?:Large)?Utf8(?:View)?\(".*?"\)|FieldMetadata \{ inner: \{.*?\} \}', re.DOTALL)
_RENAMED = re.compile(r"(?<=[:,] )(?:[\w.]+\.)?([\w#]+) AS ([\w#]+)(?:, |$)")
_PIECE = re.compile(rf"CASE\b|END\b|AS {_TYPE}(?=[()])|[\w#.]+\(?|[-+*/%] |\|\||[<>!]?=|\S")
_LITERAL = re.compile(r"U?Int\d+|Float\d+|Decimal\d+|Date32|Boolean|Timestamp\w+|Interval\w+|Duration\w+")
_KEEPS_TYPE = re.compile(
    r"(spark_)?(abs|coalesce|nullif|greatest|least|round|negative|min|max|sum|avg|lag|lead|\w+_value)"
)
_COUNTS = re.compile(
    r"date_part|spark_year|character_length|strpos|array_length|cardinality|row_number|\w*rank"
)
_GIVES_NESTED = re.compile(r"spark_array\w*|(named_)?struct|array_(sort|distinct|agg|slice)|split|map\w*")
_GIVES_TEXT = re.compile(
    r"upper|lower|\w?trim|btrim|substr|left|right|replace|regexp_replace|md5|\w*concat_ws|\w*_format|spark_to_\w*utf8\w*"
)
_NESTED_TARGETS = ("AS List", "AS LargeList", "AS Struct", "AS Map")
_COMPARES = re.compile(r"[<>!]?=|[<>]|IN|DISTINCT|FROM|BETWEEN")
_MAY_GIVE_NAN = re.compile(r"(spark_)?(sqrt|power|a?sin|a?cos|tan)")
_NARROW = ("Int8", "Int16", "Int32", "Boolean")
_ARITHMETIC = ("+ ", "- ", "* ", "/ ", "% ")
_NAMES = {
    "tinyint": "Int8",
    "smallint": "Int16",
    "int": "Int32",
    "bigint": "Int64",
    "float": "Float32",
    "double": "Float64",
    "boolean": "Boolean",
    "string": "Utf8",
    "binary": "Binary",
    "date": "Date32",
    "timestamp": "Timestamp(µs,UTC)",
    "timestamp_ntz": "Timestamp(µs)",
}

Kinds = dict[str, str]


def operations(plan: str, schema_of: Callable[[str], StructType | None]) -> set[str]:
    """A column that is more than passed on also gives a line: `use`, `compare`, `group` or `window`.

    A table that has a column of the user's after the audit columns gives `reordered`.
    """
    found: set[str] = set()
    # From the leaves up. Each entry is a step's depth and the columns that it gives.
    given: list[tuple[int, Kinds]] = []
    for line in reversed(_TEXT.sub(lambda text: "Utf8" if text[0][-1] == ")" else "", plan).splitlines()):
        depth = len(line) - len(step := line.lstrip())
        kinds: Kinds = {}
        while given and given[-1][0] > depth:
            kinds |= given.pop()[1]
        if scan := re.match(r"TableScan: (\S+)", step):
            kinds = {field.name: _name_of(field.dataType) for field in schema_of(scan[1]) or ()}
            if "_execution_id" in kinds and not list(kinds)[-1].startswith("_"):
                found.add("reordered")
        else:
            kinds = _columns_after(step, kinds, found)
        given.append((depth, kinds))
    return found


def _columns_after(step: str, kinds: Kinds, found: set[str]) -> Kinds:
    reader = _Reader(kinds, found)
    if is_projection := step.startswith("Projection:"):
        reader.named |= {new: kinds.get(old, "?") for old, new in _RENAMED.findall(step)}
        step = _RENAMED.sub("", step)
    pieces = iter(_PIECE.findall(step))
    if step.startswith("Values:"):
        first_row = reader.operands(iter(_PIECE.findall(step.removeprefix("Values: ("))))
        return {f"column{number}": kind.partition("=")[0] for number, kind in enumerate(first_row, 1)}
    # A name that the user chose may close a bracket too many.
    while reader.operands(pieces):
        pass
    for window, group in re.findall(r"(?:PARTITION|ORDER) BY \[(.*?)\]|groupBy=\[\[(.*?)\]\]", step):
        keys = reader.operands(iter(_PIECE.findall(window or group)))
        found.update(f"{'window' if window else 'group'} {kind}" for kind in keys)
    if step.startswith("Distinct"):
        found.update(f"group {kind}" for kind in kinds.values())
    if step.startswith("Aggregate:"):
        # Later steps call a group by its expression, without the casts.
        return kinds | dict.fromkeys(
            re.findall(r"CAST\((?:[\w.]+\.)?(#\d+)", step.partition("aggr=")[0]), "?"
        )
    passed_on = (
        {name: kinds[name] for name in re.findall(r"[\w#]+", step) if name in kinds}
        if is_projection
        else kinds
    )
    return passed_on | reader.named


def _name_of(kind: DataType) -> str:
    if isinstance(kind, DecimalType):
        return f"Decimal128({kind.precision},{kind.scale})"
    inside = ("Floats" if holds(kind, "float", "double") else "") + ("(UTC)" if has_instants(kind) else "")
    return _NAMES.get(kind.simpleString(), f"Nested{inside}")


def _short(kind: str) -> str:
    return re.sub(r'^Large|View$|[ "]', "", kind)


class _Reader:
    def __init__(self, kinds: Kinds, found: set[str]) -> None:
        self._kinds = kinds
        self.found = found
        self.named: Kinds = {}

    def operands(self, pieces: Iterator[str]) -> list[str]:
        """The type of each, up to the bracket that closes them. In a CASE, only the results count."""
        found: list[str] = []
        previous, is_result = "", True
        conditions: list[str] = []
        for piece in pieces:
            if piece in (")", "END"):
                break
            is_result = piece in ("THEN", "ELSE") or (is_result and piece != "WHEN")
            own = found if is_result else conditions
            if own and _COMPARES.fullmatch(piece):
                self.found.add(f"compare {own[-1]}")
            if piece in _NESTED_TARGETS:
                next(pieces)
                own.append("NestedFloats" if "Float" in _enclosed(pieces) else "Nested")
            elif piece.startswith("AS "):
                own.append(_short(piece[3:]))
            elif previous == "AS":
                self.named[piece] = own[-1].partition("=")[0] if own else "?"
            elif kind := self._operand(piece, pieces):
                own.append(
                    self._combined(previous[0], own.pop(), kind) if previous in _ARITHMETIC and own else kind
                )
            if own and _COMPARES.fullmatch(previous):
                self.found.add(f"compare {own[-1]}")
            previous = piece
        return found

    def _operand(self, piece: str, pieces: Iterator[str]) -> str | None:
        if piece == "CASE":
            return self._case(pieces)
        if piece.endswith("("):
            return self._call(piece[:-1], pieces)
        if "#" in piece or piece in self._kinds or re.match(r"\w+\.[a-z]", piece):
            self.found.add(f"use {(kind := self._kinds.get(piece.rpartition('.')[2], '?'))}")
            return kind
        return "Utf8=" if piece == "Utf8" else None

    def _case(self, pieces: Iterator[str]) -> str:
        inside = _Reader(self._kinds, set())
        results = inside.operands(pieces)
        kind = next((each for each in reversed(results) if each != "?"), "?")
        if kind in ("Small", "Tiny"):
            kind = next((each for each in ("Int64", "Int32", "Small") if each in results), kind)
        self.found |= inside.found
        if kind.startswith("Utf8") and any(
            re.match(r"CAST (Int|Decimal|Float)\S* Utf8", each) for each in inside.found
        ):
            self.found.add("mixed")
        # Sail guards each divisor and each position with a CASE, which is a constant if they are.
        return kind.partition("=")[0] if any(each.startswith("use ") for each in inside.found) else kind

    def _call(self, name: str, pieces: Iterator[str]) -> str:
        if _LITERAL.fullmatch(name):
            return _literal(name, _enclosed(pieces))
        if name == "raise_error":
            _enclosed(pieces)
            return "Null"
        kinds = self.operands(pieces) or ["?"]
        self.found.add(" ".join([name, *kinds]))
        if name in ("CAST", "TRY_CAST"):
            return _cast(kinds[0], kinds[-1])
        if _COUNTS.fullmatch(name):
            return "Tiny"
        if name == "count" or (name == "sum" and kinds[0] in (*_NARROW, "Small", "Tiny")):
            return "Small"
        if name == "sum" and (size := re.match(r"Decimal128\((\d+)(.*)", kinds[0])):
            self.found.add(f"digits {int(size[1]) + 10}")
            return f"Decimal128({int(size[1]) + 10}{size[2]}"
        if _MAY_GIVE_NAN.fullmatch(name) or (name == "spark_negative" and kinds[0].startswith("Float")):
            return "Float64~"
        if not name or _KEEPS_TYPE.fullmatch(name):
            return kinds[0].partition("=")[0]
        if _GIVES_NESTED.fullmatch(name):
            return "NestedFloats" if any("Float" in each for each in kinds) else "Nested"
        return "Utf8" if _GIVES_TEXT.fullmatch(name) else "?"

    def _combined(self, operator: str, left: str, right: str) -> str:
        self.found.add(f"{operator} {left} {right}")
        if digits := [int(each) for each in re.findall(r"Decimal128\((\d+)", left + right)]:
            # Precedence is not known here, so it errs on the side of more digits.
            size = sum(digits) + 1 if operator in "*/" else max(digits) + 4
            self.found.add(f"digits {size}")
            return f"Decimal128({size},0)"
        varying = [each for each in (left, right) if "=" not in each]
        if not varying:
            return left
        if any(each.startswith("Float") for each in varying):
            return "Float64~"
        if set(varying) <= {"Small", "Tiny"}:
            if "Small" not in varying:
                return "Tiny"
            return "Int64" if operator == "*" else "Small"
        return next(
            (each.partition("=")[0] for each in (left, right) if each not in ("?", "Small", "Tiny")), "?"
        )


def _cast(operand: str, target: str) -> str:
    source, is_literal, value = operand.partition("=")
    if is_literal and not target.startswith("Timestamp"):
        return f"{target}={value}"
    if source.endswith("~") and target.startswith("Float"):
        return source
    if (source, target) == ("Date32", "Int32"):
        return source
    if source == "Tiny" and target in ("Int32", "Int64"):
        return source
    return "Small" if target == "Int64" and source in (*_NARROW, "Date32", "Small") else target


def _enclosed(pieces: Iterator[str]) -> str:
    """The text up to the bracket that closes it."""
    depth, text = 1, ""
    for piece in pieces:
        if not (depth := depth + piece.endswith("(") - (piece == ")")):
            break
        text += piece
    return text


def _literal(name: str, text: str) -> str:
    if name.startswith("Decimal"):
        value, _, size = text.partition(",")
        return f"{name}({size})={value}"
    return f"{name}={text}".replace(" ", "")
