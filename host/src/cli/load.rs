//! `snowsink load`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::ValueEnum;
use serde::Serialize;
use serde_json::Value;

use super::options::Options;
use super::{report, signals, terminal};
use crate::config::{Config, Format};
use crate::page::{Error, Result};
use crate::pipeline::{Feed, Pipeline, Summary};
use crate::sandbox::{Policy, Sink};
use crate::source::STDIN;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files, folders, or - for standard input [default: -]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The table [default: each file's name]
    #[arg(long, short)]
    table: Option<String>,
    /// append, replace, upsert, delete, cdc or cdc_append [default: append]
    #[arg(long, short)]
    mode: Option<String>,
    /// The columns that identify a row
    #[arg(long, short, value_delimiter = ',', value_name = "COLUMNS")]
    key: Option<Vec<String>>,
    /// Of two records for a key, keep the one that is greater in this column
    #[arg(long, value_name = "COLUMN")]
    order_by: Option<String>,
    /// auto, insert, copy, files or streaming [default: auto]
    #[arg(long)]
    method: Option<String>,
    /// The input's format [default: from its name and first bytes]
    #[arg(long, short)]
    format: Option<Format>,
    /// Load each record exactly once across all runs with this name
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
    /// Keep reading standard input, files or folders, and commit as records come
    #[arg(long)]
    follow: bool,
    /// Keep rejected records in this file, and load the rest
    #[arg(long, value_name = "FILE")]
    dead_letters: Option<String>,
    /// Let `--mode replace` empty the table
    #[arg(long)]
    allow_empty: bool,
    /// How many instances encode and upload at once [default: twice the cores, at most 8]
    #[arg(long, value_name = "N")]
    workers: Option<usize>,
    /// Read everything, change nothing, and show what would be done
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    seconds: f64,
}

pub(super) async fn run(arguments: Arguments, options: &Options) -> ExitCode {
    let started = Instant::now();
    let mut pipeline = None;
    let error = load(arguments, options, &mut pipeline).await.err();

    let mut summary = pipeline.as_ref().map(Pipeline::summary).cloned().unwrap_or_default();
    let seconds = started.elapsed().as_secs_f64();
    if options.json {
        report::add_warnings(&mut summary);
        report::print_json(&Outcome { summary: &summary, seconds }, error.as_ref());
    } else {
        report::print_summary(&summary, seconds, error.is_none());
    }
    report::print_error(error.as_ref());
    if let Some(pipeline) = pipeline {
        // Every commit has been waited for, so there is no failure left to report.
        pipeline.close().await.ok();
    }
    report::exit_code(error.as_ref())
}

async fn load(arguments: Arguments, options: &Options, slot: &mut Option<Pipeline>) -> Result<()> {
    let mut inputs = arguments.inputs.clone();
    if inputs.is_empty() {
        if std::io::stdin().is_terminal() {
            return Err(Error::config("name a file or a folder to load, or pipe records in"));
        }
        inputs.push(STDIN.into());
    }
    let (config, sink) = match open(&arguments, options).await {
        // A dry run needs no account, so a default connection that cannot be used does not stop it.
        Err(error) if arguments.dry_run => {
            let options = Options { skip_default_connection: true, ..options.clone() };
            let opened = open(&arguments, &options).await.or(Err(error.clone()))?;
            tracing::warn!("the default connection is left out: {error}");
            opened
        }
        opened => opened?,
    };
    let pipeline = slot.insert(Pipeline::new(sink, &config)?);
    let feed = Feed::new(inputs, &config, pipeline)?;

    let steps = feed.stop().into_iter().chain([pipeline.interrupt()]).collect();
    match arguments.dry_run {
        true => signals::escalate_to(steps, Error::interrupted()),
        false => signals::escalate(steps),
    }
    let _progress = terminal::Progress::start(feed.size(), feed.meter());
    feed.run(pipeline).await
}

async fn open(arguments: &Arguments, options: &Options) -> Result<(Config, Sink)> {
    let config = config(arguments, options)?;
    let sink = match arguments.dry_run {
        true => Sink::dry_run(&options.sandbox()?, &config, &Policy::of_owner(&config)).await?,
        false => options.sink(&config).await?,
    };
    Ok((config, sink))
}

fn config(arguments: &Arguments, options: &Options) -> Result<Config> {
    let text = |flag: &Option<String>| flag.clone().map(Value::from);
    let switch = |on: bool| on.then_some(Value::Bool(true));
    let format = arguments.format.and_then(|format| format.to_possible_value());
    options.config(vec![
        ("sink.table", text(&arguments.table)),
        ("sink.mode", text(&arguments.mode)),
        ("sink.key", arguments.key.clone().map(Value::from)),
        ("sink.order_by", text(&arguments.order_by)),
        ("sink.method", text(&arguments.method)),
        ("sink.allow_empty", switch(arguments.allow_empty)),
        ("input.format", format.map(|format| format.get_name().into())),
        ("input.follow", switch(arguments.follow)),
        ("scope", text(&arguments.scope)),
        ("dead_letters.path", text(&arguments.dead_letters)),
        ("workers", arguments.workers.map(Value::from)),
    ])
}
