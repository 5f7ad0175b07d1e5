"""A Snowflake and an encrypted S3 stage that run no SQL, and only count what arrives."""
