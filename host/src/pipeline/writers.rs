//! The instances that turn pages into parts.

use std::mem::take;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::dead_letters::LetterFile;
use super::desk::{Desk, Tally};
use super::{Summary, new_load};
use crate::config::Config;
use crate::page::{Body, Error, ErrorKind, Page, Result};
use crate::sandbox::{Activity, Sink, Writer, off_thread};
use crate::source::MAX_GROUP_BYTES;

/// Each instance holds a file that is being built, so their number bounds memory.
const MAX_DEFAULT_WORKERS: usize = 8;

/// A new instance costs a login and fresh memory, which a shorter wait does not pay for. On busy
/// cores, a first request may take nearly as long over the quickest link.
const LEAST_PATIENCE: Duration = Duration::from_millis(35);
/// A wait that is longer is no matter of chance.
const MOST_PATIENCE: Duration = Duration::from_millis(500);

/// The size of the files that a writer builds from records.
const USUAL_ROOM: usize = 8 << 20;

/// Tells whoever offered a page what became of it.
pub(super) type Reply = oneshot::Sender<Result<()>>;

pub(super) struct Done {
    writer: Option<Writer>,
    sequence: u64,
    outcome: Result<Tally>,
}

pub(super) struct Writers {
    desk: Arc<Desk>,
    /// Writers that hold nothing of the open load.
    fresh: Vec<Writer>,
    /// Writers that hold some of it, the most recent last.
    filling: Vec<Writer>,
    busy: JoinSet<Done>,
    /// Writers that are staging the rest of what they hold.
    preparing: JoinSet<(Result<Vec<u8>>, Writer)>,
    /// The failure of the earliest page.
    failure: Option<(u64, Error)>,
    most: usize,
    most_computing: usize,
    page_bytes: u64,
    /// The size of the open load, known or seen so far.
    weight: u64,
    /// About the largest file that these writers have had to stage.
    room: Option<usize>,
    /// Those of the open load's writers that have been closed.
    parts: Vec<Vec<u8>>,
}

