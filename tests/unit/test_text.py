"""CSV and JSON as people save them."""

import gzip

import pytest
from pyspark.sql.types import (
    ArrayType,
    DateType,
    DecimalType,
    IntegerType,
    MapType,
    StringType,
    StructField,
    StructType,
    TimestampType,
)

from pipetree.sources.text import buffer, csv_rows
from tests.scanning import read, scan

CLEAN = 'id,name\n1,"Zoë ""Z"", Jr.\nII"\n2,\n'


@pytest.fixture(autouse=True)
def by_pyarrow_however_small(monkeypatch):
    monkeypatch.setattr(csv_rows, "WORTH_PYARROW", 0)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        (CLEAN.encode("utf-8-sig"), {}),
        ('id;name\r\n1;"Zoë ""Z"", Jr.\nII"\r\n2;', {}),
        ('sep=|\nid|name\n1|"Zoë ""Z"", Jr.\nII"\n2|\n', {}),
        ('id\tname\t\r1\t"Zoë ""Z"", Jr.\nII"\t\r2\t\t\r', {}),
        ("\n,\n" + CLEAN.replace("id,name", " id , name ") + ",,,\n  \n", {}),
        ('Report, "May\n\n' + CLEAN, {"skip_rows": 1}),
        ("# made, today\n" + CLEAN, {"comment": "#"}),
        (CLEAN.replace('""', '\\"'), {"escape": "\\"}),
        (CLEAN.replace("2,", "2,NA"), {"nullValue": "NA"}),
        (CLEAN + "3,x,y\n", {"mode": "dropmalformed"}),
        ('id, name\n1, "Zoë ""Z"", Jr.\nII"\n2, \n', {}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (gzip.compress(CLEAN.encode()), {"name": "a.csv.gz"}),
    ],
)
def test_csv_gives_one_result_however_it_is_saved(content, options):
    assert read(content, **options) == (
        {"id": "int", "name": "string"},
        [["1", 'Zoë "Z", Jr.\nII'], ["2", None]],
    )


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN + "3\n", "5: this row has 1 field(s), and line 1 has 2"),
        (CLEAN + "3,a,b\n", "5: this row has 3 field(s)"),
        (CLEAN + '3,"open\n4,b\n', "5: the quoting is broken"),
        (CLEAN + "id,name\n", "5: the header is repeated"),
        ("Report\n" + CLEAN, "skip_rows"),
        ("Report\na;b\n1;2\n", "skip_rows"),
        ("Report,\n" + CLEAN, "skip_rows"),
        (CLEAN + "Total,\n", "5: this looks like a row of totals"),
        ("name,kg\na,1\nb,2\nGrand total:,3\n\n", "4: this looks like a row of totals"),
        ("name,weight\n,kg\na,1\nb,2.5\n", "2: this looks like a row of units"),
        ("Rent,4/1/26\nFood,4/2/26\n", "header: false"),
        ("Ann,ann@example.com\nBo,bo@example.com\n", "header: false"),
        ("A-17,x\nA-18,y\n", "header: false"),
        ("Ann,NA,5\nBo,1,6\n", "header: false"),
        ("a,b;c\n1,2;3\n", "could be ',' or ';'"),
        ("1,Ann\n2,Bob\n", "header: false"),
        ("", "empty"),
        (CLEAN.encode("cp1252"), "2: the bytes are not UTF-8. Set `options: {encoding: …}`: cp1252"),
        (CLEAN.replace("ë", "e").encode("utf-16-le"), "utf-16"),
    ],
)
def test_csv_that_would_be_misread_is_refused(content, said):
    assert said in read(content)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ("1 -2", "int"),
        ("1 3000000000", "bigint"),
        (".25 NaN -Infinity", "double"),
        ("0.1234567890123456 1e-7", "double"),
        ("1 1.50 2e-3", "double"),
        ("1 007", "string"),
        ("1 +4712345678", "string"),
        ("12E3", "string"),
        ("12345678901234567890", "string"),
        ("0.5 9007199254740993", "string"),
        ("0.12345678901234567890", "string"),
        ("TRUE false", "boolean"),
        ("2026-01-31", "date"),
        ("2026-02-31", "string"),
        ("01/02/2026", "string"),
        ("2026-01-31 2026-01-31T10:00:00Z", "timestamp"),
        ("2026-01-31T10:00:00.1234567", "timestamp"),
    ],
)
def test_inference_loses_nothing(values, kind):
    assert read("\n".join(["v", *values.split()]))[0] == {"v": kind}


