# Small, frequent commits into a table that is inferred from the records.
#   tail -F events.log | snowsink load --follow --config examples/monad/snowsink.yaml
sink:
  account: ${env:SNOWFLAKE_ACCOUNT}
  role: LOADER_ROLE
  warehouse: LOAD_WH
  database: ANALYTICS
  schema: RAW
  table: EVENTS
  auth:
    type: key_pair
    config:
      user: LOADER
      private_key: ${env:SNOWFLAKE_PRIVATE_KEY}
  column_case: preserve
  max_in_flight: 5
batching:
  count: 1000
  byte_size: 1 MB
  period: 15s