impl Writers {
    pub fn new(
        sink: Sink,
        config: &Config,
        letters: Option<Arc<LetterFile>>,
        interrupt: CancellationToken,
    ) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let workers = config.workers.map(NonZero::get);
        Self {
            desk: Arc::new(Desk::new(sink, config, letters, interrupt)),
            fresh: Vec::new(),
            filling: Vec::new(),
            busy: JoinSet::new(),
            preparing: JoinSet::new(),
            failure: None,
            most: workers.unwrap_or((2 * cores).min(MAX_DEFAULT_WORKERS)),
            most_computing: workers.unwrap_or(cores),
            page_bytes: config.input.page_bytes.0.clamp(1, 1 << 20),
            weight: 0,
            room: None,
            parts: Vec::new(),
        }
    }

    pub fn expect(&mut self, bytes: u64) {
        self.weight = self.weight.max(bytes);
    }

    /// Each writer costs a login and a file, so a small load gets few. Beyond one for each core,
    /// a new one starts only while one waits for the network.
    fn has_room(&self, waiting: usize) -> bool {
        let deserved =
            usize::try_from(1 + self.weight / (2 * self.page_bytes)).unwrap_or(usize::MAX);
        let has_idle = !self.filling.is_empty() || !self.fresh.is_empty();
        self.busy.len() < self.most.min(deserved)
            && (has_idle || self.busy.len() < self.most_computing + waiting)
    }

    /// Waits until another writer may start, and fewer than `most` are busy. Fails if a page has.
    async fn make_room(&mut self, most: usize, summary: &mut Summary) -> Result<()> {
        let (mut activity, mut patience) = (self.desk.activity.subscribe(), None);
        loop {
            while let Some(done) = self.next().now_or_never() {
                self.collect(done, summary);
            }
            if self.failure.is_some() {
                return self.drain(summary).await;
            }
            let Activity { waiting, waited, computed } = *activity.borrow_and_update();
            let now = Instant::now();
            // A long load meets a slow upload by chance, so waits must make a third of all its time.
            let lacking = (computed / 2).saturating_sub(waited);
            // One extra writer covers the others' logins. More pay only where waits are long.
            let is_first_extra = self.busy.len() <= self.most_computing;
            let least = LEAST_PATIENCE * if is_first_extra { 1 } else { 3 };
            let end = now + lacking.clamp(least, MOST_PATIENCE);
            patience = (waiting > 0).then(|| patience.unwrap_or(end));
            let is_patient = patience.is_some_and(|end| now < end);
            if self.has_room(if is_patient { 0 } else { waiting }) && self.busy.len() < most {
                return Ok(());
            }
            tokio::select! {
                done = self.next() => { self.collect(done, summary); }
                _ = activity.changed() => {}
                () = sleep_until(patience.unwrap_or(now)), if is_patient => {}
            }
        }
    }

    /// Why the sink cannot take this page of Parquet undecoded, if it cannot.
    pub async fn needs_decoding(
        &mut self,
        load: &str,
        page: Page,
        summary: &mut Summary,
    ) -> Result<Option<String>> {
        self.make_room(usize::MAX, summary).await?;
        let mut writer = self.filling.pop().or_else(|| self.fresh.pop());
        let (desk, load) = (self.desk.clone(), load.to_owned());
        let (reason, writer) = off_thread(move || {
            (desk.open(&mut writer).and_then(|writer| writer.needs_decoding(&load, &page)), writer)
        })
        .await;
        self.filling.extend(writer.filter(Writer::is_alive));
        reason
    }

    /// An instance never gives memory back. So when files of quite another size are to be staged,
    /// which changes how many writers can work at once, those that there are make way for new ones.
    async fn resize(&mut self, room: usize, load: &str, summary: &mut Summary) -> Result<()> {
        let old = *self.room.get_or_insert(room);
        if 2 * old.max(room) <= 3 * old.min(room) {
            return Ok(());
        }
        self.drain(summary).await?;
        let weight = self.weight;
        self.parts = self.prepare(load).await?;
        (self.weight, self.room) = (weight, Some(room));
        join_all(self.take_idle().into_iter().map(|writer| off_thread(|| writer.close()))).await;
        Ok(())
    }

    /// Returns once a writer has started on the page, or an earlier page has failed.
    pub async fn write(
        &mut self,
        load: &str,
        sequence: u64,
        page: Page,
        reply: Option<Reply>,
        summary: &mut Summary,
    ) -> Result<()> {
        let (most, room) = match page.body() {
            // Together, row groups may take as much memory as the largest may alone.
            Body::Parquet(groups) => {
                ((MAX_GROUP_BYTES / groups.bytes().max(groups.largest)).max(1), groups.largest)
            }
            _ => (usize::MAX, 0),
        };
        self.resize(room.max(USUAL_ROOM), load, summary).await?;
        self.make_room(most, summary).await?;
        self.weight += (page.body().bytes() as u64).max(self.page_bytes / 16);
        let mut writer = self.filling.pop().or_else(|| self.fresh.pop());
        let (desk, load) = (self.desk.clone(), load.to_owned());
        self.busy.spawn_blocking(move || {
            let mut outcome = desk.write(&mut writer, &load, sequence, page);
            if let Some(reply) = reply {
                reply.send(outcome.as_ref().map(|_| ()).map_err(Clone::clone)).ok();
                if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::BadData) {
                    outcome = Ok(Tally::default());
                }
            }
            Done { writer, sequence, outcome }
        });
        Ok(())
    }

    /// Waits for a page to be done, for ever if none is being written.
    pub async fn next(&mut self) -> Done {
        let Some(done) = self.busy.join_next().await else { return std::future::pending().await };
        done.expect("a worker does not panic")
    }

    /// Gives the load's failure, if it has one by now.
    pub fn collect(&mut self, done: Done, summary: &mut Summary) -> Option<&Error> {
        self.filling.extend(done.writer.filter(Writer::is_alive));
        match done.outcome {
            Ok(Tally { accepted, skipped, rejected, bytes }) => {
                summary.read += accepted + skipped + rejected;
                summary.skipped += skipped;
                summary.rejected += rejected;
                summary.bytes += bytes;
            }
            Err(_) if self.failure.as_ref().is_some_and(|(first, _)| *first < done.sequence) => {}
            Err(error) => self.failure = Some((done.sequence, error)),
        }
        self.failure.as_ref().map(|(_, error)| error)
    }

    /// Waits for every page. The error is the earliest page's, however the work was shared.
    pub async fn drain(&mut self, summary: &mut Summary) -> Result<()> {
        while !self.busy.is_empty() {
            let done = self.next().await;
            self.collect(done, summary);
        }
        self.failure.take().map_or(Ok(()), |(_, error)| Err(error))
    }

    /// As [`drain`](Self::drain), when no page of the load is to follow. A writer that is done
    /// stages the rest of its rows, while the last pages' uploads go on.
    pub async fn wind_up(&mut self, load: &str, summary: &mut Summary) -> Result<()> {
        while !self.busy.is_empty() && self.failure.is_none() {
            self.start_preparing(load);
            let done = self.next().await;
            self.collect(done, summary);
        }
        self.drain(summary).await
    }

    fn start_preparing(&mut self, load: &str) {
        for mut writer in take(&mut self.filling) {
            let load = load.to_owned();
            self.preparing.spawn_blocking(move || (writer.prepare(&load), writer));
        }
    }

    async fn prepared(&mut self) -> Vec<Result<Vec<u8>>> {
        let prepared = take(&mut self.preparing).join_all().await;
        let (parts, writers): (_, Vec<_>) = prepared.into_iter().unzip();
        self.fresh.extend(writers.into_iter().filter(Writer::is_alive));
        parts
    }

    /// Has all writers stage what they hold, at once. Call it when every page is done.
    pub async fn prepare(&mut self, load: &str) -> Result<Vec<Vec<u8>>> {
        self.reset_measures();
        self.start_preparing(load);
        let parts = self.prepared().await;
        take(&mut self.parts).into_iter().map(Ok).chain(parts).collect()
    }

    /// Gives up the open load, and waits until nothing more of it can be staged.
    pub async fn forget(&mut self) {
        self.prepared().await;
        let writers = self.filling.drain(..).chain(self.fresh.drain(..));
        let give_up = |mut writer: Writer| {
            off_thread(move || {
                writer.give_up(&new_load());
                writer
            })
        };
        self.fresh = join_all(writers.map(give_up)).await;
        self.fresh.retain(Writer::is_alive);
        self.reset_measures();
        self.parts.clear();
    }

    fn reset_measures(&mut self) {
        self.weight = 0;
        self.desk.activity.send_modify(|all| (all.waited, all.computed) = Default::default());
    }

    pub fn take_idle(&mut self) -> Vec<Writer> {
        take(&mut self.fresh)
    }
}
