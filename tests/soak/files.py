"""Fuzzes the readers of CSV and JSON: `python -m tests.soak.files SECONDS FIRST_SEED`."""

import faulthandler
import gzip
import itertools
import random
import sys
import time
from collections import Counter
from unittest import mock

from pyspark.sql.types import (
    ArrayType,
    DecimalType,
    IntegerType,
    MapType,
    StringType,
    StructField,
    StructType,
    TimestampType,
)

from pipetree.sources.text import buffer, csv_rows
from tests.scanning import read

SAMPLES = {
    "csv": b'id,at,v,\r\n1,2026-01-31 10:00:00.5,"a ""b""\nc",\r\n2,31.01.26 9:05 PM CET,1.5,x\r\n3,,n/a,\r\n',
    "json": b'{"id": 1, "at": "2026-01-31T10:00Z", "v": [{"m": {"k": 1.5}}, null]}\n'
    b'[{"id": 2e3, "v": []}, {"V": [{}]}]\n',
}
MARKS = [
    *(bytes([each]) for each in b'",;\t|\r\n\\ #{}[]:-.e0\xff\0'),
    b"\\ud800",
    b"9" * 400,
    b"[" * 2000,
    b"null",
]
OPTIONS = {
    "mode": ["PERMISSIVE", "DROPMALFORMED"],
    "sep": [";", " ", "]", "^", '"', "\\", "é"],
    "quote": ["", "'", "-"],
    "escape": ["\\", '"', ","],
    "comment": ["#", "1"],
    "header": ["false"],
    "skip_rows": ["1", "9"],
    "ignoreLeadingWhiteSpace": ["true"],
    "ignoreTrailingWhiteSpace": ["true"],
    "timestampFormat": ["dd.MM.yy h:mm a z", "yyyy-DDD[", "yyyy-MM-dd HH:mm[:ss[.S]]"],
    "decimal": [","],
    "thousands": [" "],
    "records": ["v", "v.m"],
    "encoding": ["utf-16", "cp1252"],
}
NESTED = ArrayType(StructType([StructField("m", MapType(StringType(), DecimalType(4, 1)))]))
TYPES = [{}, {}, {"id": IntegerType(), "at": TimestampType()}, {"v": NESTED}]


def try_a_damaged_file(draw):
    """Whether it was read. Read in another way, it gives the same rows, or is refused too."""
    form = draw.choice(list(SAMPLES))
    content = SAMPLES[form]
    for _ in range(draw.randrange(5)):
        at, other = draw.randrange(len(content) + 1), draw.randrange(len(content) + 1)
        inserted = draw.choice([draw.choice(MARKS), content[other : other + 20], b""])
        content = content[:at] + inserted + content[at + draw.choice([0, 1, 5]) :]
    options = {key: draw.choice(OPTIONS[key]) for key in draw.sample(list(OPTIONS), draw.randrange(4))}
    options |= {draw.choice(["declared", "stored"]): draw.choice(TYPES), "key": draw.choice([[], ["at"]])}
    if draw.random() < 0.05:
        content, options["name"] = gzip.compress(content)[: draw.randrange(200)], "a.gz"
    whole = read(content, form=form, **options)
    # A header is judged by the first piece, so CSV is compared with what pyarrow makes of it.
    other_way = (csv_rows, "WORTH_PYARROW", 0) if form == "csv" else (buffer, "PIECE", draw.choice([16, 40]))
    with mock.patch.object(*other_way):
        other = read(content, form=form, **options)
    assert isinstance(other, str) if isinstance(whole, str) else other == whole, (
        content,
        options,
        whole,
        other,
    )
    return not isinstance(whole, str)


def main(seconds, first):
    end, outcomes = time.monotonic() + seconds, Counter()
    for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first)):
        faulthandler.dump_traceback_later(20, exit=True)
        try:
            outcomes[try_a_damaged_file(random.Random(seed))] += 1
        except Exception as error:
            error.add_note(f"Replay: python -m tests.soak.files 1 {seed}")
            raise
    print(f"{outcomes[True]:,} file(s) read and {outcomes[False]:,} refused, with no traceback or hang")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
