//! Ctrl-C and SIGTERM.

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::report;
use crate::page::{Error, ErrorKind};

/// Each signal cancels the next of `steps`, and one more ends the process.
pub(super) fn escalate(steps: Vec<CancellationToken>) {
    let message = "stopped without cleaning up; a running commit may still land";
    escalate_to(steps, Error::new(ErrorKind::Unknown, message));
}

/// As [`escalate`], with the error that the process ends with.
pub(super) fn escalate_to(steps: Vec<CancellationToken>, last: Error) {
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
        report::print_error(Some(&last));
        std::process::exit(report::status(Some(last.kind)).1.into());
    });
}
