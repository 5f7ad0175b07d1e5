//! Ctrl-C and SIGTERM.

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{report, terminal};
use crate::page::ErrorKind;

/// Each signal cancels the next of `steps`, and one more ends the process.
pub(super) fn escalate(steps: Vec<CancellationToken>) {
    let listen = |kind| signal(kind).expect("the signal can be caught");
    let (mut interrupt, mut terminate) =
        (listen(SignalKind::interrupt()), listen(SignalKind::terminate()));
    tokio::spawn(async move {
        for step in steps.into_iter().map(Some).chain([None]) {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            let Some(step) = step else { break };
            tracing::info!("stopping; signal again to stop sooner");
            step.cancel();
        }
        terminal::say("error: stopped without cleaning up; a running commit may still land");
        std::process::exit(report::status(Some(ErrorKind::Unknown)).1.into());
    });
}
