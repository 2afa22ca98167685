# yaml-language-server: $schema=pipeline.schema.json
engine:
  timezone: UTC # so that every machine gives the same rows

defaults:
  skip_unchanged: true # a table whose code and inputs are as they were is left alone

vars:
  currency: EUR

systems:
  shop: {type: csv, path: "data/{object}.csv"}

bronze:
  tables:
    customers:
      source: {system: shop, object: customers}
      strategy: scd2 # keeps each version of a customer
      business_key: [customer_id]
    orders:
      source: {system: shop, object: orders}
      strategy: scd1 # keeps the latest state of an order
      business_key: [order_id]
      checks:
        - references: {column: customer_id, table: bronze.customers}
        - expect: amount >= 0
          on_fail: quarantine

gold:
  tables:
    sales:
      logic: logic/sales.sql # its parents are read from the SQL
      strategy: replace
      incremental: {by: [city]} # only the cities that a change touches are computed again

unit_tests: # pipetree test --unit
  a_move_opens_a_version:
    table: bronze.customers
    runs:
      - given: {source: [{customer_id: 1, city: Oslo}]}
      - given: {source: [{customer_id: 1, city: Riga}]}
        expect: [{city: Oslo, _is_current: false}, {city: Riga, _is_current: true}]
