# Small inputs with their right results, invented and model-labelled. The session's zone is Europe/Berlin.
#
#   table    the table's keys, with its source's `watermark`; `replace` unless given
#   system   its system, less the path; or `sql`, where each run is a query
#   runs     the file, or the query, of each run in turn
#   select   what to read afterwards, and `rows`, what that must give
#   note     a word in a note of the last run
#   refused  a word in the error of the run that must fail

# Columns that put rows in order
json_watermark_with_offsets:
  table: {strategy: append, watermark: at}
  system: {type: json}
  runs:
    - '{"id": 1, "at": "2026-10-25T02:40:00+02:00"}'
    - |
      {"id": 1, "at": "2026-10-25T02:40:00+02:00"}
      {"id": 2, "at": "2026-10-25T02:05:00+01:00"}
  select: id
  rows: [[1], [2]]
watermark_that_became_text:
  table: {strategy: append, watermark: seq}
  system: {type: csv}
  runs: ["id,seq\n1,1\n2,N/A\n3,3\n", "id,seq\n1,1\n2,N/A\n3,3\n4,4\n"]
  refused: nullValue
watermark_of_american_dates:
  table: {strategy: append, watermark: d}
  system: {type: csv}
  runs: ["id,d\n1,12/31/2026\n", "id,d\n1,12/31/2026\n2,01/01/2027\n"]
  refused: dateFormat
sequence_after_a_bare_header:
  table: {strategy: scd1, business_key: [id], merge: {sequence_by: [seq]}}
  system: {type: csv}
  runs: ["id,v,seq\n", "id,v,seq\n1,old,9\n1,new,10\n"]
  select: v
  rows: [[new]]

# Keys
keys_that_differ_as_text:
  table: {strategy: scd1, business_key: [id]}
  system: {type: csv}
  runs: ["id,v\n1.1,a\n1.10,b\n"]
  select: v
  rows: [[a], [b]]
a_time_that_the_zone_skips:
  table: {strategy: scd1, business_key: [id]}
  system: {type: csv}
  runs: ["id,v\n2026-03-29 02:15:00,a\n2026-03-29 03:15:00,b\n"]
  refused: timestamp_ntz
empty_text_in_a_partition:
  table: {strategy: scd1, business_key: [id, p], partition_by: [p]}
  system: sql
  runs: ["SELECT 1 id, '' p, 'a' v", "SELECT 1 id, '' p, 'b' v"]
  select: v
  rows: [[b]]

# Ordinary drift
whole_numbers_then_a_fraction:
  table: {strategy: append}
  system: {type: json}
  runs: ['{"price": 4}', '{"price": 2.5}']
  select: price
  rows: [[4], [2.5]]
an_empty_array_first:
  table: {strategy: scd1, business_key: [id]}
  system: {type: json}
  runs: ['{"id": 1, "parts": []}', '{"id": 2, "parts": [{"n": 1}]}']
  select: parts
  rows: [[[]], [[{n: 1}]]]
a_watermarked_source_loses_a_column:
  table: {strategy: scd1, business_key: [id], watermark: ts}
  system: {type: csv}
  runs: ["id,fax,ts\n1,x,1\n", "id,ts\n1,1\n2,2\n"]
  select: id, fax
  rows: [[1, x], [2, null]]
seven_digits_of_a_second:
  system: {type: csv, columns: {at: timestamp}}
  runs: ["id,at\n1,2026-05-04 10:00:01.1233333\n"]
  select: id
  rows: [[1]]
  note: microsecond

# Headers
no_header:
  system: {type: csv}
  runs: ["4/1/26,Rent,900.00\n4/2/26,Food,12.50\n4/3/26,Fuel,40.00\n"]
  refused: header
a_name_twice:
  system: {type: csv}
  runs: ["id,Other,Other\n1,a,b\n"]
  select: Other, Other_2
  rows: [[a, b]]
  note: Other_2
values_under_a_blank_name:
  system: {type: csv}
  runs: ["day,amount,\n2026-03-01,5.50,\n2026-03-02,9.50,CR\n"]
  select: _c2
  rows: [[null], [CR]]
a_missing_value_in_the_first_row:
  system: {type: csv}
  runs: ["name,score\nAda,n/a\nBo,3\nCy,4\n"]
  select: name
  rows: [[Ada], [Bo], [Cy]]
  note: nullValue

# Values
no_zero_before_the_point:
  system: {type: csv}
  runs: ["rate\n.25\n.5\n"]
  select: rate
  rows: [[0.25], [0.5]]
decimal_commas_get_a_note:
  system: {type: csv}
  runs: ["id;price\n1;1,5\n2;12,25\n"]
  select: price
  rows: [["1,5"], ["12,25"]]
  note: decimal
decimal_commas:
  system: {type: csv, options: {decimal: ",", thousands: "."}}
  runs: ["id;price\n1;1,5\n2;1.012,25\n"]
  select: price
  rows: [[1.5], [1012.25]]
a_character_beyond_the_emoji:
  system: {type: csv}
  runs: ["name\n\U00020BB7\n"]
  select: name
  rows: [["\U00020BB7"]]
keys_of_a_map_that_differ_by_case:
  system: {type: json, columns: {m: "map<string,int>"}}
  runs: ['{"m": {"it": 1, "IT": 2}}']
  select: cardinality(m)
  rows: [[2]]
records_under_a_key:
  system: {type: json, options: {records: data.items}}
  runs: ['{"count": 2, "data": {"items": [{"id": 1}, {"id": 2}]}}']
  select: id
  rows: [[1], [2]]

