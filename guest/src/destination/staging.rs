//! Puts rows where a commit can read them: in a file, or in a work table.

use std::collections::VecDeque;

use super::Destination;
use super::leftovers::folder;
use crate::base::{Error, Kind, LoadId, Result};
use crate::columns::Rows;
use crate::config::{Config, Method};
use crate::encode::json::{self, Chunk};
use crate::part::StagedFile;
use crate::snowflake::{Once, Statement};
use crate::sql::{SPOOL_COLUMNS, ddl, spool_insert};

/// Snowflake cannot retry a statement that passes 1 MB with its binds. This leaves room for the SQL.
pub(super) const REQUEST_BYTES: usize = 950_000;
/// Few enough that their SQL fits in that room.
const TAGS_PER_INSERT: usize = 100;

/// Whether so many rows, which are so long as JSON, may travel with the statement that loads them.
pub fn fits_one_request(config: &Config, rows: u64, bytes: u64) -> bool {
    let (most_rows, most_bytes) = request_limits(config);
    config.load.method != Method::Copy && rows <= most_rows && bytes <= most_bytes as u64
}

fn request_limits(config: &Config) -> (u64, usize) {
    let sized_by_user = config.load.method == Method::Insert && config.load.batch_size.is_some();
    let most_rows = config.load.batch_size.filter(|rows| *rows > 0).map_or(u64::MAX, u64::from);
    (most_rows, if sized_by_user { usize::MAX } else { REQUEST_BYTES })
}

/// Rows on their way to the load's work table. After an error, sending carries on where it stopped.
pub struct Spool {
    /// Tells these rows from those of other tables and writers.
    pub tag: String,
    queue: VecDeque<(String, Chunk)>,
    sent: u64,
    resumed: bool,
}

impl Spool {
    pub fn new(destination: &Destination) -> Self {
        Self { tag: destination.random_name(), queue: VecDeque::new(), sent: 0, resumed: false }
    }

    pub fn enqueue(&mut self, config: &Config, rows: &Rows<'_>) {
        self.enqueue_as(config, &self.tag.clone(), rows);
    }

    /// Rows under different tags may share a statement.
    pub(super) fn enqueue_as(&mut self, config: &Config, tag: &str, rows: &Rows<'_>) {
        let (most_rows, most_bytes) = request_limits(config);
        let chunks = json::chunks(rows, most_rows, most_bytes);
        self.queue.extend(chunks.into_iter().map(|chunk| (tag.to_owned(), chunk)));
    }

    /// How many chunks the next statement takes.
    fn next_count(&self, config: &Config) -> usize {
        let ((most_rows, most_bytes), mut rows, mut bytes) = (request_limits(config), 0, 0);
        let mut last_tag = None;
        let fitting = self.queue.iter().take(TAGS_PER_INSERT).take_while(|(tag, chunk)| {
            (rows, bytes) = (rows + chunk.rows, bytes + chunk.json.len());
            last_tag.replace(tag) != Some(tag) && rows <= most_rows && bytes <= most_bytes
        });
        fitting.count().max(1)
    }

    pub fn send(&mut self, destination: &Destination, load: &LoadId) -> Result<()> {
        let table = destination.spool_table(load);
        if self.sent == 0 && !self.queue.is_empty() {
            destination.create(&table, &ddl::create_work_table(&table, SPOOL_COLUMNS))?;
        }
        while !self.queue.is_empty() {
            let chunks = self.queue.range(..self.next_count(&destination.config));
            let (count, rows) =
                (chunks.len(), chunks.clone().map(|(_, chunk)| chunk.rows).sum::<u64>());
            let seed = format!("{load}/{}/{}", self.tag, self.sent);
            let once = Some(Once { seed, resumed: std::mem::replace(&mut self.resumed, true) });
            let statement = Statement {
                sql: spool_insert(&table, count),
                binds: chunks.flat_map(|(tag, chunk)| [tag.clone(), chunk.json.clone()]).collect(),
                once,
            };
            // Whatever became of these rows, none has reached the user's table.
            let harmless = |error: Error| match error.kind {
                Kind::UnknownOutcome => error.with_kind(Kind::Retryable),
                _ => error,
            };
            let reply = destination
                .client()?
                .run(&statement)
                .map_err(|error| harmless(error).during("staging rows"))?;
            if reply.affected() != rows {
                let message = format!("Snowflake staged {} rows of {rows}", reply.affected());
                return Err(Error { query_id: Some(reply.query_id), ..Error::failed(message) });
            }
            self.queue.drain(..count);
            (self.sent, self.resumed) = (self.sent + 1, false);
            if reply.interrupted {
                return Err(Error::failed("interrupted"));
            }
        }
        Ok(())
    }
}

impl Destination {
    /// Gets ready for an upload, if rows of this size are likely to need one.
    pub fn expect_rows(&self, bytes: usize) {
        let has_files = matches!(self.config.load.method, Method::Auto | Method::Copy);
        if let Ok(client) = self.client()
            && client.connection().external.is_none()
            && has_files
            && bytes > REQUEST_BYTES
        {
            client.expect_put();
        }
    }

    pub fn upload_file(&self, load: &LoadId, file: &[u8], rows: u64) -> Result<StagedFile> {
        let staged = self.name_file(file, rows);
        self.stage()?.upload(&folder(load), &staged.name, file)?;
        Ok(staged)
    }

    pub(super) fn name_file(&self, file: &[u8], rows: u64) -> StagedFile {
        StagedFile {
            name: format!("{}.parquet", self.random_name()),
            rows,
            bytes: file.len() as u64,
        }
    }
}
