"""Generated tables, written by Python's `csv` and `json`, come back exactly; and damaged files are read or refused."""

import csv
import io
import json
import random
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from pipetree.sources.text import buffer, csv_rows
from tests.scanning import read, scan
from tests.soak.files import try_a_damaged_file

TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from('",;\r\n \\\ufeff')).map(
    lambda text: text + "§"
)
LEAVES = [
    (st.integers(-(2**63), 2**63 - 1), int),
    (st.floats(allow_nan=False).filter(lambda number: not number.is_integer()), float),
    (st.booleans(), lambda text: text.lower() == "true"),
    (TEXT, str),
]
PIECES = st.integers(1, 200) | st.just(2**22)


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(LEAVES), min_size=1, max_size=4))
    rows = draw(st.lists(st.tuples(*(st.none() | values for values, _ in kinds)), min_size=1, max_size=6))
    names = ["id", *"abcd"[: len(kinds)]]
    return names, [int, *(cast for _, cast in kinds)], [(number, *row) for number, row in enumerate(rows)]


def assert_comes_back(table, text, piece, **options):
    names, casts, rows = table
    with (
        mock.patch.object(buffer, "PIECE", piece),
        mock.patch.object(csv_rows, "WORTH_PYARROW", piece % 2 * 2000),
    ):
        types, found, _ = scan(text, **options)
    assert list(types) == names
    assert [
        tuple(each and cast(each) for cast, each in zip(casts, row, strict=True)) for row in found
    ] == rows
    for name, cast, values in zip(names, casts, zip(*rows, strict=True), strict=True):
        assert (types[name] == "string") == (cast is str or set(values) == {None})


@settings(max_examples=400)
@given(tables(), PIECES, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_csv(table, piece, separator, quoting):
    # The first piece holds the rows by which a header is judged, and ends somewhere after them.
    (names, casts, rows), text = table, io.StringIO()
    sample = [(number, *[None] * len(names[1:])) for number in range(25)]
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([names, *sample])
    piece += text.tell()
    writer.writerows(rows)
    assert_comes_back((names, casts, sample + rows), text.getvalue(), piece)


@settings(max_examples=400)
@given(tables(), PIECES, st.booleans(), st.booleans())
def test_json(table, piece, is_array, in_ascii):
    objects = [dict(zip(table[0], row, strict=True)) for row in table[2]]
    lines = (
        [json.dumps(objects, indent=1)]
        if is_array
        else [json.dumps(each, ensure_ascii=in_ascii) for each in objects]
    )
    assert_comes_back(table, "\n".join(lines), piece, form="json")


def test_every_character_comes_back():
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    texts = ["<" + "".join(characters[at : at + 100]) + ">" for at in range(0, len(characters), 100)]
    file = io.StringIO()
    csv.writer(file).writerows([["text"], *([each] for each in texts)])
    assert read(file.getvalue())[1] == [[each] for each in texts]
    assert read(json.dumps([{"text": each} for each in texts]), form="json")[1] == [[each] for each in texts]


def test_a_damaged_file_is_read_or_refused():
    assert {try_a_damaged_file(random.Random(seed)) for seed in range(1500)} == {True, False}
