//! What a config means for a host.

use std::time::Duration;

use crate::config::{Config, FilesSettings, Method, Mode};

/// A commit is held in memory, and several may be in flight.
const FILES_COMMIT_BYTES: u64 = 16 << 20;
/// A scope's commit must fit one append, of 4 MB when compressed.
const STREAMING_COMMIT_BYTES: u64 = 3 << 20;

pub struct Traits {
    pub route_keys: Vec<&'static str>,
    pub atomic: bool,
    pub resumable: bool,
    pub whole_input: bool,
    pub ordered: bool,
    pub replayable: bool,
    pub messages: bool,
    pub max_in_flight: u32,
    pub max_commit_bytes: Option<u64>,
    /// When to commit endless input: after so many records, bytes, or so long.
    pub cadence: (u64, u64, Duration),
}

impl Traits {
    pub fn of(config: &Config) -> Self {
        let sql = Self::of_sql(config);
        let in_flight = |default| config.load.max_in_flight.map_or(default, u32::from);
        let every = |seconds| (sql.cadence.0, sql.cadence.1, Duration::from_secs(seconds));
        match config.load.method {
            Method::Auto | Method::Insert | Method::Copy => sql,
            Method::Files => Self {
                route_keys: FilesSettings::ROUTE_KEYS.to_vec(),
                atomic: false,
                resumable: false,
                messages: true,
                max_in_flight: in_flight(config.files.upload_parallel_threads.unwrap_or(2)),
                max_commit_bytes: Some(FILES_COMMIT_BYTES),
                cadence: every(30),
                ..sql
            },
            Method::Streaming => Self {
                atomic: false,
                // Each committer has channels of its own.
                max_in_flight: if sql.ordered { 1 } else { in_flight(8) },
                max_commit_bytes: Some(STREAMING_COMMIT_BYTES),
                cadence: every(1),
                ..sql
            },
        }
    }

    fn of_sql(config: &Config) -> Self {
        let ordered = config.all_rules().any(|rules| rules.mode != Mode::Append);
        Self {
            route_keys: vec!["table"],
            atomic: true,
            resumable: true,
            whole_input: config.all_rules().any(|rules| rules.mode == Mode::Replace),
            ordered,
            replayable: config
                .all_rules()
                .all(|rules| !rules.mode.is_keyed() || rules.order_by.is_some()),
            messages: false,
            max_in_flight: config.load.max_in_flight.filter(|_| !ordered).map_or(1, u32::from),
            max_commit_bytes: None,
            // A shorter period would never let a warehouse suspend.
            cadence: (100_000, 256 << 20, Duration::from_secs(300)),
        }
    }
}
