use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the host does next. Each is a case of the WIT `error`, and is described there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Config,
    Auth,
    BadRecord,
    Failed,
    TokenExpired,
    Retryable,
    UnknownOutcome,
    Fenced,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub source: String,
    pub line: u64,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// Snowflake's own code, such as `002003`.
    pub code: Option<String>,
    pub query_id: Option<String>,
    pub at: Option<Box<Place>>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), code: None, query_id: None, at: None }
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::new(Kind::Config, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    #[cold]
    pub fn bad_record(message: impl Into<String>) -> Self {
        Self::new(Kind::BadRecord, message)
    }

    pub fn at(self, place: Place) -> Self {
        Self { at: Some(Box::new(place)), ..self }
    }

    /// Puts what was being done in front of the message.
    pub fn during(self, task: impl fmt::Display) -> Self {
        Self { message: format!("{task}: {}", self.message), ..self }
    }

    /// Puts what to do about it after the message.
    pub fn advise(self, advice: impl fmt::Display) -> Self {
        Self {
            message: format!("{}; {advice}", self.message.trim_end_matches(['.', '\n'])),
            ..self
        }
    }

    pub fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The start of a value, short enough for a message.
pub fn shorten(text: &str) -> String {
    const SHOWN_CHARS: usize = 60;
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
