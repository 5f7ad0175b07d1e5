//! The snowsink component: turns pages of records into Snowflake commits.
//!
//! A module uses only those listed above it.

pub mod base;

pub mod config;

pub mod http;

pub mod snowflake;

pub mod stage;

pub mod doctor;

pub mod component;
