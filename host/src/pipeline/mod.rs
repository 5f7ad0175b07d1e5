//! Takes pages, spreads them over writers, and lands them in commits.

mod commits;
mod cutter;
mod dead_letters;
mod desk;
mod feed;
mod inputs;
mod reading;
mod resume;
mod shared;
mod summary;
mod writers;

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use feed::Feed;
pub use shared::SharedLoad;
pub use summary::Summary;

use crate::config::{Config, Tolerance};
use crate::page::{Body, Checkpoint, Error, ErrorKind, Page, Result};
use crate::sandbox::{Policy, Receipt, Sandbox, Sink, off_thread};
use commits::Commits;
use dead_letters::LetterFile;
use writers::{Reply, Writers};

/// A session that is not closed expires by itself, so closing is not worth a long wait.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);

/// Writers log out while the last commit runs. They wait this long, or they would take the open
/// connections and leave the commit to make a new one.
const COMMIT_HEAD_START: Duration = Duration::from_millis(50);

/// Pages are pushed in, and all those since the last commit land together or not at all.
///
/// When a method fails, the open commit has been aborted and its pages are gone. The pipeline can
/// then be used again. Let each call finish; to stop one early, use [`interrupt`](Self::interrupt).
pub struct Pipeline {
    sink: Sink,
    writers: Writers,
    commits: Commits,
    /// The name of the open commit's work, once it has a page.
    load: Option<String>,
    /// Rises across commits, so that the order of changes does too.
    sequence: u64,
    letters: Option<Arc<LetterFile>>,
    max_rejected: Option<Tolerance>,
    page_bytes: u64,
    pushed_bytes: u64,
    summary: Summary,
    interrupt: CancellationToken,
    closing: JoinSet<()>,
}

impl Pipeline {
    /// Checks the config, under the policy that it gives itself. It makes no request.
    pub async fn open(sandbox: &Sandbox, config: &Config) -> Result<Self> {
        Self::new(Sink::new(sandbox, config, &Policy::of_owner(config)).await?, config)
    }

