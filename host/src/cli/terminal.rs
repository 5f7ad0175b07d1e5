//! Everything that is printed. Names and values come from the input, so they are made harmless.

use std::fmt::{Debug, Write as _};
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio_util::task::AbortOnDropHandle;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::source::Meter;

/// An endless run must not keep its warnings without end.
const MAX_KEPT_WARNINGS: usize = 100;

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Escapes what a terminal would act on, or what reorders text, but for line breaks.
pub(super) fn harmless(text: &str, escape: impl Fn(char) -> String) -> String {
    let is_active = |c: char| {
        c.is_control() && c != '\n'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|c| if is_active(c) { escape(c) } else { c.into() }).collect()
}

fn visible(text: &str) -> String {
    harmless(text, |c| c.escape_default().collect())
}

/// A line on standard output. A reader that has gone away is no reason to fail a finished load.
pub(super) fn print(text: &str) {
    writeln!(io::stdout(), "{}", visible(text)).ok();
}

/// A line on standard error, above the progress bar.
pub(super) fn say(text: &str) {
    let say = || writeln!(io::stderr(), "{}", visible(text)).ok();
    match &*BAR.lock().expect("no panic holds it") {
        Some(bar) => bar.suspend(say),
        None => say(),
    };
}

/// The warnings that have been logged.
pub(super) fn warnings() -> Vec<String> {
    WARNINGS.lock().expect("no panic holds it").clone()
}

pub(super) fn start_logging(verbose: u8, structured: bool) {
    // Other crates log headers and URLs, so only this one is heard, at any level.
    let level = if verbose > 0 { Level::DEBUG } else { Level::INFO };
    let json = || tracing_subscriber::fmt::layer().json().flatten_event(true);
    let log = match structured {
        true => json().with_target(false).with_writer(io::stderr).boxed(),
        false => Log.boxed(),
    };
    tracing_subscriber::registry()
        .with(log.with_filter(Targets::new().with_target("snowsink", level)))
        .init();

    // The reader turns a library's panic on a damaged file into an error.
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match std::thread::current().name() {
        Some("reader") => tracing::debug!("{panic}"),
        _ => default_hook(panic),
    }));
}

struct Log;

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn Debug| _ = write!(message, "{value:?}"));
        if *event.metadata().level() > Level::WARN {
            return say(&message);
        }
        say(&format!("warning: {message}"));
        let mut warnings = WARNINGS.lock().expect("no panic holds it");
        if warnings.len() < MAX_KEPT_WARNINGS {
            warnings.push(message);
        }
    }
}

/// A progress bar, for as long as this lives.
pub(super) struct Progress {
    _ticker: AbortOnDropHandle<()>,
}

impl Progress {
    /// None unless standard error is a terminal.
    pub fn start(size: Option<u64>, meter: Meter) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let template = match size {
            Some(_) => "{bar:30} {bytes} of {total_bytes}, {elapsed} {msg}",
            None => "{spinner} {bytes} read, {elapsed}",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
        *BAR.lock().expect("no panic holds it") = Some(bar.clone());
        let ticker = tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_millis(100)).await;
                let read = meter.get().min(size.unwrap_or(u64::MAX));
                bar.set_position(read);
                bar.set_message(if Some(read) == size { "committing" } else { "" });
            }
        });
        Some(Self { _ticker: AbortOnDropHandle::new(ticker) })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = BAR.lock().expect("no panic holds it").take() {
            bar.finish_and_clear();
        }
    }
}