# Options that the manual gives "as in Spark"
an_escape_only_escapes_quotes:
  system: {type: csv, options: {escape: "\\"}}
  runs: ["id,path\n1,C:\\temp\\new\n"]
  select: path
  rows: [["C:\\temp\\new"]]
a_date_format_leaves_numbers_alone:
  system: {type: csv, options: {dateFormat: yyyyMMdd}}
  runs: ["day,period\n20261103,202611\n"]
  select: period
  rows: [[202611]]
dropped_lines_are_counted:
  system: {type: json, options: {mode: DROPMALFORMED}}
  runs: ["{\"id\": 1}\n{\"id\": \n{\"id\": 3}\n"]
  select: id
  rows: [[1], [3]]
  note: malformed

# More of each kind
text_order_that_is_declared:
  table: {strategy: scd1, business_key: [id], merge: {sequence_by: [seq]}}
  system: {type: csv, columns: {seq: string}}
  runs: ["id,seq\n1,9\n1,10\n"]
  select: seq
  rows: [["9"]]
text_of_one_width_is_in_order:
  table: {strategy: append, watermark: lsn}
  system: {type: csv}
  runs: ["lsn\n0x0009\n", "lsn\n0x0009\n0x000A\n"]
  select: lsn
  rows: [["0x0009"], ["0x000A"]]
quoted_numbers_that_grow_longer:
  table: {strategy: scd1, business_key: [id], merge: {sequence_by: [seq]}}
  system: {type: json}
  runs: ['{"id": 1, "seq": "9"}', '{"id": 1, "seq": "10"}']
  refused: "columns: {seq: bigint}"
a_key_that_was_whole:
  table: {strategy: scd1, business_key: [id]}
  system: {type: csv}
  runs: ["id,v\n1,a\n", "id,v\n1.0,b\n"]
  refused: "'id' is string in the batch"
an_empty_object_and_an_empty_field_first:
  table: {strategy: scd2, business_key: [id], merge: {sequence_by: [seq], any_order: true}}
  system: {type: json}
  runs: ['{"id": 1, "seq": 1, "o": {}, "s": {"x": null, "y": 1}}', '{"id": 2, "seq": 1, "o": {"n": 1}, "s": {"x": [2], "y": 1.5}}']
  select: o.n, s.x, s.y
  rows: [[null, null, 1], [1, [2], 1.5]]
text_that_has_held_something_stays_text:
  table: {strategy: append}
  system: {type: csv}
  runs: ["zip\n007\n", "zip\n 12\n"]
  select: zip
  rows: [["007"], [" 12"]]
a_whole_number_that_no_double_holds:
  table: {strategy: append}
  system: {type: json}
  runs: ['{"n": 9007199254740993}', '{"n": 2.5}']
  refused: neither holds every value
a_whole_number_that_no_double_holds_comes_later:
  table: {strategy: append}
  system: sql
  runs: ["SELECT 2.5D n", "SELECT 3L n", "SELECT 9007199254740993L n"]
  refused: does not fit the table's double
a_watermarked_append_loses_and_gains_columns:
  table: {strategy: append, watermark: ts}
  system: {type: csv}
  runs: ["id,fax,ts\n1,x,1\n2,y,\n", "id,ts\n1,1\n2,\n3,1\n", "id,ts,mail\n1,1,a\n2,,b\n3,1,c\n4,1,d\n"]
  select: id, fax, mail
  rows: [[1, x, null], [2, y, null], [3, null, null], [4, null, d]]
a_watermark_after_a_bare_header:
  table: {strategy: append, watermark: n}
  system: {type: csv}
  runs: ["id,n\n", "id,n\n1,9\n", "id,n\n1,9\n2,10\n"]
  select: n
  rows: [[9], [10]]

# Logic
a_timestamp_appended_twice:
  table: {strategy: append}
  system: sql
  runs: ["SELECT 1 id, TIMESTAMP '2026-05-04 10:00:00' at", "SELECT 2 id, TIMESTAMP '2026-05-04 11:00:00' at"]
  select: id
  rows: [[1], [2]]
branches_of_two_types:
  system: sql
  runs: ["SELECT CASE WHEN refunded THEN 0 ELSE amount END AS net FROM VALUES (false, 12.75), (true, 3.00) AS v(refunded, amount)"]
  select: CAST(net AS double)
  rows: [[12.75], [0]]
a_temporary_view_first:
  system: sql
  runs: ["CREATE OR REPLACE TEMP VIEW few AS SELECT 1 id;\nSELECT * FROM few"]
  select: id
  rows: [[1]]
a_union_of_two_types:
  system: sql
  runs: ["SELECT 0 AS net UNION ALL SELECT 12.75"]
  select: CAST(net AS double)
  rows: [[12.75], [0]]
an_empty_partition_value_beside_one_that_needs_no_escaping:
  table: {strategy: append, partition_by: [city]}
  system: sql
  runs: ["SELECT * FROM VALUES (1, ''), (2, 'Rome') AS v(id, city)"]
  select: city
  rows: [[null], [Rome]]
both_zeros_are_one_key:
  table: {strategy: scd2, business_key: [id]}
  system: sql
  runs:
    - SELECT id * 0D AS id, array(id * 0D) AS v FROM VALUES (-1), (1) AS v(id)
    - SELECT id * 0D AS id, array(id * 0D) AS v FROM VALUES (-1) AS v(id)
  select: CAST(id AS string)
  rows: [["0.0"]]
a_summer_after_2099:
  system: {type: csv}
  runs: ["at\n2150-07-01 02:00:00\n"]
  select: unix_seconds(at)
  rows: [[5695920000]]
