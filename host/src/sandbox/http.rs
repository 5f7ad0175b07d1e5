//! One instance's `wasi:http`: its caps, its log, and the way to interrupt it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody, WasiHttpHooks};

use super::client::{Client, Failure};
use crate::config::Limits;

/// A staged file crosses the boundary in one write, and is not copied again.
const EMBEDDED_WRITE_BYTES: usize = 64 << 20;

/// A body that is never sent holds two writes outside every cap, so other components get less.
const WRITE_BYTES: usize = 32 << 10;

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

    /// Fails the requests in flight, or else the next. Later ones pass, so that the sink can cancel
    /// what it started.
    async fn interruption(&self) -> Failure {
        let is_later = self.interrupt.is_cancelled();
        self.interrupt.cancelled().await;
        if self.interrupted.swap(true, Ordering::Relaxed) && is_later {
            std::future::pending::<()>().await;
        }
        Failure::new(HttpError::InternalError(Some("interrupted".to_owned())), "interrupted")
    }
}

pub(super) struct Hooks {
    /// Absent until the config has been checked.
    client: Option<Arc<Client>>,
    open_requests: Arc<Semaphore>,
    /// Bytes for the bodies in flight. They are copies from the instance's memory, and get as much.
    body_room: Arc<Semaphore>,
    write_bytes: usize,
    pub call: Arc<Call>,
}

impl Hooks {
    pub fn new(client: Option<Arc<Client>>, limits: &Limits, embedded: bool) -> Self {
        let room = |size: usize| Arc::new(Semaphore::new(size.min(Semaphore::MAX_PERMITS)));
        Self {
            client,
            open_requests: room(limits.open_requests.get()),
            body_room: room(limits.memory.size()),
            write_bytes: if embedded { EMBEDDED_WRITE_BYTES } else { WRITE_BYTES },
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
        let (client, call, room) = (self.client.clone(), self.call.clone(), self.body_room.clone());
        let permit = self.open_requests.clone().try_acquire_owned();
        Box::new(async move {
            let client = client.ok_or(HttpError::HttpRequestDenied)?;
            let permit = permit.map_err(|_| HttpError::ConnectionLimitReached)?;

            // Signatures and tokens travel in queries and headers, so neither is logged.
            let host = request.uri().host().unwrap_or_default().to_owned();
            let label = format!("{} {host}{}", request.method(), request.uri().path());
            let started = Instant::now();
            let exchange = async {
                let (request, _room) = gather(request, &room).await?;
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
        self.write_bytes
    }
}

async fn gather(
    request: http::Request<WasiBody>,
    room: &Semaphore,
) -> Result<(http::Request<Bytes>, Vec<SemaphorePermit<'_>>), Failure> {
    let (head, mut body) = request.into_parts();
    let (mut writes, mut held) = (Vec::new(), Vec::new());
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|code| Failure::new(code, "the body was left unfinished"))?;
        let Ok(write) = frame.into_data() else { continue };
        // A write takes a page at least, so that many tiny ones cannot outgrow the count.
        held.push(room.try_acquire_many(write.len().max(4096) as u32).map_err(|_| {
            let cause = "the bodies in flight are larger than sandbox.memory";
            Failure::new(HttpError::HttpRequestBodySize(None), cause)
        })?);
        writes.push(write);
    }
    let body = if writes.len() == 1 { writes.remove(0) } else { writes.concat().into() };
    Ok((http::Request::from_parts(head, body), held))
}
