//! Gives one page to a writer, and accounts for each of its records.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::dead_letters::LetterFile;
use crate::config::Config;
use crate::page::{Error, Letter, Page, Result, Verdict};
use crate::sandbox::{Activity, Load, Sink, Writer};

/// How many rejected records a dry run shows.
const MAX_SHOWN_REJECTS: usize = 5;

/// What a worker thread needs.
pub(super) struct Desk {
    sink: Sink,
    skip_bad: bool,
    letters: Option<Arc<LetterFile>>,
    /// The config names the table, so a source's name does not.
    has_table: bool,
    dry_rejects: AtomicUsize,
    interrupt: CancellationToken,
    /// Of all the writers.
    pub activity: watch::Sender<Activity>,
}

#[derive(Default)]
pub(super) struct Tally {
    pub accepted: u64,
    pub skipped: u64,
    pub rejected: u64,
    pub bytes: u64,
}

impl Desk {
    pub fn new(
        sink: Sink,
        config: &Config,
        letters: Option<Arc<LetterFile>>,
        interrupt: CancellationToken,
    ) -> Self {
        let skip_bad = config.dead_letters.path.is_some();
        let has_table = config.sink.get("table").is_some_and(|table| !table.is_null());
        Self {
            sink,
            skip_bad,
            letters,
            has_table,
            dry_rejects: AtomicUsize::new(0),
            interrupt,
            activity: watch::Sender::default(),
        }
    }

    pub fn open<'w>(&self, writer: &'w mut Option<Writer>) -> Result<&'w mut Writer> {
        let (interrupt, activity) = (self.interrupt.clone(), self.activity.clone());
        let open = || Writer::open(&self.sink, self.skip_bad, interrupt, activity);
        let open = writer.take().map_or_else(open, Ok)?;
        Ok(writer.insert(open))
    }

    pub fn write(
        &self,
        writer: &mut Option<Writer>,
        load: &Load,
        sequence: u64,
        page: Page,
    ) -> Result<Tally> {
        let mut tally = Tally { bytes: page.input_bytes() as u64, ..Tally::default() };
        let mut refused = Vec::new();
        for (&index, verdict) in &page.verdicts {
            match verdict {
                Verdict::Skip => tally.skipped += 1,
                Verdict::Reject(reason) if self.skip_bad => refused.push((index, reason.clone())),
                Verdict::Reject(reason) => {
                    return Err(Error::bad_data(reason).at(&page.source, page.line(index as usize)));
                }
            }
        }
        let mut letters = Letter::all(&page, refused)?;
        let mut page = page.without_verdicts()?;

        // Records that no route could be found for have all been dealt with by now.
        let unrouted =
            page.is_empty() && page.route.is_empty() && !self.sink.expressions().is_empty();
        if !unrouted {
            let written = self.open(writer)?.write(load, sequence, &mut page)?;
            tally.accepted = written.accepted.into();
            tally.skipped += u64::from(written.skipped);
            let rejects =
                written.rejects.into_iter().map(|reject| (reject.index, reject.fault.message));
            letters.extend(Letter::all(&page, rejects.collect())?);
        }

        tally.rejected = letters.len() as u64;
        letters.sort_by_key(|letter| letter.line);
        if self.has_table {
            // Loaded again without a table, they would go to a new one, named after their source.
            letters.iter_mut().for_each(|letter| letter.name = None);
        }
        match &self.letters {
            Some(file) => file.append(&letters)?,
            None if self.skip_bad && self.sink.is_dry_run() => {
                let before = self.dry_rejects.fetch_add(letters.len(), Ordering::Relaxed);
                let shown = letters.iter().take(MAX_SHOWN_REJECTS.saturating_sub(before));
                for Letter { source, line, reason, .. } in shown {
                    tracing::warn!("{source}:{line} would be rejected: {reason}");
                }
            }
            None if self.skip_bad || letters.is_empty() => {}
            None => {
                return Err(Error::failed("the component rejected records without being asked"));
            }
        }
        Ok(tally)
    }
}
