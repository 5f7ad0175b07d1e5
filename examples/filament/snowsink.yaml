# Typed Parquet through the user's stage, merged by key, with a table for each input file.
#   snowsink load examples/orders.jsonl --config examples/filament/snowsink.yaml
sink:
  account: ${env:SNOWFLAKE_ACCOUNT}
  role: LOADER_ROLE
  warehouse: LOAD_WH
  database: ANALYTICS
  schema: RAW
  auth:
    type: key_pair
    config:
      user: LOADER
      private_key_file: ./snowflake_key.pem
  method: copy
  mode: incremental_upsert
  key: id
batching:
  count: 100000
  byte_size: 256 MiB
