//! Runs the component, and is its only way to the outside.

mod cache;
mod caps;
mod client;
mod committer;
mod crypto;
mod engine;
mod http;
mod instance;
mod policy;
mod resolver;
mod sink;
#[cfg(test)]
mod tests;
mod tls;
mod tokens;
mod writer;

pub(crate) use caps::Activity;
pub(crate) use committer::Committer;
pub use engine::Sandbox;
pub use policy::Policy;
pub use sink::Sink;
pub(crate) use sink::off_thread;
pub(crate) use wit::Load;
pub use wit::{Cadence, Finding, Receipt, Traits};
pub(crate) use writer::Writer;

use bindings::exports::snowsink::sink::loader as wit;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "sink", exports: { default: async } });
}
