//! Snowflake's services over plain HTTPS.

mod client;
mod credentials;
mod execution;
mod fault;
pub mod key;
mod session;
mod sql_api;
mod statement;
#[cfg(test)]
pub mod tests;

pub use client::Client;
pub use statement::{Once, Rows, Statement};
