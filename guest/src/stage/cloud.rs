//! What differs between object stores, and the upload that they share.

use std::borrow::Cow;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use sha2::Sha256;

use super::encrypt::Metadata;
use crate::base::{Error, Kind, Method, Platform, Request, Response, Result, Secret};
use crate::config::connection::escape;
use crate::http::{self, Exchange, header};

pub type Headers = Vec<(String, String)>;

pub trait Cloud {
    /// The headers that carry the body's checksum, and what Snowflake needs to read it.
    fn describe(&self, body: &[u8], metadata: Option<&Metadata>) -> Headers;

    /// Adds credentials to `headers`, and returns the URL of a PUT to the escaped `key`.
    fn sign(&self, key: &str, length: usize, headers: &mut Headers, now: Duration) -> Secret;

    /// Whether other credentials might succeed.
    fn is_denial(&self, response: &Response) -> bool {
        matches!(response.status, 401 | 403)
    }

    /// Takes note of a reply that sends the upload elsewhere, and tells whether it was one.
    fn follow(&mut self, _: &Response) -> bool {
        false
    }

    /// For a store that reports a checksum instead of checking one.
    fn is_damaged(&self, _body: &[u8], _: &Response) -> bool {
        false
    }

    fn serves_many_files(&self) -> bool {
        true
    }
}

pub enum Outcome {
    Stored,
    Denied(Error),
}

/// The stores' codes for a body that arrived late or damaged.
const WORTH_REPEATING: [&str; 5] =
    ["RequestTimeout", "BadDigest", "IncompleteBody", "Md5Mismatch", "XAmzContentChecksumMismatch"];

/// A file as it is to be stored.
pub struct Parcel<'a> {
    /// Escaped.
    key: String,
    body: Cow<'a, [u8]>,
    described: Headers,
}

impl<'a> Parcel<'a> {
    pub fn new(
        cloud: &dyn Cloud,
        key: &str,
        body: Cow<'a, [u8]>,
        metadata: Option<&Metadata>,
    ) -> Self {
        let key = key.split('/').map(escape).collect::<Vec<_>>().join("/");
        Self { key, described: cloud.describe(&body, metadata), body }
    }

    pub fn into_owned(self) -> Parcel<'static> {
        Parcel { key: self.key, body: self.body.into_owned().into(), described: self.described }
    }

    pub fn request(&self, cloud: &dyn Cloud, now: Duration) -> Request<'_> {
        let mut headers = self.described.clone();
        let url = cloud.sign(&self.key, self.body.len(), &mut headers, now);
        Request { method: Method::Put, url, headers, body: &self.body }
    }
}

pub fn put(
    platform: &dyn Platform,
    exchange: &mut Exchange,
    cloud: &mut dyn Cloud,
    parcel: &Parcel<'_>,
) -> Result<Outcome> {
    let body = &parcel.body;
    exchange.is_transient = |response| {
        http::is_transient(response)
            || error_code(response).is_some_and(|code| WORTH_REPEATING.contains(&code))
    };
    let mut send = |cloud: &dyn Cloud| {
        let response = exchange.send(|_| Ok(parcel.request(cloud, platform.now())));
        response.inspect(|response| exchange.in_doubt |= response.is_success())
    };
    let mut response = send(cloud)?;
    if cloud.follow(&response) || cloud.is_damaged(body, &response) {
        response = send(cloud)?;
    }
    if cloud.is_damaged(body, &response) {
        return Err(Error::new(Kind::Retryable, "the file was damaged on its way, twice"));
    } else if response.is_success() {
        return Ok(Outcome::Stored);
    }
    // The rest of a store's error can quote the credentials.
    let code = error_code(&response).unwrap_or("with no code");
    let message = format!("the store answered HTTP {} {code}", response.status);
    if cloud.is_denial(&response) {
        Ok(Outcome::Denied(Error::new(Kind::Auth, message)))
    } else {
        Err(Error::failed(message))
    }
}

/// All three stores answer with XML that has one `Code`.
pub fn error_code(response: &Response) -> Option<&str> {
    let (code, _) =
        str::from_utf8(&response.body).ok()?.split_once("<Code>")?.1.split_once("</Code>")?;
    code.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(code)
}

pub fn binary_content() -> (String, String) {
    header("content-type", "application/octet-stream")
}

pub fn md5_base64(body: &[u8]) -> String {
    STANDARD.encode(Md5::digest(body))
}

pub fn hmac_sha256(key: &[u8], text: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes().to_vec()
}
