//! The platform that WASI gives.

use std::time::Duration;

use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    self as wasi, ErrorCode, Fields, FutureIncomingResponse, IncomingResponse, OutgoingBody,
    OutgoingRequest, Scheme,
};
use wasip2::io::streams::StreamError;

use crate::base::{Method, Pending, Platform, Request, Response, TransportError};

/// Snowflake splits results into pieces far smaller than this.
const MAX_REPLY_BYTES: usize = 256 << 20;
const READ_BYTES: u64 = 1 << 20;

pub struct Wasi;

impl Platform for Wasi {
    fn send(&self, request: &Request<'_>) -> Result<Response, TransportError> {
        self.start(request).wait()
    }

    fn start(&self, request: &Request<'_>) -> Box<dyn Pending> {
        match dispatch(request) {
            Ok(response) => Box::new(response),
            Err(error) => Box::new(Err(error)),
        }
    }

    fn now(&self) -> Duration {
        let now = wall_clock::now();
        Duration::new(now.seconds, now.nanoseconds)
    }

    fn sleep(&self, duration: Duration) {
        monotonic_clock::subscribe_duration(duration.as_nanos() as u64).block();
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&wasip2::random::random::get_random_bytes(bytes.len() as u64));
    }
}

impl Pending for FutureIncomingResponse {
    fn is_answered(&self) -> bool {
        self.subscribe().ready()
    }

    fn wait(self: Box<Self>) -> Result<Response, TransportError> {
        self.subscribe().block();
        let outcome =
            self.get().and_then(Result::ok).expect("the response is ready, and taken once");
        read(&outcome.map_err(classify)?)
    }
}

fn dispatch(request: &Request<'_>) -> Result<FutureIncomingResponse, TransportError> {
    let malformed = || TransportError::Refused("a URL or a header is not valid HTTP".to_owned());
    let head = head(request).ok_or_else(malformed)?;
    let body = head.body().expect("the body is taken once");
    let response = outgoing_handler::handle(head, None).map_err(classify)?;
    // A server may answer before it has read the body, and a failure is the response's to tell.
    if write(&body, request.body).is_ok() {
        OutgoingBody::finish(body, None).ok();
    }
    Ok(response)
}

fn head(request: &Request<'_>) -> Option<OutgoingRequest> {
    let uri: http::Uri = request.url.expose().parse().ok()?;
    let mut headers: Vec<_> = request
        .headers
        .iter()
        .map(|(name, value)| (name.clone(), value.clone().into_bytes()))
        .collect();
    // Object stores refuse a chunked body.
    if request.method != Method::Get {
        headers.push(("content-length".to_owned(), request.body.len().to_string().into_bytes()));
    }
    let head = OutgoingRequest::new(Fields::from_list(&headers).ok()?);
    let method = match request.method {
        Method::Get => wasi::Method::Get,
        Method::Post => wasi::Method::Post,
        Method::Put => wasi::Method::Put,
        Method::Delete => wasi::Method::Delete,
    };
    let scheme = if uri.scheme_str()? == "http" { Scheme::Http } else { Scheme::Https };
    head.set_method(&method).ok()?;
    head.set_scheme(Some(&scheme)).ok()?;
    head.set_authority(Some(uri.authority()?.as_str())).ok()?;
    head.set_path_with_query(Some(uri.path_and_query()?.as_str())).ok()?;
    Some(head)
}

/// Writes as much at a time as the host takes; `blocking_write_and_flush` stops at 4 KiB.
fn write(body: &OutgoingBody, mut bytes: &[u8]) -> Result<(), StreamError> {
    let stream = body.write().expect("the stream is taken once");
    let ready = stream.subscribe();
    while !bytes.is_empty() {
        ready.block();
        let (now, later) = bytes.split_at(stream.check_write()?.min(bytes.len() as u64) as usize);
        stream.write(now)?;
        bytes = later;
    }
    stream.blocking_flush()
}

fn read(response: &IncomingResponse) -> Result<Response, TransportError> {
    let text = |(name, value): (String, Vec<u8>)| {
        (name.to_lowercase(), String::from_utf8_lossy_owned(value))
    };
    let headers = response.headers().entries().into_iter().map(text).collect();
    let incoming = response.consume().expect("the body is taken once");
    let stream = incoming.stream().expect("the stream is taken once");
    let mut body = Vec::new();
    while body.len() <= MAX_REPLY_BYTES {
        match stream.blocking_read(READ_BYTES) {
            Ok(chunk) => body.extend(chunk),
            Err(StreamError::Closed) => {
                return Ok(Response { status: response.status(), headers, body });
            }
            Err(StreamError::LastOperationFailed(cause)) => {
                return Err(match wasi::http_error_code(&cause).map(classify) {
                    Some(TransportError::Interrupted) => TransportError::Interrupted,
                    _ => TransportError::Broken("the reply was cut short".to_owned()),
                });
            }
        }
    }
    Err(TransportError::Broken(format!("the reply has more than {MAX_REPLY_BYTES} bytes")))
}

/// Only what must precede the first byte of a request counts as not sent.
fn classify(code: ErrorCode) -> TransportError {
    use TransportError::{Broken, Interrupted, NeverSent, Refused};
    let (case, cause): (fn(String) -> TransportError, &str) = match &code {
        ErrorCode::InternalError(Some(text)) if text == "interrupted" => return Interrupted,
        ErrorCode::DnsTimeout | ErrorCode::DnsError(_) | ErrorCode::DestinationNotFound => {
            (NeverSent, "its name does not resolve")
        }
        ErrorCode::DestinationUnavailable | ErrorCode::DestinationIpUnroutable => {
            (NeverSent, "it cannot be reached")
        }
        ErrorCode::ConnectionRefused => (NeverSent, "the connection was refused"),
        ErrorCode::ConnectionTimeout => (NeverSent, "connecting timed out"),
        ErrorCode::ConnectionLimitReached => (NeverSent, "too many connections are open"),
        ErrorCode::TlsCertificateError => (
            Refused,
            "its TLS certificate is not trusted; check the name, and behind a private CA set \
             `network.ca_file`",
        ),
        ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited => {
            (Refused, "the network policy or the proxy denies it; see `network.allow`")
        }
        ErrorCode::ConfigurationError => (Refused, "the network or proxy settings are wrong"),
        ErrorCode::ConnectionReadTimeout
        | ErrorCode::ConnectionWriteTimeout
        | ErrorCode::HttpResponseTimeout => (Broken, "the connection fell silent"),
        ErrorCode::TlsProtocolError | ErrorCode::TlsAlertReceived(_) => (Broken, "TLS failed"),
        // The text of another error is the host's own, and may hold the URL.
        _ => (Broken, "the connection broke"),
    };
    case(cause.to_owned())
}
