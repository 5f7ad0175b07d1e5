//! `SNOWFLAKE_*` variables, of the process or of a `.env` file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Map;

use super::login::{PASSPHRASE, Parts};
use super::{ADDRESS, CONTEXT, Source, literal};
use crate::config::Access;
use crate::page::{Error, Result};

type Variables = BTreeMap<String, String>;

const PREFIX: &str = "SNOWFLAKE_";

/// The settings whose variables hold JSON.
const STRUCTURED: [&str; 4] = ["auth", "batch_size", "poll_timeout", "bulk_load"];

fn variable(key: &str) -> String {
    format!("{PREFIX}{}", key.to_uppercase())
}

/// Leaves out the variables that `written` refers to, and those that are empty.
pub(super) fn source(name: &str, variables: &Variables, written: &str) -> Result<Source> {
    let is_free = |name: &str| {
        ![format!("${{{name}}}"), format!("${{env:{name}}}")].iter().any(|it| written.contains(it))
    };
    let get = |name: &str| {
        variables.get(name).filter(|text| !text.is_empty() && is_free(name)).map(|it| literal(it))
    };
    let fault = |cause: String| Error::config(format!("{name}: {cause}"));

    let keys = || ADDRESS.into_iter().chain(CONTEXT).chain(["table"]).chain(STRUCTURED);
    let mut settings = Map::new();
    for key in keys() {
        let Some(text) = get(&variable(key)) else { continue };
        let value = match STRUCTURED.contains(&key) {
            true => serde_json::from_str(&text)
                .map_err(|error| fault(format!("{} is not JSON: {error}", variable(key))))?,
            false => text.into(),
        };
        settings.insert(key.to_owned(), value);
    }
    // Snowflake's CLI takes the passphrase from a variable without the prefix.
    let parts = Parts::read(|key| {
        get(&variable(key)).or_else(|| get("PRIVATE_KEY_PASSPHRASE").filter(|_| key == PASSPHRASE))
    });

    let known: Vec<_> = keys().chain(Parts::keys()).map(variable).collect();
    for given in variables.keys().filter(|given| is_free(given) && !known.contains(given)) {
        let mut as_long = known.iter().filter(|it| it.len().abs_diff(given.len()) <= 1);
        if let Some(near) = as_long.find(|it| strsim::damerau_levenshtein(given, it) == 1) {
            tracing::warn!("{name}: {given} is not read; did you mean {near}?");
        }
    }
    let has_account =
        variables.get(&variable("account")).is_some_and(|account| !account.is_empty())
            || settings.contains_key("dsn");
    if let Some(key) = ADDRESS.iter().find(|key| !has_account && settings.contains_key(**key)) {
        return Err(fault(format!("{} needs SNOWFLAKE_ACCOUNT beside it", variable(key))));
    }
    if settings.contains_key("auth") && parts.has_secret() {
        return Err(fault(
            "two logins at once: SNOWFLAKE_AUTH, and a password, key or token; keep one".to_owned(),
        ));
    }
    Ok(Source { name: name.to_owned(), settings, parts, account: None })
}

/// The file that is named, or else `.env` in `folder` if it is there.
pub(super) fn read_file(
    named: Option<&Path>,
    folder: &Path,
) -> Result<Option<(PathBuf, Variables)>> {
    // A folder of that name is often a Python environment.
    let found = || Some(folder.join(".env")).filter(|path| path.is_file());
    let Some(path) = named.map(Path::to_owned).or_else(found) else { return Ok(None) };
    let text = Access::files_only().read_text("--env-file", &path)?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n") + "\n";
    let mut variables = Variables::new();
    for entry in dotenvy::from_read_iter(text.as_bytes()) {
        let piece = match entry {
            Ok((name, value)) => {
                variables.insert(name, value);
                continue;
            }
            // The error quotes the text, which may be a secret, so only its place is taken.
            Err(dotenvy::Error::LineParse(piece, _)) => piece,
            Err(error) => return Err(Error::config(format!("{}: {error}", path.display()))),
        };
        let before = &text[..text.find(&piece).unwrap_or_default()];
        let (line, start) = (before.matches('\n').count() + 1, before.rsplit('\n').next());
        let message = format!(
            "{}, line {line}: expected NAME=value, with single quotes round a value that has \
             spaces, quotes or backslashes",
            path.display()
        );
        // Other programs share the file, and read it by rules of their own.
        if piece.contains(PREFIX) || start.is_some_and(|start| start.contains(PREFIX)) {
            return Err(Error::config(message));
        }
        tracing::warn!("{message}");
    }
    Ok(Some((path, variables)))
}
