//! `${env:NAME}` and `${file:PATH}` in settings.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::page::{Error, Result};

/// Far above any config, key or token, and small enough to refuse a data file named by mistake.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// What a config may take from the machine. The default is nothing.
#[derive(Clone, Default)]
pub struct Access {
    /// The variables that `${env:…}` sees.
    pub variables: BTreeMap<String, String>,
    /// Whether settings may name files.
    pub files: bool,
    /// Whether a token provider may be a command.
    pub commands: bool,
}

impl Access {
    /// Everything, for a config that the owner of the process wrote.
    pub fn owner() -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self { variables: variables.collect(), files: true, commands: true }
    }

    pub(super) fn check_file(&self, setting: &str) -> Result<()> {
        if self.files {
            return Ok(());
        }
        Err(Error::config(format!("{setting}: this config is not allowed to name files")))
    }

    /// Reads a small file that `setting` names.
    pub(super) fn read(&self, setting: &str, path: &Path) -> Result<Vec<u8>> {
        self.check_file(setting)?;
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        let cause = match read {
            Ok(size) if size as u64 <= MAX_FILE_BYTES => return Ok(bytes),
            Ok(_) => "it is larger than 4 MiB".to_owned(),
            Err(error) => error.to_string(),
        };
        // A key that was pasted in place of its path must not print.
        let shown = path.display().to_string();
        let shown = if shown.len() < 256 && !shown.contains("-----") { &shown } else { "the file" };
        Err(Error::config(format!("{setting}: cannot read {shown}: {cause}")))
    }

    pub(crate) fn read_text(&self, setting: &str, path: &Path) -> Result<String> {
        let mut text = String::new();
        encoding_rs_io::DecodeReaderBytes::new(self.read(setting, path)?.as_slice())
            .read_to_string(&mut text)
            .map_err(|_| Error::config(format!("{setting}: {} is not UTF-8", path.display())))?;
        Ok(text)
    }
}

/// Where a path in a config points: `~/` is the home folder, and others start from `base`.
pub(super) fn locate(base: &Path, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), dirs::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
}

/// Fills in every string under `value`. What is filled in is not scanned again.
pub(super) fn interpolate(value: &mut Value, at: &str, base: &Path, access: &Access) -> Result<()> {
    match value {
        Value::String(text) if text.contains("${") => *text = fill(text, at, base, access)?,
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                interpolate(item, &format!("{at}[{index}]"), base, access)?;
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let at = if at.is_empty() { key.clone() } else { format!("{at}.{key}") };
                interpolate(member, &at, base, access)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn fill(mut text: &str, at: &str, base: &Path, access: &Access) -> Result<String> {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once("${") {
        let escaped = before.strip_suffix('$');
        filled.push_str(escaped.unwrap_or(before));
        if escaped.is_some() || after.starts_with('!') {
            filled.push_str("${");
            text = after;
            continue;
        }
        // The text may be a password, so this does not quote it.
        let malformed = || {
            Error::config(format!(
                "{at}: expected ${{env:NAME}} or ${{file:PATH}}; write $${{ for a literal ${{"
            ))
        };
        let (reference, rest) = after.split_once('}').ok_or_else(malformed)?;
        match reference.split_once(':').unwrap_or(("env", reference)) {
            ("env", name) => filled.push_str(access.variables.get(name).ok_or_else(|| {
                Error::config(format!("{at}: the environment variable {name} is not set"))
            })?),
            ("file", path) => {
                let content = access.read_text(at, &locate(base, path))?;
                filled.push_str(content.trim_end_matches(['\r', '\n']));
            }
            _ => return Err(malformed()),
        }
        text = rest;
    }
    Ok(filled + text)
}
