//! Takes connections. axum's own loop bounds neither their number nor how long one may be silent.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

/// Also how long a connection may be idle: above the 60 s that load balancers tend to assume.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);

/// Bounds a request's head, and what an open connection costs.
const BUFFER_BYTES: usize = 64 << 10;

/// Returns once `closing` is cancelled and every reply has been sent.
pub(super) async fn run(
    mut socket: TcpListener,
    router: Router,
    connections: u32,
    closing: CancellationToken,
) {
    let room = Arc::new(Semaphore::new(connections as usize));
    let accept_all = async {
        loop {
            let place = room.clone().acquire_owned().await;
            let (stream, _) = Listener::accept(&mut socket).await;
            let connection = converse(stream, router.clone(), closing.clone());
            tokio::spawn(async move {
                connection.await;
                drop(place);
            });
        }
    };
    closing.run_until_cancelled(accept_all).await;
    drop(socket);
    drop(room.acquire_many(connections).await);
}

async fn converse(stream: TcpStream, router: Router, closing: CancellationToken) {
    stream.set_nodelay(true).ok();
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    if closing.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
