//! The snowsink component: turns pages of records into Snowflake commits.
//!
//! A module uses only those listed above it.
#![deny(unsafe_code)]

pub mod base;

pub mod config;

pub mod scan;

pub mod columns;

pub mod decode;

pub mod encode;

pub mod part;

pub mod sql;

pub mod http;

pub mod snowflake;

pub mod stage;

pub mod destination;

pub mod writer;

pub mod commit;

pub mod doctor;

#[allow(unsafe_code, reason = "the generated bindings have some")]
pub mod component;
