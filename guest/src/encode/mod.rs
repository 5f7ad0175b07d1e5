//! Turns rows into what Snowflake reads. In both forms, a row is an object of its lanes.

pub mod json;
pub mod parquet;
