//! Everything that the logic needs from outside, so that it can be tested natively.

use std::time::Duration;

use super::Secret;

pub trait Platform {
    /// Sends once: no retry, and no redirect.
    fn send(&self, request: &Request<'_>) -> Result<Response, TransportError>;
    /// As `send`, but it may return before the answer has come.
    fn start(&self, request: &Request<'_>) -> Box<dyn Pending> {
        Box::new(self.send(request))
    }
    /// Since the Unix epoch.
    fn now(&self) -> Duration;
    fn sleep(&self, duration: Duration);
    /// Fit for keys.
    fn fill_random(&self, bytes: &mut [u8]);
}

/// A request that is on its way.
pub trait Pending {
    fn is_answered(&self) -> bool;
    fn wait(self: Box<Self>) -> Result<Response, TransportError>;
}

impl Pending for Result<Response, TransportError> {
    fn is_answered(&self) -> bool {
        true
    }

    fn wait(self: Box<Self>) -> Self {
        *self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    Put,
    Delete,
}

pub struct Request<'a> {
    pub method: Method,
    /// Secret, because a presigned URL is a credential.
    pub url: Secret,
    pub headers: Vec<(String, String)>,
    pub body: &'a [u8],
}

pub struct Response {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// Why there is no response. The text never holds a URL's path or query.
#[derive(Clone, Debug)]
pub enum TransportError {
    /// The server cannot have seen the request, and another try may work.
    NeverSent(String),
    /// The server cannot have seen the request, and another try would fail alike.
    Refused(String),
    /// The server may have acted on the request.
    Broken(String),
    /// The host asks the call to give up. The server may have acted on the request.
    Interrupted,
}
