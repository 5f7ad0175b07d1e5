//! Follows queued files until their pipes report on them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::some_of;
use crate::base::{Error, Kind, Result, TableName};
use crate::http::Exchange;
use crate::snowflake::Client;
use crate::snowflake::snowpipe::{FileReport, Pipe};

/// Between commits, a pipe is asked at most this often.
const WATCH_PERIOD: Duration = Duration::from_secs(10);
const FIRST_WAIT: Duration = Duration::from_millis(100);
/// A report reaches ten minutes back. After a longer gap, the history fills in.
const REPORT_REACH: Duration = Duration::from_secs(9 * 60);
/// Snowflake throttles scans of the history.
const HISTORY_PERIOD: Duration = Duration::from_secs(60);
/// Allows for a clock that is ahead of Snowflake's.
const HISTORY_MARGIN: Duration = Duration::from_secs(5 * 60);
/// How long to wait with no file finishing, unless `poll_timeout` says. A paused pipe never loads.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
/// Past this many, the next commit waits. A report has room for no more.
const MAX_PENDING: usize = 10_000;

#[derive(Default)]
pub struct Pipes {
    watched: BTreeMap<TableName, Watched>,
    /// Records of files that were loaded, since the last `settle`. `None` until a pipe is used.
    loaded: Option<u64>,
}

struct Watched {
    /// Each path's records.
    pending: BTreeMap<String, u64>,
    mark: Option<String>,
    last_report: Duration,
    last_history: Duration,
    /// The start of a time whose events may have been missed.
    gap_from: Option<Duration>,
}

impl Pipes {
    /// `files` are paths with their records.
    pub fn queue(
        &mut self,
        client: &Client,
        exchange: &mut Exchange,
        name: &TableName,
        request_id: Option<&str>,
        files: Vec<(String, u64)>,
    ) -> Result<()> {
        let (now, request_id) =
            (client.platform().now(), request_id.map_or_else(|| client.new_uuid(), String::from));
        let paths: Vec<_> = files.iter().map(|(path, _)| path.as_str()).collect();
        Pipe { client, name }.insert_files(exchange, &request_id, &paths)?;
        let fresh = || Watched {
            pending: BTreeMap::new(),
            mark: None,
            last_report: now,
            last_history: Duration::ZERO,
            gap_from: None,
        };
        self.watched.entry(name.clone()).or_insert_with(fresh).pending.extend(files);
        self.loaded.get_or_insert(0);
        Ok(())
    }

    /// Fails if a file of an earlier commit did not load.
    pub fn watch(&mut self, client: &Client) -> Result<()> {
        match self.read_reports(client, WATCH_PERIOD) {
            // The files are still followed, and the next look may work.
            Err(error) if error.kind == Kind::Retryable => Ok(()),
            read => read,
        }?;
        self.wait(client, MAX_PENDING)
    }

    pub fn settle(&mut self, client: &Client) -> Result<Option<u64>> {
        self.wait(client, 0).map(|()| self.loaded.take())
    }

    fn pending(&self) -> usize {
        self.watched.values().map(|watched| watched.pending.len()).sum()
    }

    fn wait(&mut self, client: &Client, until_pending: usize) -> Result<()> {
        let (platform, patience) =
            (client.platform(), client.connection().poll_timeout.unwrap_or(PATIENCE));
        let (mut delay, mut last_news) = (FIRST_WAIT, platform.now());
        while let pending = self.pending()
            && pending > until_pending
        {
            if platform.now() >= last_news + patience {
                let silence = format!(
                    "no report came for {} s (`poll_timeout`); is the pipe paused?",
                    patience.as_secs()
                );
                return Err(self.unconfirmed(Error::failed(silence)));
            }
            platform.sleep(delay);
            delay = (delay * 3 / 2).min(WATCH_PERIOD);
            self.read_reports(client, Duration::ZERO).map_err(|error| match error.kind {
                Kind::Retryable => self.unconfirmed(error),
                _ => error,
            })?;
            if self.pending() < pending {
                last_news = platform.now();
            }
        }
        Ok(())
    }

    fn unconfirmed(&self, error: Error) -> Error {
        let paths =
            some_of(self.watched.values().flat_map(|watched| watched.pending.keys().cloned()));
        error
            .with_kind(Kind::UnknownOutcome)
            .during(format!("these files are queued, but not known to be loaded: {paths}"))
    }

    /// Asks the pipes that were last asked at least `period` ago.
    fn read_reports(&mut self, client: &Client, period: Duration) -> Result<()> {
        let now = client.platform().now();
        let due = self
            .watched
            .iter()
            .filter(|(_, watched)| now.saturating_sub(watched.last_report) >= period);
        for name in due.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            let Some(watched) = self.watched.get_mut(&name) else { continue };
            let events = match watched.events(&Pipe { client, name: &name }, now) {
                Err(error) if matches!(error.kind, Kind::Retryable | Kind::TokenExpired) => {
                    return Err(error);
                }
                Err(error) => return Err(self.unconfirmed(error)),
                Ok(events) => events,
            };
            // Events can repeat, and can be about the files of others.
            let mut faults = Vec::new();
            for event in events.into_iter().filter(|event| event.status != "LOAD_IN_PROGRESS") {
                match watched.pending.remove(&event.path).map(|records| check(&event, records)) {
                    Some(Ok(records)) => *self.loaded.get_or_insert(0) += records,
                    Some(Err(fault)) => faults.push(fault),
                    None => {}
                }
            }
            if !faults.is_empty() {
                return Err(Error::failed(format!(
                    "the pipe {} {}",
                    name.label(),
                    some_of(faults.into_iter())
                )));
            }
        }
        self.watched.retain(|_, watched| !watched.pending.is_empty());
        Ok(())
    }
}

impl Watched {
    fn events(&mut self, pipe: &Pipe<'_>, now: Duration) -> Result<Vec<FileReport>> {
        let report = pipe.insert_report(self.mark.as_deref())?;
        if report.has_gap() || now > self.last_report + REPORT_REACH {
            self.gap_from.get_or_insert(self.last_report);
        }
        let mut events = report.files;
        if let Some(from) = self.gap_from.filter(|_| now >= self.last_history + HISTORY_PERIOD) {
            events.extend(pipe.load_history(from.saturating_sub(HISTORY_MARGIN))?);
            (self.gap_from, self.last_history) = (None, now);
        }
        (self.mark, self.last_report) = (report.next_begin_mark, now);
        Ok(events)
    }
}

/// A pipe may make several rows of one record, so only too few are a fault.
fn check(event: &FileReport, records: u64) -> Result<u64, String> {
    let inserted = event.rows_inserted.unwrap_or(0);
    if event.status == "LOADED" && inserted >= records {
        return Ok(records);
    }
    let cause = event
        .first_error
        .as_deref()
        .or(event.system_error.as_deref())
        .unwrap_or("it gave no reason");
    Err(format!(
        "loaded {inserted} of the {records} records in {} ({}): {cause}",
        event.path, event.status
    ))
}
