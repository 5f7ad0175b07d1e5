"""Snowflake's types, and their values in Python."""
