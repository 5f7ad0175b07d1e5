//! Holds an instance to its memory, and a call to its time.

use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::watch;
use wasmtime::{ResourceLimiter, Result, bail, format_err};

use super::instance::Template;
use crate::config::Limits;

/// Tables live outside linear memory. A large program has some thousands of entries.
const MAX_TABLE_ENTRIES: usize = 1 << 20;

/// What is left for all of an instance's memories and tables together.
pub(super) struct Room {
    bytes: usize,
    entries: usize,
}

impl Room {
    pub fn new(limits: &Limits) -> Self {
        Self { bytes: limits.memory.size(), entries: MAX_TABLE_ENTRIES }
    }
}

impl ResourceLimiter for Room {
    fn memory_growing(&mut self, from: usize, to: usize, _: Option<usize>) -> Result<bool> {
        let left = self.bytes.checked_sub(to - from);
        self.bytes = left.ok_or_else(|| format_err!("it needs more than sandbox.memory"))?;
        Ok(true)
    }

    fn table_growing(&mut self, from: usize, to: usize, _: Option<usize>) -> Result<bool> {
        let left = self.entries.checked_sub(to - from);
        self.entries = left.ok_or_else(|| format_err!("its tables are too large"))?;
        Ok(true)
    }
}

/// How the calls of some instances spend their time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Activity {
    /// How many are blocked outside the sandbox now.
    pub waiting: usize,
    pub waited: Duration,
    pub computed: Duration,
}

/// Drives a call on this thread, within its time. Work that the host does for it is compute too.
pub(super) fn run<T>(
    Template { sandbox, limits, .. }: &Template,
    activity: &watch::Sender<Activity>,
    call: impl Future<Output = Result<T>>,
) -> Result<T> {
    Handle::current().block_on(async {
        let mut call = pin!(tokio::time::timeout(limits.deadline.0, call));
        let (mut waits_since, mut computed) = (None::<Instant>, Duration::ZERO);
        let counted = std::future::poll_fn(|context| {
            if let Some(since) = waits_since {
                activity.send_modify(|all| {
                    all.waiting -= 1;
                    all.waited += since.elapsed();
                });
            }
            if sandbox.metered && computed > limits.compute.0 {
                return Poll::Ready(Ok(Err(format_err!(
                    "it computed for longer than sandbox.compute"
                ))));
            }
            let started = Instant::now();
            let polled = call.as_mut().poll(context);
            let took = started.elapsed();
            computed += took;
            waits_since = polled.is_pending().then(Instant::now);
            activity.send_if_modified(|all| {
                all.computed += took;
                all.waiting += usize::from(polled.is_pending());
                polled.is_pending()
            });
            polled
        });
        counted.await.unwrap_or_else(|_| bail!("a call took longer than sandbox.deadline"))
    })
}
