//! Types that every layer shares.

pub mod crypto;
mod error;
mod ident;
mod load;
mod platform;
mod secret;
mod sql_type;

pub use error::{Error, Kind, Place, Result, shorten};
pub use ident::{Ident, TableName, literal};
pub use load::LoadId;
pub use platform::{Method, Pending, Platform, Request, Response, TransportError};
pub use secret::Secret;
pub use sql_type::{SqlType, Structure, Zone};
