//! The bindings to the outside. No logic lives here.

pub mod crypto;
#[cfg(target_arch = "wasm32")]
pub mod platform;
