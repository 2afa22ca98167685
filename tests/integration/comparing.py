"""A warehouse's rows, read by delta-rs: no engine of ours has a say."""

from deltalake import DeltaTable

STAMPS = {"_inserted_at", "_updated_at", "_execution_id", "_valid_from", "_valid_to"}


def read(folder):
    return DeltaTable(folder).to_pyarrow_dataset().to_table()


def contents(warehouse):
    tables = {}
    for folder in sorted(warehouse.glob("[!_]*.db/*")):
        rows = read(folder).to_pylist()
        kept = (sorted((name, value) for name, value in row.items() if name not in STAMPS) for row in rows)
        tables[f"{folder.parent.stem}.{folder.name}"] = sorted(kept, key=repr)
    assert tables
    return tables
