//! What a request is told.

use axum::Json;
use axum::response::{IntoResponse, Response};
use bytesize::ByteSize;
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde::Serialize;

use crate::page::{Error, ErrorKind};

/// A component chooses its own messages, and could make one as large as its memory.
const MAX_MESSAGE_CHARS: usize = 2000;

#[derive(Serialize)]
pub(super) struct Committed {
    pub records: u64,
    /// An earlier request with the same key loaded the records.
    pub replayed: bool,
}

#[derive(Clone, Serialize)]
pub(super) struct Refusal {
    #[serde(skip)]
    pub status: StatusCode,
    pub error: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_id: Option<Box<str>>,
}

impl Refusal {
    pub fn new(status: StatusCode, error: &'static str, message: impl Into<String>) -> Self {
        Self { status, error, message: message.into(), line: None, code: None, query_id: None }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub fn unauthorized() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", "the bearer token is missing or wrong")
    }

    pub fn key_reused() -> Self {
        let message = "this Idempotency-Key was used with another body";
        Self::new(StatusCode::CONFLICT, "key_reused", message)
    }

    pub fn too_large(limit: u64) -> Self {
        let message = format!("a body may have at most {} ({limit} bytes)", ByteSize(limit));
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub fn busy(message: impl Into<String>) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "busy", message)
    }

    pub fn draining() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "draining", "no more requests are taken here")
    }

    pub fn unknown() -> Self {
        let message = "the commit has not ended, and the records may still land";
        Error::new(ErrorKind::Unknown, message).into()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let (status, name) = match error.kind {
            ErrorKind::BadData => (StatusCode::UNPROCESSABLE_ENTITY, "bad_data"),
            ErrorKind::Config => (StatusCode::INTERNAL_SERVER_ERROR, "config"),
            ErrorKind::Auth => (StatusCode::BAD_GATEWAY, "auth"),
            ErrorKind::Failed => (StatusCode::BAD_GATEWAY, "failed"),
            ErrorKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            ErrorKind::Interrupted => (StatusCode::SERVICE_UNAVAILABLE, "draining"),
            ErrorKind::Unknown => (StatusCode::GATEWAY_TIMEOUT, "unknown"),
            ErrorKind::Fenced => (StatusCode::GATEWAY_TIMEOUT, "fenced"),
        };
        let short = |text: String| format!("{text:.MAX_MESSAGE_CHARS$}");
        Self {
            line: error.at.map(|at| at.line),
            code: error.code.map(|code| short(code).into()),
            query_id: error.query_id.map(|id| short(id).into()),
            ..Self::new(status, name, short(error.message))
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "1")),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "5")),
            _ => None,
        };
        let mut response = (self.status, Json(self)).into_response();
        let header = header.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(header);
        response
    }
}
