//! Files in a stage. Snowflake only says where they go; they travel straight to its storage.

mod azure;
mod cloud;
mod encrypt;
mod gcs;
mod locate;
mod s3;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use cloud::Parcel;
use locate::Target;

use crate::base::{Error, Kind, Pending, Result};
use crate::config::connection::StageName;
use crate::http;
use crate::snowflake::{Client, Statement, is_missing};

/// A PUT's reply does not say when its credentials expire. Snowflake's Kafka connector kept them
/// for this long.
const TARGET_REUSE: Duration = Duration::from_secs(30 * 60);

/// A `dir` is a path from the stage's root: empty, or ending with a slash.
pub struct Stage {
    client: Rc<Client>,
    name: StageName,
    last: RefCell<Option<Rc<Located>>>,
    reached_store: Cell<bool>,
}

struct Located {
    dir: String,
    until: Duration,
    target: RefCell<Target>,
}

/// An upload whose first attempt is on its way.
pub struct Started<'a> {
    located: Rc<Located>,
    parcel: Parcel<'a>,
    answer: Box<dyn Pending>,
    began: Duration,
}

impl Started<'_> {
    pub fn into_owned(self) -> Started<'static> {
        let Self { located, parcel, answer, began } = self;
        Started { located, parcel: parcel.into_owned(), answer, began }
    }

    pub fn is_answered(&self) -> bool {
        self.answer.is_answered()
    }

    pub fn wait_out(self) {
        self.answer.wait().ok();
    }
}

impl Stage {
    /// The stage that the config names. Makes no request.
    pub fn new(client: Rc<Client>) -> Self {
        let name = client.connection().stage.clone();
        Self::named(client, name)
    }

    pub fn named(client: Rc<Client>, name: StageName) -> Self {
        Self { client, name, last: RefCell::default(), reached_store: Cell::new(false) }
    }

    pub fn name(&self) -> &StageName {
        &self.name
    }

    /// False only if the last upload failed and certainly stored nothing.
    pub fn may_hold_last_upload(&self) -> bool {
        self.reached_store.get()
    }

    /// Safe to repeat: it replaces a file of the same name. The store verifies a checksum.
    pub fn upload(&self, dir: &str, name: &str, bytes: &[u8]) -> Result<()> {
        self.finish(dir, name, bytes, None).map(drop)
    }

