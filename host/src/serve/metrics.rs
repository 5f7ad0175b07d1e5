//! Each tenant's counts. A scrape is put together from the tenants that its token may see.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::{MetricType, TypedMetric, gauge};
use prometheus_client::registry::Registry;

pub(super) const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Gauge = gauge::Gauge<u64, AtomicU64>;

#[derive(Debug)]
pub(super) struct Metrics {
    /// By status.
    requests: Mutex<BTreeMap<u16, u64>>,
    seconds: Histogram,
    pub rows: Counter,
    pub bytes: Counter,
    pub commits: Counter,
    pub failed_commits: Counter,
    pub queued_requests: Gauge,
    pub queued_bytes: Gauge,
    pub active: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Mutex::default(),
            seconds: Histogram::new(exponential_buckets(1.0 / 16.0, 2.0, 12)),
            rows: Counter::default(),
            bytes: Counter::default(),
            commits: Counter::default(),
            failed_commits: Counter::default(),
            queued_requests: Gauge::default(),
            queued_bytes: Gauge::default(),
            active: Gauge::default(),
        }
    }
}

impl Metrics {
    pub fn count_request(&self, status: u16, took: Duration) {
        *self.requests.lock().expect("no panic holds it").entry(status).or_default() += 1;
        if status == 200 {
            self.seconds.observe(took.as_secs_f64());
        }
    }
}

pub(super) fn render(tenants: Vec<(String, Arc<Metrics>)>) -> String {
    let (mut registry, mut rendered) = (Registry::with_prefix("snowsink"), String::new());
    registry.register_collector(Box::new(Scrape(tenants)));
    text::encode(&mut rendered, &registry).expect("a string takes any text");
    rendered
}

#[derive(Debug)]
struct Scrape(Vec<(String, Arc<Metrics>)>);

impl Scrape {
    fn family<M: EncodeMetric + TypedMetric>(
        &self,
        to: &mut DescriptorEncoder,
        name: &str,
        help: &str,
        pick: fn(&Metrics) -> &M,
    ) -> fmt::Result {
        let mut family = to.encode_descriptor(name, help, None, M::TYPE)?;
        self.0.iter().try_for_each(|(tenant, metrics)| {
            pick(metrics).encode(family.encode_family(&[("tenant", tenant.as_str())])?)
        })
    }
}

impl Collector for Scrape {
    fn encode(&self, mut to: DescriptorEncoder) -> fmt::Result {
        let help = "Requests, by their answer.";
        let mut family = to.encode_descriptor("requests", help, None, MetricType::Counter)?;
        for (tenant, metrics) in &self.0 {
            for (status, &count) in metrics.requests.lock().expect("no panic holds it").iter() {
                let labels = [("tenant", tenant.clone()), ("status", status.to_string())];
                ConstCounter::new(count).encode(family.encode_family(&labels)?)?;
            }
        }
        let to = &mut to;
        self.family(to, "request_seconds", "Time to a successful reply.", |m| &m.seconds)?;
        self.family(to, "rows", "Rows that landed.", |m| &m.rows)?;
        self.family(to, "bytes", "Bytes of the bodies that landed.", |m| &m.bytes)?;
        self.family(to, "commits", "Commits that landed.", |m| &m.commits)?;
        self.family(to, "failed_commits", "Commits that failed a request.", |m| &m.failed_commits)?;
        self.family(to, "queued_requests", "Requests that are held.", |m| &m.queued_requests)?;
        self.family(to, "queued_bytes", "Bytes that are held.", |m| &m.queued_bytes)?;
        self.family(to, "active", "1 while the tenant has instances.", |m| &m.active)
    }
}
