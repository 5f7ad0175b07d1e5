//! Token providers and uploads, where no run of the binary can show them.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use wasmtime_wasi_http::RequestOptions;

use super::client::Client;
use super::policy::Gate;
use super::tokens::source;
use super::{Cadence, Policy, Traits};
use crate::config::{Access, Config, Document};
use crate::page::Result;

fn read(provider: &Value, access: &Access) -> Result<Config> {
    let text = json!({"auth": {"a": provider}, "sink": {"auth": {"ref": "a"}}}).to_string();
    Document::parse(&text)?.resolve(access)
}

fn traits() -> Traits {
    Traits {
        host_patterns: Vec::new(),
        endpoint: None,
        route_keys: Vec::new(),
        atomic: true,
        resumable: true,
        whole_input: false,
        ordered: false,
        replayable: false,
        messages: false,
        max_in_flight: 1,
        max_commit_bytes: None,
        cadence: Cadence { records: 0, bytes: 0, period_ms: 0 },
    }
}

#[tokio::test]
async fn sinks_with_equal_providers_share_a_token_and_its_refresh() {
    let new_each_time = json!({"type": "command", "config": {"command": ["sh", "-c", "echo $$"]}});
    let [a, b] = [(); 2].map(|()| {
        let config = read(&new_each_time, &Access::owner()).unwrap();
        source(&config, &Policy::default(), &traits()).unwrap().unwrap()
    });
    let (first, same) = tokio::try_join!(a.token(None), b.token(None)).unwrap();
    assert_eq!(first, same);
    let (second, same) = tokio::try_join!(a.token(Some(&first)), b.token(Some(&first))).unwrap();
    assert_eq!(second, same);
    assert_ne!(first, second);
}

#[test]
fn a_provider_gets_no_file_or_command_without_access() {
    let grant = json!({"token_url": "https://a.test", "client_id": "a", "refresh_token_file": "a"});
    for (kind, settings, files) in [
        ("file", json!({"path": "a"}), false),
        ("oauth2_refresh", grant, false),
        ("command", json!({"command": ["a"]}), true),
    ] {
        let provider = json!({"type": kind, "config": settings});
        let refusal = read(&provider, &Access { files, ..Access::default() }).err().unwrap();
        assert!(refusal.message.contains("not allowed"), "{refusal}");
        assert!(read(&provider, &Access::owner()).is_ok());
    }
}

#[test]
fn a_token_url_must_pass_the_policy() {
    let grant = json!({"token_url": "https://idp.test/token", "client_id": "a"});
    let config = read(&json!({"type": "oauth2", "config": grant}), &Access::default()).unwrap();
    let mut allowing = Policy::default();
    allowing.network.allow.push("idp.test".to_owned());
    let passes = [Policy::default(), allowing, Policy::of_owner(&config)]
        .map(|policy| source(&config, &policy, &traits()).is_ok());
    assert_eq!(passes, [false, true, true]);
}

/// Uploads to a server that takes twice the client's patience to read it all, or that stops early.
async fn upload(server_stops: bool) -> Result<(), String> {
    const PATIENCE: Duration = Duration::from_secs(2);
    // The whole is far above what the sockets' buffers hold.
    const PIECE: usize = 1 << 20;
    const PIECES: usize = 128;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let request = http::Request::put(format!("http://{}/", listener.local_addr().unwrap()));
    tokio::spawn(async move {
        let (mut socket, _) = listener.accept().await.unwrap();
        let mut piece = vec![0; PIECE];
        for _ in 0..PIECES {
            socket.read_exact(&mut piece).await.unwrap();
            let pause = if server_stops { Duration::MAX } else { PATIENCE * 2 / PIECES as u32 };
            tokio::time::sleep(pause).await;
        }
        socket.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
        socket.read_to_end(&mut piece).await.ok();
    });

    let mut policy = Policy::default();
    policy.network.allow.push("127.0.0.1".to_owned());
    policy.network.private_addresses = true;
    let client = Client::new(Gate::new(&policy, &traits(), &Default::default()).unwrap(), 0);
    let options = RequestOptions { first_byte_timeout: Some(PATIENCE), ..Default::default() };
    let request = request.body(vec![0; PIECE * PIECES].into()).unwrap();
    client.unwrap().send(request, options).await.map(drop).map_err(|failure| failure.cause)
}

#[tokio::test]
async fn a_slow_upload_is_cut_only_when_it_stops_moving() {
    let outcomes = tokio::join!(upload(false), upload(true));
    assert_eq!(outcomes, (Ok(()), Err("no answer in time".to_owned())));
}