    pub fn start<'a>(&self, dir: &str, name: &str, bytes: &'a [u8]) -> Result<Started<'a>> {
        self.try_start(dir, name, bytes).map_err(|error| self.while_uploading(dir, name, error))
    }

    /// As [`upload`](Self::upload), which may have been started. Returns the time since the file
    /// was last packed.
    pub fn finish<'a>(
        &self,
        dir: &str,
        name: &str,
        bytes: &'a [u8],
        started: Option<Started<'a>>,
    ) -> Result<Duration> {
        self.try_finish(dir, name, bytes, started)
            .map_err(|error| self.while_uploading(dir, name, error))
    }

    fn while_uploading(&self, dir: &str, name: &str, error: Error) -> Error {
        error.during(format!("uploading {}/{dir}{name}", self.name))
    }

    fn try_start<'a>(&self, dir: &str, name: &str, bytes: &'a [u8]) -> Result<Started<'a>> {
        self.client.keep_alive()?;
        let platform = self.client.platform();
        let known = self.last.take().filter(|last| last.dir == dir && platform.now() < last.until);
        let located = known.map_or_else(|| self.locate(dir, name).map(Rc::new), Ok)?;
        let (target, began) = (located.target.borrow(), platform.now());
        self.last.replace(target.cloud.serves_many_files().then(|| located.clone()));
        let parcel = target.pack(platform, name, bytes)?;
        let answer = http::start(platform, parcel.request(target.cloud.as_ref(), platform.now()))?;
        drop(target);
        Ok(Started { located, parcel, answer, began })
    }

    fn try_finish<'a>(
        &self,
        dir: &str,
        name: &str,
        bytes: &'a [u8],
        mut started: Option<Started<'a>>,
    ) -> Result<Duration> {
        self.reached_store.set(false);
        let (platform, mut renewals) = (self.client.platform(), 0);
        loop {
            let Started { located, parcel, answer, began } =
                started.take().map_or_else(|| self.try_start(dir, name, bytes), Ok)?;
            let mut exchange = self.client.exchange();
            exchange.started = Some(answer);
            let outcome = cloud::put(
                platform,
                &mut exchange,
                located.target.borrow_mut().cloud.as_mut(),
                &parcel,
            );
            if !matches!(outcome, Ok(cloud::Outcome::Stored)) {
                self.last.take();
            }
            self.reached_store.update(|earlier| earlier || exchange.in_doubt);
            match outcome? {
                cloud::Outcome::Stored => return Ok(platform.now().saturating_sub(began)),
                // Credentials that were new a moment ago may expire during one slow upload, and
                // stores refuse good ones now and then.
                cloud::Outcome::Denied(_) if renewals < 2 => {
                    renewals += 1;
                    platform.sleep(exchange.backoff(renewals));
                }
                cloud::Outcome::Denied(error) if self.client.connection().external.is_some() => {
                    return Err(error.advise("check `bulk_load.url` and its `storage_options`"));
                }
                cloud::Outcome::Denied(error) => return Err(error.with_kind(Kind::Failed)),
            }
        }
    }

    fn locate(&self, dir: &str, name: &str) -> Result<Located> {
        let now = self.client.platform().now();
        let ask = || Target::internal(&self.client, &self.location(dir), name);
        let target = match (&self.client.connection().external, &self.name) {
            (Some(external), _) => Target::external(external, dir, self.client.platform())?,
            (None, StageName::Named(stage)) => match ask() {
                Err(error) if is_missing(&error) => {
                    let create = format!("CREATE STAGE IF NOT EXISTS {stage}");
                    let created = self.client.create(stage, &create);
                    created.map_err(|error| error.during("creating the stage"))?;
                    ask()?
                }
                other => other?,
            },
            (None, _) => ask()?,
        };
        Ok(Located { dir: dir.to_owned(), until: now + TARGET_REUSE, target: target.into() })
    }

    /// A reference to `dir`, ready for SQL.
    pub fn location(&self, dir: &str) -> String {
        self.name.location(dir)
    }

    /// Removes everything under `dir`.
    pub fn remove(&self, dir: &str) -> Result<()> {
        self.files("REMOVE", dir).map(drop)
    }

    /// The names of the folders directly under `dir`.
    pub fn directories(&self, dir: &str) -> Result<Vec<String>> {
        // LIST puts a stage's name, or an external stage's URL, in front of each path.
        let root = match (&self.client.connection().external, &self.name) {
            (Some(external), _) => format!("/{}/{}{dir}", external.bucket, external.prefix),
            (None, StageName::Named(_)) => format!("/{dir}"),
            (None, _) => dir.to_owned(),
        };
        let folder = |path: &String| Some(path.split_once(&root)?.1.split_once('/')?.0.to_owned());
        let folders: BTreeSet<_> = self.files("LIST", dir)?.iter().filter_map(folder).collect();
        Ok(folders.into_iter().collect())
    }

    pub fn has_files(&self, dir: &str) -> Result<bool> {
        self.files("LIST", dir).map(|paths| !paths.is_empty())
    }

    /// The paths that LIST or REMOVE names. A stage that was never made has no files.
    fn files(&self, verb: &str, dir: &str) -> Result<Vec<String>> {
        let is_made_on_demand =
            matches!(self.name, StageName::Named(_)) && self.client.connection().external.is_none();
        match self.client.run(&Statement::new(format!("{verb} {}", self.location(dir)))) {
            Ok(rows) => Ok((0..rows.rows.len())
                .filter_map(|row| rows.get(row, "name"))
                .map(String::from)
                .collect()),
            Err(error) if is_made_on_demand && is_missing(&error) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// Whether committed files are to stay in the stage.
    pub fn keeps_files(&self) -> bool {
        self.client.connection().external.as_ref().is_some_and(|external| !external.purge)
    }
}
