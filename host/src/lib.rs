//! Loads records into Snowflake from inside a WebAssembly sandbox.
//!
//! A [`Sandbox`] holds a compiled component. A [`Sink`] is that component with a checked
//! [`Config`]. A [`Pipeline`] takes [`Page`]s for a sink and lands them in commits. All of them
//! need a Tokio runtime.
//!
//! ```
//! use snowsink::{Checkpoint, Config, Page, Pipeline, Sandbox};
//!
//! async fn load(config: &Config, orders: Vec<u8>) -> snowsink::Result<()> {
//!     let sandbox = Sandbox::embedded()?;
//!     let mut pipeline = Pipeline::open(&sandbox, config).await?;
//!
//!     // With a `scope` in the config, rows and token commit together.
//!     if pipeline.last_token().await?.as_deref() != Some("day-1") {
//!         pipeline.push(Page::json_lines("orders", orders)).await?;
//!         pipeline.commit(Checkpoint::token("day-1")).await?;
//!     }
//!     pipeline.close().await
//! }
//! ```
//!
//! Each module uses only those before it: [`page`], [`config`], [`sandbox`], [`source`],
//! `route`, [`pipeline`], [`serve`], `cli`.

#[doc(hidden)]
pub mod cli;
pub mod config;
pub mod page;
pub mod pipeline;
mod route;
pub mod sandbox;
pub mod serve;
pub mod source;

pub use arrow_array;
pub use config::Config;
pub use page::{Change, Checkpoint, Error, ErrorKind, Op, Page, Result};
pub use pipeline::{Pipeline, SharedLoad, Summary};
pub use sandbox::{Policy, Receipt, Sandbox, Sink};