    /// Takes `scope`, `workers` and `dead_letters` from the config. No instance starts until there
    /// is work, and the scope is opened, fencing its last writer, when it is first needed.
    pub fn new(sink: Sink, config: &Config) -> Result<Self> {
        let (traits, scope) = (sink.traits(), config.scope()?);
        if scope.is_some() && !traits.resumable {
            return Err(Error::config("this method cannot resume, so it takes no scope"));
        }
        let letters = config.dead_letters.path.as_deref();
        if letters.is_some() && traits.whole_input {
            return Err(Error::config("this mode needs every record, so it takes no dead letters"));
        }
        if letters.is_none() && config.dead_letters.max.is_some() {
            return Err(Error::config("dead_letters.max needs --dead-letters FILE"));
        }
        let for_real = !sink.is_dry_run();
        let letters = letters.filter(|_| for_real).map(LetterFile::open).transpose()?.map(Arc::new);
        let interrupt = CancellationToken::new();
        Ok(Self {
            writers: Writers::new(sink.clone(), config, letters.clone(), interrupt.clone()),
            commits: Commits::new(sink.clone(), scope.filter(|_| for_real), interrupt.clone()),
            sink,
            load: None,
            sequence: 0,
            letters,
            max_rejected: config.dead_letters.max,
            page_bytes: config.input.page_bytes.0,
            pushed_bytes: 0,
            summary: Summary::default(),
            interrupt,
            closing: JoinSet::new(),
        })
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Cancelling it makes the present call and all later ones give up, and clean up.
    pub fn interrupt(&self) -> CancellationToken {
        self.interrupt.clone()
    }

    /// The token of the scope's last commit that had one. It is an error to ask without a scope.
    pub async fn last_token(&mut self) -> Result<Option<String>> {
        if !self.commits.is_scoped() {
            return Err(Error::config("only a pipeline with a scope has a token"));
        }
        let token = self.commits.ask(&mut self.summary, |committer| committer.last_token()).await;
        self.or_abort(token).await
    }

    /// Which of these keys the scope's commits have recorded, with the last value of each.
    pub async fn recorded(&mut self, keys: Vec<String>) -> Result<Vec<(String, String)>> {
        if !self.commits.is_scoped() || keys.is_empty() {
            return Ok(Vec::new());
        }
        let found = self.commits.ask(&mut self.summary, move |committer| committer.recorded(&keys));
        let found = found.await;
        self.or_abort(found).await
    }

    /// Forgets the scope's token, ledger and destination.
    pub async fn reset(&mut self) -> Result<()> {
        self.commits.ask(&mut self.summary, |committer| committer.reset()).await
    }

    /// Adds a page to the open commit. It returns once a writer has the page, so a fault in it is
    /// reported by a later call. It waits while all writers are busy.
    pub async fn push(&mut self, page: Page) -> Result<()> {
        let pushed = self.write(page, None).await;
        self.or_abort(pushed).await
    }

    /// As [`push`](Self::push), but bad data fails this page alone, and the commit goes on without
    /// it. The future that it returns says whether the page is in the commit.
    pub async fn offer(&mut self, page: Page) -> Result<impl Future<Output = Result<()>> + use<>> {
        let (reply, verdict) = oneshot::channel();
        let pushed = self.write(page, Some(reply)).await;
        self.or_abort(pushed).await?;
        Ok(async { verdict.await.unwrap_or_else(|_| Err(Error::interrupted())) })
    }

    async fn needs_decoding(&mut self, page: Page) -> Result<Option<String>> {
        let load = self.load.get_or_insert_with(new_load);
        self.writers.needs_decoding(load, page, &mut self.summary).await
    }

    async fn write(&mut self, page: Page, reply: Option<Reply>) -> Result<()> {
        self.check(false)?;
        if !page.changes.is_empty() && self.letters.is_some() {
            return Err(Error::config("a dead letter cannot hold a record's change; use op_field"));
        }
        if matches!(page.body(), Body::ArrowStream { .. }) && self.letters.is_some() {
            return Err(Error::config("a dead letter cannot hold a row of an undecoded stream"));
        }
        if matches!(page.body(), Body::Messages(_)) && !self.sink.traits().messages {
            return Err(Error::config("this method takes records, not lines; try --method files"));
        }
        // A sweep costs requests, which would be much of a small load's time.
        self.pushed_bytes += page.body().bytes() as u64;
        if self.pushed_bytes > self.page_bytes
            || self.commits.is_scoped()
            || self.summary.commits > 0
        {
            self.commits.sweep();
        }
        let load = self.load.get_or_insert_with(new_load);
        let sequence = self.sequence;
        self.sequence += page.len().max(1) as u64;
        self.writers.write(load, sequence, page, reply, &mut self.summary).await
    }

    /// Whether the open commit may go on.
    fn check(&mut self, complete: bool) -> Result<()> {
        if self.interrupt.is_cancelled() {
            return Err(Error::interrupted());
        }
        self.commits.poll(&mut self.summary)?;
        dead_letters::check(self.max_rejected, &self.summary, complete)
    }

    /// Lands the pages pushed since the last commit, together with the checkpoint, which needs a
    /// scope. On return they are durable, or queued if the sink's commits are not atomic.
    pub async fn commit(&mut self, checkpoint: Checkpoint) -> Result<Receipt> {
        let started = self.start(checkpoint).await;
        self.or_abort(started).await?;
        let landed = self.wait().await;
        self.or_abort(landed).await
    }

    /// As [`commit`](Self::commit), but it leaves the commit running so that the next can be staged.
    pub async fn start_commit(&mut self, checkpoint: Checkpoint) -> Result<()> {
        // Writers have to see the table that the first commit makes.
        if self.summary.commits == 0 {
            return self.commit(checkpoint).await.map(|_| ());
        }
        let started = self.start(checkpoint).await;
        self.or_abort(started).await
    }

    /// The last commit. It also waits until all that was only queued has landed.
    pub async fn finish(&mut self, checkpoint: Checkpoint) -> Result<()> {
        let started = self.start(checkpoint).await;
        self.or_abort(started).await?;
        if let Ok(Err(error)) = tokio::time::timeout(COMMIT_HEAD_START, self.wait()).await {
            return Err(self.abort(error).await);
        }
        self.close_writers();
        let landed = self.wait().await;
        self.or_abort(landed).await?;
        self.commits.settle(&mut self.summary).await
    }

    async fn start(&mut self, checkpoint: Checkpoint) -> Result<()> {
        if self.load.is_none() && checkpoint.is_empty() {
            return Ok(());
        }
        if !checkpoint.is_empty() && !self.commits.is_scoped() {
            return Err(Error::config("a token or ledger entry needs a scope"));
        }
        let load = self.load.get_or_insert_with(new_load).clone();
        self.writers.wind_up(&load, &mut self.summary).await?;
        self.check(true)?;
        let letters = self.letters.clone();
        let (parts, ready, synced) = tokio::join!(
            self.writers.prepare(&load),
            self.commits.make_ready(&mut self.summary),
            async { off_thread(move || letters.map_or(Ok(()), |file| file.sync())).await },
        );
        let parts = ready.and(synced).and(parts)?;
        self.check(true)?;

        if self.sink.is_dry_run() {
            let plan =
                self.commits.ask(&mut self.summary, move |committer| committer.explain(&parts));
            let plan = plan.await?;
            self.summary.plan.get_or_insert_default().push_str(&plan);
        } else {
            self.commits.start(load, parts, checkpoint);
        }
        self.load = None;
        Ok(())
    }

    /// Waits for the running commits, and gives the last one's receipt.
    async fn wait(&mut self) -> Result<Receipt> {
        let mut receipt = Receipt { rows: 0, details_json: "{}".to_owned() };
        while !self.commits.is_idle() {
            receipt = self.commits.wait_for_one(&mut self.summary).await?;
        }
        Ok(receipt)
    }

    /// Waits until work in the background fails, for a caller who is idle. It may be cancelled.
    /// Pass the error to [`abort`](Self::abort).
    pub async fn failure(&mut self) -> Error {
        loop {
            let failure = tokio::select! {
                done = self.writers.next() => self.writers.collect(done, &mut self.summary).cloned(),
                ended = self.commits.next() => self.commits.collect(ended, &mut self.summary).err(),
            };
            if let Some(error) = failure {
                return error;
            }
        }
    }

    async fn or_abort<T>(&mut self, result: Result<T>) -> Result<T> {
        match result {
            Ok(value) => Ok(value),
            Err(cause) => Err(self.abort(cause).await),
        }
    }

    /// Drops the open commit because of `cause`, and removes what it staged. Running commits are
    /// waited for. It returns the error to report, which is theirs if that is the graver.
    pub async fn abort(&mut self, mut cause: Error) -> Error {
        let gravity = |error: &Error| match error.kind {
            ErrorKind::Unknown => 2,
            ErrorKind::Fenced => 1,
            _ => 0,
        };
        // Whatever was still running came before the cause, so it wins a tie.
        let mut consider = |earlier: Result<()>| match earlier {
            Err(error) if gravity(&error) >= gravity(&cause) => cause = error,
            _ => {}
        };
        consider(self.writers.drain(&mut self.summary).await);
        self.writers.forget().await;
        while !self.commits.is_idle() {
            consider(self.commits.wait_for_one(&mut self.summary).await.map(|_| ()));
        }
        if let Some(load) = self.load.take().filter(|_| !self.sink.is_dry_run()) {
            consider(self.commits.abort(load).await);
        }
        while self.closing.try_join_next().is_some() {}
        for committer in self.commits.take_spent() {
            self.closing.spawn_blocking(move || committer.close());
        }
        cause
    }

    fn close_writers(&mut self) {
        for writer in self.writers.take_idle() {
            self.closing.spawn_blocking(move || writer.close());
        }
    }

    /// Ends the sessions. Pages that were not committed are dropped. It fails if a commit that was
    /// still running does.
    pub async fn close(mut self) -> Result<()> {
        let landed = self.wait().await.map(|_| ());
        self.abort(Error::interrupted()).await;
        self.close_writers();
        let (committers, sweep) = self.commits.into_rest();
        for committer in committers {
            self.closing.spawn_blocking(move || committer.close());
        }
        let rest = futures::future::join(self.closing.join_all(), futures::future::join_all(sweep));
        if tokio::time::timeout(CLOSE_TIMEOUT, rest).await.is_err() {
            self.interrupt.cancel();
        }
        landed
    }
}

fn new_load() -> String {
    let start = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
    format!("{start}-{:.20}", uuid::Uuid::new_v4().simple().to_string())
}
