# Bound JSON through the SQL API, 1,000 rows a request, each record exactly once.
#   snowsink load examples/orders.jsonl --config examples/faucet/snowsink.yaml
sink:
  account: ${env:SNOWFLAKE_ACCOUNT}
  warehouse: LOAD_WH
  database: ANALYTICS
  schema: RAW
  table: EVENTS
  auth:
    type: key_pair
    config:
      user: LOADER
      private_key_pem: ${file:./snowflake_key.pem}
  method: insert
  batch_size: 1000
delivery: exactly_once
