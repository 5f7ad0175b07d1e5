//! One instance's `wasi:http`: its caps, its log, and the way to interrupt it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody, WasiHttpHooks};

use super::client::{Client, Failure};
use crate::config::Limits;

/// What the requests of one call share.
#[derive(Default)]
pub(super) struct Call {
    interrupt: CancellationToken,
    interrupted: AtomicBool,
    /// Why the last request failed, if it did. The component gets only a code.
    pub last_failure: Mutex<Option<String>>,
}

impl Call {
    pub fn new(interrupt: CancellationToken) -> Self {
        Self { interrupt, ..Self::default() }
    }

    /// Fails one request. Later ones pass, so that the sink can cancel what it started.
    async fn interruption(&self) -> Failure {
        self.interrupt.cancelled().await;
        if self.interrupted.swap(true, Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
        Failure::new(HttpError::InternalError(Some("interrupted".to_owned())), "interrupted")
    }
}

pub(super) struct Hooks {
    /// Absent until the config has been checked.
    client: Option<Arc<Client>>,
    open_requests: Arc<Semaphore>,
    /// A body is copied out of the instance's memory, so none needs to be larger.
    body_size: usize,
    pub call: Arc<Call>,
}

impl Hooks {
    pub fn new(client: Option<Arc<Client>>, limits: &Limits) -> Self {
        let open_requests = limits.open_requests.get().min(Semaphore::MAX_PERMITS);
        Self {
            client,
            open_requests: Arc::new(Semaphore::new(open_requests)),
            body_size: limits.memory.size(),
            call: Arc::default(),
        }
    }
}

type Done = Box<dyn Future<Output = Result<(), HttpError>> + Send>;

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Done), HttpError>> + Send> {
        let (client, call, body_size) = (self.client.clone(), self.call.clone(), self.body_size);
        let permit = self.open_requests.clone().try_acquire_owned();
        Box::new(async move {
            let client = client.ok_or(HttpError::HttpRequestDenied)?;
            let permit = permit.map_err(|_| HttpError::ConnectionLimitReached)?;

            // Signatures and tokens travel in queries and headers, so neither is logged.
            let host = request.uri().host().unwrap_or_default().to_owned();
            let label = format!("{} {host}{}", request.method(), request.uri().path());
            let started = Instant::now();
            let exchange = async {
                let request = gather(request, body_size).await?;
                let sent = request.body().len();
                Ok((sent, client.send(request, options.unwrap_or_default()).await?))
            };
            let outcome = tokio::select! {
                biased;
                failure = call.interruption() => Err(failure),
                outcome = exchange => outcome,
            };
            let took = started.elapsed().as_millis();
            *call.last_failure.lock().expect("no panic holds it") =
                outcome.as_ref().err().map(|failure| format!("{host}: {}", failure.cause));
            let (sent, reply) = outcome.map_err(|failure: Failure| {
                tracing::debug!("{label} failed after {took} ms: {}", failure.cause);
                failure.code
            })?;
            let (status, received) = (reply.status().as_u16(), reply.body().len());
            tracing::debug!("{label} {status} in {took} ms, {sent} bytes out, {received} in");

            let reply = reply.map(|body| {
                let holding_permit = move |frame| {
                    let _held = &permit;
                    frame
                };
                Full::new(body).map_frame(holding_permit).map_err(HttpError::from).boxed_unsync()
            });
            Ok((reply, Box::new(async { Ok(()) }) as Done))
        })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        // A staged file then crosses the boundary in one write, and is not copied again.
        self.body_size.min(64 << 20)
    }
}

async fn gather(
    request: http::Request<WasiBody>,
    limit: usize,
) -> Result<http::Request<Bytes>, Failure> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, limit).collect().await.map_err(|_| {
        Failure::new(HttpError::HttpRequestBodySize(None), "the body is unfinished or too large")
    })?;
    Ok(http::Request::from_parts(head, body.to_bytes()))
}
