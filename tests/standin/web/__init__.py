"""The HTTP front: one module for each of Snowflake's protocols."""
