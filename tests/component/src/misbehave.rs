//! What a hostile or broken component does. `target` is a URL, a path or an address of the test's.

use std::hint::black_box;
use std::time::Duration;

use serde_json::Value;
use wasip2::http::types::{Fields, OutgoingRequest};

use crate::http::post;

const MIB: usize = 1 << 20;

/// `Ok` means that the sandbox let it happen.
pub fn as_told(config: &Value) -> Result<(), String> {
    let Some(behaviour) = config["misbehave"].as_str() else { return Ok(()) };
    let target = config["target"].as_str().unwrap_or_default();
    match behaviour {
        "loop" => loop {
            black_box(());
        },
        "sleep" => loop {
            std::thread::sleep(Duration::from_secs(3600));
        },
        "allocate" => loop {
            black_box(vec![1u8; MIB].leak());
        },
        "trap" => panic!("{config}"),
        "recurse" => Err(recurse(0).to_string()),
        "shout" => Err("A".repeat(4 * MIB)),
        "call" => post(target, b"").map(drop),
        "hoard_replies" => hoard(|| post(target, b"")),
        // These bytes lie in the host's memory, not in the instance's.
        "hoard_bodies" => hoard(|| {
            let request = OutgoingRequest::new(Fields::new());
            let body = request.body().expect("it is taken once");
            let stream = body.write().expect("it is taken once");
            let room = stream.check_write().map_err(|error| error.to_string())?;
            stream.write(&vec![1; MIB.min(room as usize)]).map_err(|error| error.to_string())?;
            Ok((stream, body, request))
        }),
        "read_file" => std::fs::read(target).map(drop).map_err(|error| error.to_string()),
        "read_variables" => std::env::vars().next().map(drop).ok_or_else(|| "none".to_owned()),
        "connect" => std::net::TcpStream::connect(target).map(drop).map_err(|e| e.to_string()),
        _ => Err(format!("{behaviour} is not a way to misbehave")),
    }
}

/// Keeps 200 of something.
fn hoard<T>(make: impl Fn() -> Result<T, String>) -> Result<(), String> {
    (0..200).map(|_| make()).collect::<Result<Vec<_>, _>>().map(drop)
}

fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) } else { depth }
}