def test_a_stored_type_holds_only_while_every_value_survives():
    stored = {
        "a": StringType(),
        "b": DecimalType(5, 2),
        "c": IntegerType(),
        "d": IntegerType(),
        "e": DateType(),
    }
    assert read("a,b,c,d,e\n1,1.5,1.5,007,\n", stored=stored)[0] == {
        "a": "string",
        "b": "decimal(5,2)",
        "c": "double",
        "d": "string",
        "e": "date",
    }


def test_a_declared_type_is_enforced():
    assert read("a\n007\n", declared={"a": IntegerType()})[1] == [["7"]]
    assert "3: '1.239' in 'a' is no decimal(5,2)" in read("a\n1\n1.239\n", declared={"a": DecimalType(5, 2)})
    assert read("a\n31.1.2026\n", declared={"a": DateType()}, dateFormat="d.M.yyyy")[1] == [["2026-01-31"]]


def test_files_match_by_name_and_folders_give_columns():
    assert read("a,b\n1,x\n", "B,c,a\ny,true,2.5\n", name="day=7/f.csv") == (
        {"a": "double", "b": "string", "day": "int", "c": "boolean"},
        [["1", "x", "7", None], ["2.5", "y", "7", "true"]],
    )


@pytest.mark.parametrize("form", ["{0}\n{1}\n", "\ufeff[\n {0},\r\n {1}\n]", "{0}\n\n{1}"])
def test_json_is_lines_or_an_array(form):
    text = form.format(
        '{"id": 1, "big": 0.10000000000000000001, "mixed": {"a": [1, "x"]}}', '{"ID": 2, "mixed": "5"}'
    )
    assert read(text, form="json") == (
        {"id": "bigint", "big": "string", "mixed": "string"},
        [["1", "0.10000000000000000001", '{"a":[1,"x"]}'], ["2", None, "5"]],
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"a": 1}\n{"a": }\n', "2: malformed JSON"),
        ('[{"a": 1}', "malformed JSON"),
        ("[1, 2]", "not an object"),
        ('{"a": 1, "a": 2}', "the key 'a' twice"),
        ('{"a": ' + "[" * 30 + "1" + "]" * 30 + "}", "limit of 20 levels"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_malformed_json_is_refused(text, said):
    assert said in read(text, form="json")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("name,weight\n,kg\na,1\nTotal,1\n", {"only_data": True}),
        ("name,n\na,1\nTotal,1\nb,2\n", {}),
        ("n,code\n1,A7\n2,8\n3,9\n", {}),
        ("name,n\na,NA\nb,1\nc,2\n", {"nullValue": "NA"}),
        ("name,n\na,x\nb,1\nc,y\n", {}),
    ],
)
def test_rows_that_only_resemble_units_or_totals_are_data(content, options):
    assert len(read(content, **options)[1]) == 3


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("country,2019,2020\nNO,5,7\nSE,6,8\n", "country 2019 2020"),
        ("shop,2026-01-01\na,5\nb,6\n", "shop 2026-01-01"),
        ("a,A,a_2,a\n1,2,3,4\n", "a A_3 a_2 a_4"),
        (",x\n0,a\n1,b\n", "_c0 x"),
        ("id,,x,,\n1,,a,b,\n", "id x _c3"),
    ],
)
def test_a_header_gives_distinct_names(content, names):
    assert list(read(content)[0]) == names.split()


@pytest.mark.parametrize(
    ("values", "option"),
    [
        ("1;n/a;2.5", "nullValue"),
        ("1;#DIV/0!", "nullValue"),
        ("1;2;pending", "nullValue"),
        ("1,5;12", "decimal"),
        ("1,234.5;7", "thousands"),
        ("4/1/26;31.12.2026", "dateFormat"),
    ],
)
def test_a_column_that_stays_text_for_a_reason_names_the_option(values, option):
    types, _, (note,) = scan("\n".join(["v", *values.split(";")]), sep="|")
    assert (types, option in note) == ({"v": "string"}, True)


def test_plain_text_and_codes_get_no_note():
    assert scan("a,b,c\nx,007,12345678901234567890123\ny,1,2\n")[2] == []


def test_with_a_decimal_comma_a_point_is_no_number():
    assert read("a;b\n1.234,5;1.5\n", decimal=",", thousands=".") == (
        {"a": "double", "b": "string"},
        [["1234.5", "1.5"]],
    )


