"""The parents as Delta tables, which another writer keeps up."""

import itertools

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, Field

from tests.changes.rows import SCHEMAS, as_arrow

FEATURES = {
    "plain": "",
    "partitions": "PARTITIONED BY ({last})",
    "deletion vectors": "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')",
    "column mapping": "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
}
_files = itertools.count()


class Parent:
    def __init__(self, lake, name, feature, rows):
        self._lake, self.name, self.feature, self._rows = lake, name, feature, rows
        self._table, self.folder = f"x.{name}", lake.location(f"x.{name}")
        self._states = {}
        view = self._view(rows.tables[name].values())
        columns = ", ".join(
            f"{each.name} {each.dataType.simpleString()}" for each in lake.spark.table(view).schema
        )
        clause = FEATURES[feature].format(last=list(SCHEMAS[name])[-1])
        self._sql(f"CREATE DATABASE IF NOT EXISTS x LOCATION '{self.folder.parent}'")
        self._sql(f"CREATE TABLE {self._table} ({columns}) USING delta {clause} LOCATION '{self.folder}'")
        self._insert(view)
        self._remember()

    @property
    def has_upkeep(self):
        """On Sail that is delta-rs's job, which lacks these features."""
        return self._lake.engine != "sail" or self.feature in ("plain", "partitions")

    def append(self, share):
        self._insert(self._view(self._rows.change(self.name, share, ["insert"])[0]))
        self._remember()

    def merge(self, share):
        written, deleted = self._rows.change(self.name, share)
        view = self._view([*written, *(row | {"gone": True} for row in deleted)], gone=pa.bool_())
        names = list(SCHEMAS[self.name])
        self._sql(f"""
            MERGE INTO {self._table} t USING {view} s ON t.id = s.id
            WHEN MATCHED AND s.gone THEN DELETE
            WHEN MATCHED THEN UPDATE SET {", ".join(f"{name} = s.{name}" for name in names[2:])}
            WHEN NOT MATCHED THEN INSERT ({", ".join(names)}) VALUES ({", ".join(f"s.{name}" for name in names)})
        """)
        self._remember()

    def optimize(self):
        if self._lake.engine == "sail":
            DeltaTable(self.folder).optimize.compact()
        else:
            self._sql(f"OPTIMIZE {self._table}")

    def restore(self, draw):
        """False if there is no earlier version."""
        if not (versions := [each for each in self._states if each < max(self._states)]):
            return False
        version = draw.choice(versions)
        if self._lake.engine == "sail":
            DeltaTable(self.folder).restore(version)
        else:
            self._sql(f"RESTORE TABLE {self._table} TO VERSION AS OF {version}")
        self._rows.tables[self.name] = self._states[version]
        self._remember()
        return True

    def add_column(self):
        name = f"extra{next(_files)}"
        if self._lake.engine == "sail":
            DeltaTable(self.folder).alter.add_columns([Field(name, "integer")])
        else:
            self._sql(f"ALTER TABLE {self._table} ADD COLUMNS ({name} int)")
        # A RESTORE past it would drop the column again, which Sail's catalog would not notice.
        self._states.clear()
        self._remember()

    def _insert(self, view):
        names = ", ".join(SCHEMAS[self.name])
        rows = self._lake.spark.table(view)
        stored = self._lake.frame(self._table).columns
        padded = rows.selectExpr(
            *(name if name in names.split(", ") else f"CAST(NULL AS int) AS {name}" for name in stored)
        )
        padded.write.format("delta").mode("append").save(str(self.folder))

    def _remember(self):
        self._states[self._lake.versions(self._table) - 1] = self._rows.tables[self.name]

    def _view(self, rows, **more):
        path = self._lake.path / f"rows{next(_files)}.parquet"
        pq.write_table(as_arrow(self.name, rows, **more), path)
        self._lake.spark.read.parquet(str(path)).createOrReplaceTempView("changed_rows")
        return "changed_rows"

    def _sql(self, statement):
        self._lake.spark.sql(statement).collect()
