systems:
  desk: {type: csv, path: "{object}.csv"}

raw:
  tables:
    members: {source: {system: desk, object: members}}
    loans: {source: {system: desk, object: loans}}
    fees: {source: {system: desk, object: fees}}
