//! Loads records into Snowflake from inside a WebAssembly sandbox.
//!
//! A [`Sandbox`] holds a compiled component. A [`Sink`] is that component with a checked
//! [`Config`]. A [`Pipeline`] takes [`Page`]s for a sink and lands them in commits. All of them
//! need a Tokio runtime.
//!
//! # Trying it with no account
//!
//! A dry run checks and types every record, and gives the statements that it would have sent.
//!
//! ```
//! use std::sync::Arc;
//!
//! use snowsink::arrow_array::{ArrayRef, Float64Array, RecordBatch};
//! use snowsink::{Checkpoint, Config, ErrorKind, Page, Pipeline, Policy, Sandbox, Sink};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let config = Config::parse("sink: {table: readings}")?;
//! let sink = Sink::dry_run(&Sandbox::embedded()?, &config, &Policy::of_owner(&config)).await?;
//! let mut pipeline = Pipeline::new(sink, &config)?;
//!
//! let celsius: ArrayRef = Arc::new(Float64Array::from(vec![21.5, 19.0]));
//! pipeline.push(Page::arrow("sensor", RecordBatch::try_from_iter([("celsius", celsius)])?)).await?;
//! pipeline.push(Page::json_lines("diary", r#"{"day": "2024-02-29"}"#)).await?;
//! pipeline.commit(Checkpoint::default()).await?;
//!
//! assert_eq!(pipeline.summary().read, 3);
//! let plan = pipeline.summary().plan.as_deref().unwrap();
//! assert!(plan.contains(r#""CELSIUS" FLOAT"#) && plan.contains(r#""DAY" DATE"#));
//!
//! // Pages are checked in the background, so a fault may show only at the commit.
//! pipeline.push(Page::json_lines("diary", "{\"day\": null}\n{oops}")).await?;
//! let error = pipeline.commit(Checkpoint::default()).await.unwrap_err();
//! assert_eq!((error.kind, error.at.unwrap().line), (ErrorKind::BadData, 2));
//! pipeline.close().await?;
//! # Ok(())
//! # }
//! ```
//!
//! # Loading exactly once
//!
//! With a `scope` in the config, rows and a token commit together. This is `examples/stock.rs`:
//!
//! ```no_run
#![doc = include_str!("../examples/stock.rs")]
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
