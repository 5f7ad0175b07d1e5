//! The one retry loop, for statements and uploads alike.

#[cfg(test)]
pub mod scripted;

use std::io::Read;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use serde::de::DeserializeOwned;

use crate::base::{
    Error, Kind, Pending, Platform, Request, Response, Result, Secret, TransportError,
};
use crate::config::connection::{Origin, RetryPolicy, escape};

pub const USER_AGENT: &str = concat!("snowsink/", env!("CARGO_PKG_VERSION"));
const MAX_BACKOFF: Duration = Duration::from_secs(16);
/// A host cannot interrupt a wait, so no server may ask for a long one.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: u32 = 5;

/// One logical request, over all its attempts. Every request is built to be safe to repeat.
pub struct Exchange<'a> {
    platform: &'a dyn Platform,
    policy: RetryPolicy,
    /// A service may have its own ways to ask for another attempt.
    pub is_transient: fn(&Response) -> bool,
    /// How many attempts may have reached the server.
    pub sent: u32,
    /// The server may have acted on an attempt.
    pub in_doubt: bool,
    /// The host asked the call to give up.
    pub interrupted: bool,
    /// The first attempt, if it was started ahead.
    pub started: Option<Box<dyn Pending>>,
}

impl<'a> Exchange<'a> {
    pub fn new(platform: &'a dyn Platform, policy: RetryPolicy) -> Self {
        Self {
            platform,
            policy,
            is_transient,
            sent: 0,
            in_doubt: false,
            interrupted: false,
            started: None,
        }
    }

    /// Returns the first response that is not transient, whatever its status. `build` makes each
    /// attempt, from the number of earlier ones that may have arrived.
    pub fn send<'b>(
        &mut self,
        mut build: impl FnMut(u32) -> Result<Request<'b>>,
    ) -> Result<Response> {
        let mut attempt = 1;
        loop {
            let (request, origin) = complete(build(self.sent)?)?;
            let host = origin.host();
            let (cause, asked_wait) = match self.follow(request, &origin) {
                Ok(response) => {
                    self.sent += 1;
                    self.in_doubt |= response.status >= 500;
                    if !(self.is_transient)(&response) {
                        return Ok(response);
                    }
                    self.in_doubt |= response.status == 408;
                    (format!("HTTP {}", response.status), self.retry_after(&response))
                }
                Err(TransportError::NeverSent(cause)) => (cause, None),
                Err(TransportError::Refused(cause)) => {
                    return Err(Error::config(format!("{host} cannot be called: {cause}")));
                }
                Err(TransportError::Broken(cause)) => {
                    (self.sent, self.in_doubt) = (self.sent + 1, true);
                    (cause, None)
                }
                Err(TransportError::Interrupted) => return Err(self.interruption()),
            };
            if attempt >= self.policy.attempts {
                let message = format!("{host} failed at attempt {attempt} of {attempt}: {cause}");
                let error = Error::new(Kind::Retryable, message);
                let advice =
                    "check the name and the network, and set HTTPS_PROXY if it needs a proxy";
                return Err(if self.sent == 0 { error.advise(advice) } else { error });
            }
            self.platform.sleep(self.backoff(attempt).max(asked_wait.unwrap_or_default()));
            attempt += 1;
        }
    }

    /// Notes that the host has ended an attempt.
    pub fn interruption(&mut self) -> Error {
        (self.sent, self.in_doubt, self.interrupted) = (self.sent + 1, true, true);
        Error::failed("interrupted")
    }

    /// Follows redirects within `origin`. One that leaves it is returned, as credentials must stay.
    fn follow(
        &mut self,
        mut request: Request<'_>,
        origin: &Origin,
    ) -> Result<Response, TransportError> {
        for _ in 0..MAX_REDIRECTS {
            let response =
                self.started.take().map_or_else(|| self.platform.send(&request), Pending::wait)?;
            let target = match (response.status, response.header("location")) {
                (307 | 308, Some(path)) if path.starts_with('/') => format!("{origin}{path}"),
                (307 | 308, Some(url)) if url.starts_with(&format!("{origin}/")) => url.to_owned(),
                _ => return Ok(response),
            };
            request.url = Secret::new(target);
        }
        Err(TransportError::Refused("it redirects without end".to_owned()))
    }

    /// From half of the doubling delay to all of it, so that clients spread out.
    pub fn backoff(&self, attempt: u32) -> Duration {
        let first = Duration::from_millis(self.policy.first_delay_ms.into());
        let longest = first.saturating_mul(2u32.saturating_pow(attempt - 1)).min(MAX_BACKOFF);
        let [jitter] = random(self.platform);
        longest / 2 + longest * u32::from(jitter) / 510
    }

    fn retry_after(&self, response: &Response) -> Option<Duration> {
        let text = response.header("retry-after")?;
        let until_date = || Some(parse_date(text)?.saturating_sub(self.platform.now()));
        let wait = text.parse().ok().map(Duration::from_secs).or_else(until_date)?;
        Some(wait.min(MAX_RETRY_AFTER))
    }
}

/// Makes the first attempt of an exchange that is to be carried on later.
pub fn start(platform: &dyn Platform, request: Request<'_>) -> Result<Box<dyn Pending>> {
    Ok(platform.start(&complete(request)?.0))
}

