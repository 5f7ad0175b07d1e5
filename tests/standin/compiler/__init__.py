"""Snowflake queries, parsed by sqlglot, bound and typed here, and run by DuckDB."""
