//! Refuses settings that the method would ignore, or could not honour.

use super::connection::Login;
use super::read::Object;
use super::{Config, Method, Mode};
use crate::base::{Error, Result};

/// The load settings that mean something where there is no table.
const SHARED_WITH_FILES: [&str; 4] = ["method", "mode", "max_in_flight", "query_tag"];

/// The keys that a config gives, by group.
pub struct Given {
    load: Vec<String>,
    files: Vec<String>,
}

impl Given {
    pub fn new(load: &Object, files: &Object) -> Self {
        let keys = |group: &Object| group.keys().cloned().collect();
        Self { load: keys(load), files: keys(files) }
    }

    pub fn check(&self, config: &Config) -> Result<()> {
        let (method, connection) = (config.load.method, config.connection.as_ref().ok());
        let mode_outside = |modes: &[Mode]| {
            config.all_rules().map(|rules| rules.mode).find(|mode| !modes.contains(mode))
        };
        let fault = match method {
            Method::Files if let Some(mode) = mode_outside(&[Mode::Append]) => {
                format!("`method: files` only stages records, so it cannot do mode {}", mode.name())
            }
            Method::Files
                if let Some(key) =
                    self.load.iter().find(|key| !SHARED_WITH_FILES.contains(&key.as_str())) =>
            {
                format!(
                    "`{key}` has no effect with `method: files`, which stages records as they are and writes to no table"
                )
            }
            Method::Files => return config.files.validate(connection),
            _ if let Some(key) = self.files.first() => {
                format!("`{key}` is only for `method: files`")
            }
            Method::Streaming
                if let Some(mode) = mode_outside(&[Mode::Append, Mode::CdcAppend]) =>
            {
                format!(
                    "`method: streaming` can only add rows, so it cannot do mode {}; use append or cdc_append, or another method",
                    mode.name()
                )
            }
            Method::Streaming
                if connection.is_some_and(|connection| {
                    matches!(connection.login, Login::Password { .. })
                }) =>
            {
                "`method: streaming` takes no password; use a key pair or a token".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Error::config(fault))
    }
}