fn complete(mut request: Request<'_>) -> Result<(Request<'_>, Origin)> {
    request.headers.push(header("user-agent", USER_AGENT));
    let (origin, _) = Origin::split(request.url.expose())
        .map_err(|fault| Error::failed(format!("an address cannot be called: {fault}")))?;
    Ok((request, origin))
}

pub fn is_transient(response: &Response) -> bool {
    matches!(response.status, 408 | 429 | 500 | 502 | 503 | 504)
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The body, unzipped. Storage serves Snowflake's results zipped without always saying so.
    pub fn plain_body(&self) -> Result<Vec<u8>> {
        if !self.body.starts_with(&[0x1f, 0x8b]) {
            return Ok(self.body.clone());
        }
        let mut plain = Vec::new();
        let unzipped = MultiGzDecoder::new(self.body.as_slice()).read_to_end(&mut plain);
        unzipped.map_err(|cause| Error::failed(format!("a reply cannot be unzipped: {cause}")))?;
        Ok(plain)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.plain_body()?).map_err(|cause| unexpected_reply(&cause))
    }
}

/// Leaves the parser's own message out, since it quotes values and replies hold credentials.
pub fn unexpected_reply(cause: &serde_json::Error) -> Error {
    let fault = if cause.is_data() { "is not of the expected shape" } else { "is not JSON" };
    Error::failed(format!("a reply {fault}"))
}

pub fn header(name: &str, value: impl Into<String>) -> (String, String) {
    (name.to_owned(), value.into())
}

/// With its leading `?`.
pub fn query<V: AsRef<str>>(pairs: &[(&str, V)]) -> String {
    let pairs = pairs.iter().map(|(name, value)| format!("{name}={}", escape(value.as_ref())));
    format!("?{}", pairs.collect::<Vec<_>>().join("&"))
}

/// An HTTP date, since the Unix epoch.
pub fn parse_date(text: &str) -> Option<Duration> {
    let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
    time.as_second().try_into().ok().map(Duration::from_secs)
}

/// `time` is since the Unix epoch, and `format` is for `strftime`.
pub fn format_time(time: Duration, format: &str) -> String {
    let time = jiff::Timestamp::UNIX_EPOCH.checked_add(time).unwrap_or(jiff::Timestamp::MAX);
    time.strftime(format).to_string()
}

pub fn random<const N: usize>(platform: &dyn Platform) -> [u8; N] {
    let mut bytes = [0; N];
    platform.fill_random(&mut bytes);
    bytes
}

/// Sixteen random or hashed bytes as a version 4 UUID.
pub fn uuid(bytes: [u8; 16]) -> String {
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::scripted::{Scripted, reply};
    use super::*;
    use crate::base::Method;

    fn get(platform: &Scripted) -> (Result<u16>, bool) {
        let mut exchange =
            Exchange::new(platform, RetryPolicy { attempts: 3, first_delay_ms: 1000 });
        let url = Secret::new("https://a.example/x?sig=hunter2");
        let request =
            |_| Ok(Request { method: Method::Get, url: url.clone(), headers: vec![], body: &[] });
        (exchange.send(request).map(|response| response.status), exchange.in_doubt)
    }

    fn with_header(status: u16, name: &str, value: &str) -> Result<Response, TransportError> {
        Ok(Response { status, headers: vec![header(name, value)], body: vec![] })
    }

    #[test]
    fn what_was_never_sent_is_not_in_doubt() {
        let down = || Err(TransportError::NeverSent("connection refused".into()));
        let platform = Scripted::new([down(), reply(429, json!({})), down()]);
        let (result, in_doubt) = get(&platform);
        assert_eq!(
            result.unwrap_err().message,
            "a.example failed at attempt 3 of 3: connection refused"
        );
        assert!(!in_doubt);
        assert!((1.5..=3.0).contains(&platform.elapsed().as_secs_f64()));
    }

    #[test]
    fn a_cut_connection_or_a_server_error_is_in_doubt() {
        for first in [Err(TransportError::Broken("cut".into())), reply(503, json!({}))] {
            let (result, in_doubt) = get(&Scripted::new([first, reply(404, json!({}))]));
            assert_eq!((result.unwrap(), in_doubt), (404, true));
        }
    }

    #[test]
    fn retry_after_is_obeyed_up_to_a_limit() {
        let date = format_time(Scripted::START + Duration::from_secs(9), "%a, %d %b %Y %T GMT");
        for (asked, waited) in [("7", 7), (date.as_str(), 9), ("86400", 60)] {
            let platform =
                Scripted::new([with_header(429, "retry-after", asked), reply(200, json!({}))]);
            get(&platform).0.unwrap();
            assert_eq!(platform.elapsed().as_secs(), waited);
        }
    }

    #[test]
    fn a_redirect_is_followed_only_within_the_origin() {
        let platform = Scripted::new([
            with_header(307, "location", "/y"),
            with_header(307, "location", "https://a.example.b.example/z"),
        ]);
        assert_eq!(get(&platform).0.unwrap(), 307);
        assert_eq!(platform.paths(), ["/x", "/y"]);
    }
}
