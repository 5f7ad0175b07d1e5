# Gzipped JSON Lines to a stage, by day, each file handed to a pipe. Run pipe.sql first.
#   tail -F events.log | snowsink load --follow --config examples/expanso/snowsink.yaml
sink:
  account: ${SNOWFLAKE_ACCOUNT}
  role: LOADER_ROLE
  database: ANALYTICS
  schema: RAW
  auth:
    type: key_pair
    config:
      user: LOADER
      private_key: ${SNOWFLAKE_PRIVATE_KEY}
  method: files
  stage: "@EVENTS_STAGE"
  path: events/${! now | strftime("%Y/%m/%d") }
  snowpipe: ANALYTICS.RAW.EVENTS_PIPE
batching:
  count: 50000
  period: 30s
