# Parquet to an external stage that exists, then COPY.
#   snowsink load examples/orders.jsonl --config examples/faucet/bulk_load.yaml
sink:
  account: ${env:SNOWFLAKE_ACCOUNT}
  warehouse: LOAD_WH
  database: ANALYTICS
  schema: RAW
  table: EVENTS
  auth:
    type: oauth
    config:
      token: ${env:SNOWFLAKE_TOKEN}
  method: copy
  bulk_load:
    stage: ANALYTICS.RAW.EVENTS_STAGE
    url: ${env:STAGE_URL}
    storage_options:
      aws_access_key_id: ${env:AWS_ACCESS_KEY_ID}
      aws_secret_access_key: ${env:AWS_SECRET_ACCESS_KEY}
      aws_session_token: ${env:AWS_SESSION_TOKEN}
      aws_region: ${env:AWS_REGION}
