//! A scope's state, kept in its channel's offset token, which commits together with the rows.

use std::collections::BTreeMap;
use std::io::Read;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use flate2::read::DeflateDecoder;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::{Error, Result};
use crate::commit::Progress;
use crate::config::Compression;
use crate::encode::compression::compress;

const PREFIX: &str = "snowsink-1.";
/// An append's URL holds the token twice, and servers commonly stop at 8 KB.
const MAX_BYTES: usize = 3500;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    /// Makes each commit's offset differ from every other's.
    pub load: String,
    pub token: Option<String>,
    /// How many rows the channel had skipped before this commit.
    pub skipped: u64,
    /// By a hash of each key, to save room.
    ledger: BTreeMap<String, String>,
}

fn hashed(key: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(&Sha256::digest(key)[..9])
}

impl Position {
    pub fn read(offset: Option<&str>) -> Result<Self> {
        let Some(offset) = offset else { return Ok(Self::default()) };
        let read = || {
            let packed = BASE64_URL_SAFE_NO_PAD.decode(offset.strip_prefix(PREFIX)?).ok()?;
            let mut json = Vec::new();
            DeflateDecoder::new(packed.as_slice()).read_to_end(&mut json).ok()?;
            serde_json::from_slice(&json).ok()
        };
        read().ok_or_else(|| Error::config("the scope's channel has an offset token that this snowsink did not write; upgrade it, or use another scope"))
    }

    pub fn offset(&self) -> Result<String> {
        let json = serde_json::json!(self).to_string();
        let packed = compress(Compression::RawDeflate, &[json.as_bytes()]);
        let offset = format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(packed));
        if offset.len() <= MAX_BYTES {
            return Ok(offset);
        }
        Err(Error::config(format!(
            "the scope has {} ledger entries, such as files, and `method: streaming` has {MAX_BYTES} bytes for them",
            self.ledger.len()
        ))
        .advise("use a scope for fewer files, or `method: auto`"))
    }

    pub fn record(&mut self, progress: Progress) {
        self.token = progress.token.or(self.token.take());
        self.ledger.extend(progress.ledger.into_iter().map(|(key, value)| (hashed(&key), value)));
    }

    pub fn recorded(&self, keys: &[String]) -> Vec<(String, String)> {
        keys.iter()
            .filter_map(|key| Some((key.clone(), self.ledger.get(&hashed(key))?.clone())))
            .collect()
    }
}