@pytest.mark.parametrize("values", ["1.1 1.10", "1 1.0", "0 -0", "2026-01-01T10:00:00.0000001"])
def test_a_key_is_not_given_a_type_that_could_join_two(values):
    assert read("\n".join(["id", *values.split()]), key=["id"])[0] == {"id": "string"}


@pytest.mark.parametrize(
    ("form", "content", "mode", "rows", "note"),
    [
        (
            "csv",
            "a,b\n1\n2,x,y\n3,z\n",
            "PERMISSIVE",
            [["1", None], ["2", "x"], ["3", "z"]],
            "2 malformed row(s) cut",
        ),
        (
            "csv",
            'a,b\n"1,x\nq,y\n3,z\n',
            "DROPMALFORMED",
            [["1", "x"], ["3", "z"]],
            "1 malformed row(s) dropped",
        ),
        ("json", '{"a": "q"}\n{"a": 3}', "PERMISSIVE", [[None], ["3"]], "1 malformed row(s) given NULLs"),
    ],
)
def test_rows_that_a_mode_drops_or_blanks_are_counted(form, content, mode, rows, note):
    _, found, notes = scan(content, form=form, mode=mode, declared={"a": IntegerType()})
    assert (found, notes[0].startswith(note)) == (rows, True)


def test_a_declared_type_holds_at_any_depth():
    kind = ArrayType(StructType([StructField("m", MapType(StringType(), IntegerType()))]))
    good = '{"a": [{"m": {"it": 1, "IT": 2}}, null]}\n{"a": []}\n'
    assert read(good, form="json", declared={"a": kind})[1] == [
        [[{"m": [("it", "1"), ("IT", "2")]}, None]],
        [[]],
    ]
    for bad in ('[{"m": {"x": "y"}}]', '[{"other": 1}]', "5"):
        assert read(f'{good}{{"a": {bad}}}', form="json", declared={"a": kind}).startswith("3: ")


def test_keys_that_differ_by_case_are_kept_as_text_but_are_no_columns():
    assert read('{"m": {"it": 1, "IT": 2}}', form="json") == ({"m": "string"}, [['{"it":1,"IT":2}']])
    assert "2: an object has a key twice" in read('{"a": 1}\n{"it": 1, "IT": 2}', form="json")


def test_a_lone_object_with_one_array_gets_a_note():
    text = '{"count": 1, "data": {"items": [{"id": 1}]}}'
    assert "{records: data.items}" in scan(text, form="json")[2][0]
    assert "no key 'rows', which `records` names" in read(text, form="json", records="data.rows")


def test_a_pattern_that_cannot_be_followed_is_refused():
    assert "the letter 'Q' is not supported" in read(
        "a\n1\n", declared={"a": TimestampType()}, timestampFormat="yyyy Q"
    )


@pytest.mark.parametrize("piece", [1, 7, 64])
def test_an_error_has_its_line_wherever_the_pieces_end(monkeypatch, piece):
    monkeypatch.setattr(buffer, "PIECE", piece)
    rows = "id,v\r\n" + '1,"a\r\nb"\r\n\r\n' * 30
    assert read(rows + "x,c\r\n", declared={"id": IntegerType()}).startswith("92: 'x' in 'id' is no int")
    assert read(rows + '2,"c\r\n').startswith("92: the quoting is broken")
    assert read((rows + "2,é").encode("cp1252")).startswith("92: the bytes are not UTF-8")
    assert read('{"a":\n1}\n' * 30 + '{"a": }\n{}\n', form="json").startswith("61: malformed JSON")


@pytest.mark.parametrize(
    ("form", "start", "megabyte", "count", "end", "said"),
    [
        ("csv", b"a\nb\n", b"x" * 10**6, 17, b"\n", "3: a field is over the limit of 16 MB"),
        (
            "csv",
            b'a\n"',
            (b"x" * 999 + b"\n") * 1000,
            150,
            b"",
            "2: a field is over the limit of 16 MB, a row",
        ),
        (
            "json",
            b'{"a": "',
            b"x" * 10**6,
            300,
            b'"}',
            "1: a value is malformed, or over the limit of 128 MB",
        ),
        ("csv", b"a\n", b"1\n" * 500_000, 3000, b"", "None: unpacked, it is over the limit of 1 GB"),
    ],
    ids=["a field", "an open quote", "a JSON value", "rows"],
)
def test_limits_count_unpacked_bytes(form, start, megabyte, count, end, said):
    packed = gzip.compress(start) + gzip.compress(megabyte) * count + gzip.compress(end)
    assert read(packed, form=form, name="a.gz").startswith(said)
