"""Each option that the manual gives "as in Spark", on one file that both read."""

import pytest

from pipetree.adapters.spark import SparkAdapter
from pipetree.api import opened
from pipetree.delta.target import Target
from pipetree.sources.batch import read_batch

pytestmark = pytest.mark.engines("spark")

TIMES = {
    "dd/MM/yy": ["01/02/26", "01/02/99", "1/2/26x"],
    "yyyy-DDD": ["2026-032", "2026-366"],
    "d MMM yyyy h:mm a": ["5 Jan 2026 12:05 AM", "15 feb 2026 1:05 PM"],
    "dd.MM.yyyy HH:mm:ss[.SSS]": ["01.02.2026 10:00:00", "01.02.2026 10:00:00.5"],
    "dd.MM.yyyy HH:mm:ss.SSSSSSS": ["01.02.2026 10:00:00.1234567"],
    "dd.MM.yyyy HH:mm z": [
        f"01.07.2026 10:00 {zone}" for zone in ("UTC", "PST", "CET", "EDT", "Asia/Tokyo", "GMT+01:00")
    ],
    "dd.MM.yyyy'T'HH:mmXXX": ["01.07.2026T10:00+05:30", "01.07.2026T10:00Z"],
}
TEXTS = [
    ({"escape": "\\"}, 'C:\\temp\\new,"say \\"hi\\" \\\\ \\t"'),
    ({"ignoreTrailingWhiteSpace": "true"}, ' a ," b "\nc,"d"  '),
    ({"ignoreLeadingWhiteSpace": "true"}, ' a , " b "'),
    ({"mode": "DROPMALFORMED"}, 'a,"b"c\nd\ne,"open\nf,g'),
    ({"mode": "PERMISSIVE"}, "a\nb,c,d"),
    ({"quote": "'", "comment": "#", "nullValue": "NA"}, "#x,y\n'a,b',NA\n\"c,#d"),
    ({"pathGlobFilter": "{a,b}.csv"}, "a,b"),
    ({"pathGlobFilter": "[^a].csv"}, "a,b"),
]


def test_each_option_reads_what_spark_reads(lake):
    cases = [(options, "string", text) for options, text in TEXTS]
    for pattern, times in TIMES.items():
        options = {"timestampFormat": pattern, "mode": "PERMISSIVE"}
        cases.append((options, "timestamp", "\n".join(f"{time},{time}" for time in times)))
    tables, systems = {}, {}
    for number, (options, kind, text) in enumerate(cases):
        for name in "abc" if "pathGlobFilter" in options else "a":
            lake.write(f"{number}/{name}.csv", f"x,y\n{text}\n".encode())
        options["header"] = "true"
        systems[f"s{number}"] = {
            "type": "csv",
            "path": str(number),
            "options": options,
            "columns": {"x": "string", "y": kind},
        }
        tables[f"t.t{number}"] = {"source": {"system": f"s{number}", "object": "o"}}
    lake.pipeline(tables, systems=systems)
    project = lake.load(warehouse=lake.warehouse)
    with opened(SparkAdapter(lake.spark), project) as adapter:
        for number, (options, kind, _) in enumerate(cases):
            reader = lake.spark.read.options(**options).schema(f"x string, y {kind}")
            theirs = reader.csv(str(lake.path / str(number))).collect()
            target = Target(adapter.house.engine, project.pipeline.tables[f"t.t{number}"])
            with adapter.house.reading(target, lake.spark, False) as reading:
                assert sorted(read_batch(reading).collect(), key=repr) == sorted(theirs, key=repr), options
