//! The settings of `method: files`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::connection::{Connection, Login, StageName, TokenKind};
use crate::base::{Error, Result, TableName, shorten};

/// Snowpipe takes paths of 1,024 bytes, and a name gets a load's id and two suffixes.
const MAX_PATH_BYTES: usize = 900;
const MAX_EXTENSION_BYTES: usize = 32;
/// Beside letters and digits. Others are wildcards in PUT, or are spelled differently by the stores.
const PUNCTUATION: &str = "-_.=+,:@~() ";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FilesSettings {
    /// For `method: files`: the folder within the stage.
    pub path: Option<String>,
    /// For `method: files`: the start of each file's name. The load's id follows it.
    pub file_name: Option<String>,
    /// For `method: files`: the extension, before that of the compression. The default is `json`.
    pub file_extension: Option<String>,
    /// For `method: files`: how files are compressed. The default, AUTO, is gzip.
    pub compression: Option<Compression>,
    /// For `method: files`: the pipe to notify of each file. It must read from the stage's root.
    pub snowpipe: Option<String>,
    /// For `method: files`: the id of Snowpipe requests, and the default for `file_name`.
    pub request_id: Option<String>,
    /// For `method: files`: how many batches are compressed and uploaded side by side, from 1 to 99,
    /// unless `max_in_flight` is set. The default is 2.
    pub upload_parallel_threads: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Compression {
    #[default]
    #[serde(alias = "auto")]
    Auto,
    #[serde(alias = "none")]
    None,
    #[serde(alias = "gzip")]
    Gzip,
    #[serde(alias = "deflate")]
    Deflate,
    #[serde(alias = "raw_deflate")]
    RawDeflate,
    #[serde(alias = "zstd")]
    Zstd,
}

/// Messages of one commit that agree in all of these share a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileRoute {
    pub stage: StageName,
    /// Empty, or ending with a slash.
    pub dir: String,
    pub name: Option<String>,
    pub pipe: Option<TableName>,
}

impl FilesSettings {
    /// The settings that a page may give.
    pub const ROUTE_KEYS: [&str; 5] = ["stage", "path", "file_name", "snowpipe", "request_id"];

    /// A pipe reads one stage, so one that is fixed is checked against the fixed stage.
    pub(super) fn validate(&self, connection: Option<&Connection>) -> Result<()> {
        if self.upload_parallel_threads.is_some_and(|threads| !(1..=99).contains(&threads)) {
            return Err(Error::config("`upload_parallel_threads` must be from 1 to 99"));
        }
        let extension = self.file_extension.as_deref().unwrap_or_default();
        if extension.len() > MAX_EXTENSION_BYTES {
            return Err(Error::config(format!(
                "`file_extension` has over {MAX_EXTENSION_BYTES} bytes"
            )));
        }
        check_characters("file_extension", extension).map_err(Error::config)?;
        connection.map_or(Ok(()), |connection| {
            self.resolve(connection, &[]).map_err(Error::config)?.check_pipe(connection)
        })
    }

    /// A fault in a computed value is the record's, and one of the settings' own was found earlier.
    pub fn route(
        &self,
        connection: &Connection,
        computed: &[(String, String)],
    ) -> Result<FileRoute> {
        let route = self.resolve(connection, computed).map_err(Error::bad_record)?;
        route.check_pipe(connection).map(|()| route)
    }

    /// The pipe, unless an expression gives it.
    pub fn pipe(&self, connection: &Connection) -> Option<TableName> {
        self.resolve(connection, &[]).ok()?.pipe
    }

    pub fn request_id(&self, computed: &[(String, String)]) -> Option<String> {
        setting(computed, "request_id", &self.request_id).map(String::from)
    }

    fn resolve(
        &self,
        connection: &Connection,
        computed: &[(String, String)],
    ) -> Result<FileRoute, String> {
        let (database, schema) = (&connection.database, &connection.schema);
        let stage = match setting(computed, "stage", &None) {
            Some(_) if connection.external.is_some() => {
                return Err("`stage` and `bulk_load` both name a stage; keep one".to_owned());
            }
            Some(text) => StageName::parse(text, database, schema)
                .map_err(|fault| format!("`stage`: {fault}"))?,
            None => connection.stage.clone(),
        };
        let path = setting(computed, "path", &self.path).unwrap_or_default();
        let mut dir = String::new();
        for folder in path.split('/').filter(|folder| !folder.is_empty()) {
            check_name("path", folder)?;
            dir.extend([folder, "/"]);
        }
        let name = setting(computed, "file_name", &self.file_name);
        let request_id = setting(computed, "request_id", &self.request_id);
        name.map_or(Ok(()), |name| check_name("file_name", name))?;
        request_id.map_or(Ok(()), |id| check_name("request_id", id))?;
        if dir.len() + name.or(request_id).map_or(0, str::len) > MAX_PATH_BYTES {
            return Err(format!("`path` and the file's name have over {MAX_PATH_BYTES} bytes"));
        }
        let pipe = setting(computed, "snowpipe", &self.snowpipe)
            .map(|text| TableName::parse(text, database, schema));
        let pipe = pipe.transpose().map_err(|fault| format!("`snowpipe`: {fault}"))?;
        Ok(FileRoute { stage, dir, name: name.map(String::from), pipe })
    }

    /// What follows a file's name, from its dot.
    pub fn suffix(&self) -> String {
        let extension = self.file_extension.as_deref().unwrap_or("json").trim_start_matches('.');
        let codec = match self.compression.unwrap_or_default() {
            Compression::None => "",
            Compression::Auto | Compression::Gzip => "gz",
            Compression::Deflate => "deflate",
            Compression::RawDeflate => "raw_deflate",
            Compression::Zstd => "zst",
        };
        [extension, codec]
            .iter()
            .filter(|part| !part.is_empty())
            .map(|part| format!(".{part}"))
            .collect()
    }
}

impl FileRoute {
    fn check_pipe(&self, connection: &Connection) -> Result<()> {
        let fault = match connection.login {
            _ if self.pipe.is_none() => return Ok(()),
            Login::Password { .. }
            | Login::Token { kind: TokenKind::Oauth | TokenKind::Pat, .. } => {
                "Snowpipe takes only a key pair or a workload identity; change `auth`"
            }
            _ if self.stage == StageName::User => {
                "a pipe cannot read the user stage @~; set `stage` to the one that the pipe reads"
            }
            _ => return Ok(()),
        };
        Err(Error::config(format!("`snowpipe`: {fault}")))
    }
}

/// An empty value is one that is not set.
fn setting<'a>(
    computed: &'a [(String, String)],
    key: &str,
    own: &'a Option<String>,
) -> Option<&'a str> {
    let computed = computed.iter().find(|(name, _)| name == key).map(|(_, value)| value);
    computed.or(own.as_ref()).map(String::as_str).filter(|value| !value.is_empty())
}

fn check_name(key: &str, name: &str) -> Result<(), String> {
    if name.chars().all(|c| c == '.') || name != name.trim() {
        return Err(format!("`{key}`: {:?} cannot name a file or a folder", shorten(name)));
    }
    check_characters(key, name)
}

fn check_characters(key: &str, text: &str) -> Result<(), String> {
    match text.chars().find(|c| !c.is_alphanumeric() && !PUNCTUATION.contains(*c)) {
        Some(c) => Err(format!(
            "`{key}`: {:?} has {c:?}, and a name takes only letters, digits and {PUNCTUATION:?}",
            shorten(text)
        )),
        None => Ok(()),
    }
}
