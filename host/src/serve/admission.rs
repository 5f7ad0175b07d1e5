//! Whether a request fits its tenant's quota. It is decided before the body is read.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::metrics::Metrics;
use super::reply::Refusal;
use super::settings::Quota;

/// The memory for the bodies of all tenants.
pub(super) struct Pool {
    pub size: u64,
    pub used: AtomicU64,
}

pub(super) struct Admission {
    pool: Arc<Pool>,
    /// Its gauges are the count of what is queued.
    metrics: Arc<Metrics>,
    /// When the requests so far would have ended, had they come at exactly the allowed rate.
    paid_until: Mutex<Instant>,
}

/// A request's share of the quota, for as long as its body is held.
pub(super) struct Ticket {
    admission: Arc<Admission>,
    size: u64,
}

impl Admission {
    pub fn new(pool: Arc<Pool>, metrics: Arc<Metrics>) -> Self {
        Self { pool, metrics, paid_until: Mutex::new(Instant::now()) }
    }

    pub fn admit(self: &Arc<Self>, size: u64, quota: &Quota) -> Result<Ticket, Refusal> {
        let mut paid_until = self.paid_until.lock().expect("no panic holds it");
        let Metrics { queued_requests, queued_bytes, .. } = &*self.metrics;
        let requests = queued_requests.get();
        if requests >= quota.queued_requests.get().into() {
            return Err(Refusal::busy("too many of your requests are waiting"));
        }
        // A tenant's first request always fits, so that others cannot shut it out.
        if requests > 0 && queued_bytes.get() + size > quota.queued_size.0 {
            return Err(Refusal::busy("too many of your bytes are waiting"));
        }
        if requests > 0 && self.pool.used.load(Ordering::Relaxed) + size > self.pool.size {
            return Err(Refusal::busy("the server is busy"));
        }
        if let Some(rate) = quota.requests_per_second {
            let (now, second) = (Instant::now(), Duration::from_secs(1));
            let next = (*paid_until).max(now) + second / rate.get();
            if next > now + second {
                return Err(Refusal::busy(format!("the limit is {rate} requests a second")));
            }
            *paid_until = next;
        }
        queued_requests.inc();
        queued_bytes.inc_by(size);
        self.pool.used.fetch_add(size, Ordering::Relaxed);
        Ok(Ticket { admission: self.clone(), size })
    }
}

impl Ticket {
    /// Gives back what a body of unknown length turned out not to need.
    pub fn shrink_to(&mut self, size: u64) {
        let spare = self.size.saturating_sub(size);
        self.size -= spare;
        self.admission.metrics.queued_bytes.dec_by(spare);
        self.admission.pool.used.fetch_sub(spare, Ordering::Relaxed);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.shrink_to(0);
        self.admission.metrics.queued_requests.dec();
    }
}
