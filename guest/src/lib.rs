//! The snowsink component: turns pages of records into Snowflake commits.
//!
//! A module uses only those listed above it.

pub mod base;

pub mod config;
