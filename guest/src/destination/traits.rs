//! What a config means for a host.

use std::time::Duration;

use crate::config::{Config, Mode};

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
