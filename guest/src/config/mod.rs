//! The `sink:` settings, from JSON to validated types.

pub mod connection;
