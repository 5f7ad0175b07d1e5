//! Turns rows into what Snowflake reads. For SQL to read, a row is an object of its lanes.

mod bit_packed;
pub mod compression;
mod dictionary;
pub mod json;
pub mod named;
mod page_codec;
pub mod parquet;
pub mod relabel;
