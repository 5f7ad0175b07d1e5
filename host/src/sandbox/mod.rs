//! Runs the component, and is its only way to the outside.

mod cache;
mod client;
mod crypto;
mod engine;
mod http;
mod instance;
mod policy;
mod resolver;
mod roles;
mod sink;
#[cfg(test)]
mod tests;
mod tls;
mod tokens;

pub use client::client_builder;
pub use engine::Sandbox;
pub use policy::Policy;
pub(crate) use roles::{Committer, Writer};
pub use sink::Sink;
pub(crate) use sink::off_thread;
pub(crate) use wit::Load;
pub use wit::{Cadence, Finding, Receipt, Traits};

use bindings::exports::snowsink::sink::loader as wit;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "sink", exports: { default: async } });
}
