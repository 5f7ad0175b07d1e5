//! Lands a group of requests in one commit, such that each gets the answer that it would get alone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::metrics::Metrics;
use super::reply::Refusal;
use super::setup::Setup;
use super::submission::Job;
use crate::page::{Checkpoint, Error, ErrorKind, Result};
use crate::pipeline::Pipeline;

/// Requests that have no answer yet, in the groups in which to try them again.
type Again = Vec<Vec<Job>>;

pub(super) struct Lander<'a> {
    pub tenant: &'a str,
    pub pipeline: &'a mut Pipeline,
    pub setup: &'a Arc<Setup>,
    pub metrics: &'a Metrics,
}

impl Lander<'_> {
    pub async fn land(&mut self, mut jobs: Vec<Job>) -> Again {
        // Nobody waits for these any more, and their clients may be sending them again.
        jobs.retain(|job| !job.reply.is_closed());
        let (jobs, twins) = self.drop_known(jobs).await;
        let mut again = self.commit(jobs).await;
        again.push(twins);
        again.retain(|jobs| !jobs.is_empty());
        again
    }

    /// Answers the requests whose keys are in the ledger. It returns the others, with those apart
    /// that repeat a key within the group: what becomes of the first decides them.
    async fn drop_known(&mut self, jobs: Vec<Job>) -> (Vec<Job>, Vec<Job>) {
        let keys = jobs.iter().filter_map(|job| Some(job.submission.entry.as_ref()?.0.clone()));
        let ledger: HashMap<_, _> = match self.pipeline.recorded(keys.collect()).await {
            Ok(entries) => entries.into_iter().collect(),
            Err(error) => {
                self.fail(jobs, &error);
                return Default::default();
            }
        };
        let (mut fresh, mut twins, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for job in jobs {
            let Some((key, digest)) = &job.submission.entry else {
                fresh.push(job);
                continue;
            };
            match ledger.get(key) {
                Some(recorded) if recorded == digest => job.succeed(true),
                Some(_) => job.refuse(Refusal::key_reused()),
                None if seen.insert(key.clone()) => fresh.push(job),
                None => twins.push(job),
            }
        }
        (fresh, twins)
    }

    async fn commit(&mut self, jobs: Vec<Job>) -> Again {
        let started = Instant::now();
        let (mut taken, mut again, mut jobs) = (Vec::new(), Again::new(), jobs.into_iter());
        while let Some(job) = jobs.next() {
            match self.write(&job).await {
                Ok(Ok(())) => taken.push(job),
                Ok(Err(error)) if taken.is_empty() => job.refuse(error),
                // It may only clash with a neighbour, so it is judged again alone.
                Ok(Err(_)) => again.push(vec![job]),
                Err(error) => {
                    let mut groups = self.blame(taken.into_iter().chain([job]).collect(), &error);
                    groups.extend(again.into_iter().chain([jobs.collect()]));
                    return groups;
                }
            }
        }
        if taken.is_empty() {
            // A writer remembers the table as the open load first saw it.
            self.pipeline.abort(Error::interrupted()).await;
            return again;
        }

        let ledger = taken.iter().filter_map(|job| job.submission.entry.clone()).collect();
        match self.pipeline.commit(Checkpoint { token: None, ledger }).await {
            Ok(receipt) => {
                self.metrics.commits.inc();
                self.metrics.rows.inc_by(receipt.rows);
                self.metrics.bytes.inc_by(taken.iter().map(|job| job.submission.size).sum());
                let ms = started.elapsed().as_millis() as u64;
                let (requests, rows) = (taken.len(), receipt.rows);
                tracing::info!(tenant = self.tenant, requests, rows, ms, "committed");
                taken.into_iter().for_each(|job| job.succeed(false));
                again
            }
            Err(error) => self.blame(taken, &error).into_iter().chain(again).collect(),
        }
    }

    /// The inner error leaves the request out of the open commit. The outer one has aborted that.
    async fn write(&mut self, job: &Job) -> Result<Result<()>> {
        let pages = match job.submission.pages(self.setup).await {
            Ok(pages) => pages,
            Err(error) => return Ok(Err(error)),
        };
        for (index, page) in pages.into_iter().enumerate() {
            match self.pipeline.offer(page).await?.await {
                Ok(()) => {}
                Err(error) if error.kind == ErrorKind::BadData && index == 0 => {
                    return Ok(Err(error));
                }
                Err(error) => return Err(self.pipeline.abort(error).await),
            }
        }
        Ok(Ok(()))
    }

    /// Halves a group that one of its requests may have failed, until that one is alone.
    fn blame(&self, mut jobs: Vec<Job>, error: &Error) -> Again {
        use ErrorKind::{BadData, Config, Failed};
        if jobs.len() > 1 && matches!(error.kind, BadData | Config | Failed) {
            let later = jobs.split_off(jobs.len() / 2);
            return vec![jobs, later];
        }
        self.fail(jobs, error);
        Again::new()
    }

    fn fail(&self, jobs: Vec<Job>, error: &Error) {
        let refusal = Refusal::from(error.clone());
        // Any other message may quote a record.
        let is_about_access = matches!(error.kind, ErrorKind::Auth | ErrorKind::Unavailable);
        tracing::warn!(
            tenant = self.tenant,
            requests = jobs.len(),
            error = refusal.error,
            code = refusal.code.as_deref(),
            query_id = refusal.query_id.as_deref(),
            cause = is_about_access.then_some(&refusal.message),
            "commit failed",
        );
        self.metrics.failed_commits.inc();
        jobs.into_iter().for_each(|job| job.refuse(refusal.clone()));
    }
}
