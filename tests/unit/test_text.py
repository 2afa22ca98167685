"""CSV and JSON as people save them."""

import gzip
import json

import pytest

from pipetree.sources.text.scan import Scanner

CLEAN = 'id,name\n1,"Zoë ""Z"", Jr.\nII"\n2,\n'


def read(*files, form="csv", name="a", declared=None, stored=None, **options):
    """The types and rows, or the error with its line."""
    scanner = Scanner(
        form, {key.lower(): str(value) for key, value in options.items()}, declared or {}, stored or {}
    )
    contents = [file if isinstance(file, bytes) else file.encode() for file in files]
    profiles = [scanner.profile(name, content) for content in contents]
    for profile in profiles:
        if "error" in profile:
            return f"{profile['line']}: {profile['error']}"
    types = scanner.types(profiles)
    lines = [
        line
        for content, each in zip(contents, profiles, strict=True)
        for line in scanner.lines(name, content, each["crc32"], types)
    ]
    return types, [[json.loads(line).get(f"c{index}") for index in range(len(types))] for line in lines]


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
        {"id": "integer", "name": "string"},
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
        ("a,A\n1,2\n", "names 'a' twice"),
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
        ("1 -2", "integer"),
        ("1 3000000000", "long"),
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
        ("2026-01-31T10:00:00.1234567", "string"),
        ("", "void"),
    ],
)
def test_inference_loses_nothing(values, kind):
    assert read("\n".join(["v", *values.split()]))[0] == {"v": kind}


def test_a_stored_type_holds_only_while_every_value_survives():
    stored = {"a": "string", "b": "decimal(5,2)", "c": "integer", "d": "integer", "e": "date"}
    assert read("a,b,c,d,e\n1,1.5,1.5,007,\n", stored=stored)[0] == stored | {"c": "double", "d": "string"}


def test_a_declared_type_is_enforced():
    assert read("a\n007\n", declared={"a": "integer"})[1] == [["007"]]
    assert "3: '1.239' in 'a' is no decimal(5,2)" in read("a\n1\n1.239\n", declared={"a": "decimal(5,2)"})
    assert read("a\n31.1.2026\n", declared={"a": "date"}, dateFormat="d.M.yyyy")[1] == [["2026-01-31"]]


def test_files_match_by_name_and_folders_give_columns():
    assert read("a,b\n1,x\n", "B,c,a\ny,true,2.5\n", name="day=7/f.csv") == (
        {"a": "double", "b": "string", "day": "integer", "c": "boolean"},
        [["1", "x", "7", None], ["2.5", "y", "7", "true"]],
    )


@pytest.mark.parametrize("form", ["{0}\n{1}\n", "\ufeff[\n {0},\r\n {1}\n]", "{0}\n\n{1}"])
def test_json_is_lines_or_an_array(form):
    text = form.format(
        '{"id": 1, "big": 0.10000000000000000001, "mixed": {"a": [1, "x"]}}', '{"ID": 2, "mixed": "5"}'
    )
    assert read(text, form="json") == (
        {"id": "long", "big": "string", "mixed": "string"},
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
