//! The `snowsink` command, with one file for each verb.

mod completions;
mod doctor;
mod init;
mod load;
mod options;
mod part;
mod position;
mod report;
mod schema;
mod serve;
mod signals;
mod terminal;
mod validate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::page::Error;
use options::Options;

/// Each stalled tenant of a server holds a thread, and must not leave the others without one.
const MAX_THREADS: usize = 16 << 10;

/// Loads records into Snowflake from inside a WebAssembly sandbox.
#[derive(Parser)]
#[command(name = "snowsink", version)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Verb {
    /// Load files, folders or standard input into a table
    Load(Box<load::Arguments>),
    /// Show where a scope stands, or reset it
    Position(position::Arguments),
    /// The steps of a load that many machines share, for engines such as Spark
    #[command(subcommand, hide = true)]
    Part(part::Step),
    /// Take records from many tenants over HTTP
    Serve(serve::Arguments),
    /// Make a key pair, a config, and the SQL that sets Snowflake up for them
    Init(init::Arguments),
    /// Try the config step by step, and say how to mend what fails. It loads nothing
    Doctor(doctor::Arguments),
    /// Check the config, without any request
    Validate,
    /// Print the config's JSON Schema
    Schema,
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

pub fn main() -> ExitCode {
    let Cli { verb, options } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    terminal::start_logging(options.verbose, matches!(verb, Verb::Serve(_)));
    // Guest calls have threads of their own. These only move bytes.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.max_blocking_threads(MAX_THREADS).enable_all().build();
    let runtime = runtime.expect("the system has threads to give");
    let code = runtime.block_on(async {
        match verb {
            Verb::Load(arguments) => load::run(*arguments, &options).await,
            Verb::Part(step) => part::run(step, &options).await,
            Verb::Position(arguments) => position::run(arguments, &options).await,
            Verb::Serve(arguments) => serve::run(arguments, &options).await,
            Verb::Init(arguments) => init::run(&arguments, &options),
            Verb::Doctor(arguments) => doctor::run(arguments, &options).await,
            Verb::Validate => validate::run(&options).await,
            Verb::Schema => schema::run(&options).await,
            Verb::Completions(arguments) => completions::run(&arguments),
        }
    });
    // A thread that is still closing a session is not waited for.
    runtime.shutdown_background();
    code
}

fn usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        error.exit();
    }
    let message = error.to_string();
    terminal::say(message.trim_end());
    let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
    let error = Error::config(cause);
    if std::env::args_os().any(|argument| argument == "--json") {
        report::print_json(&crate::Summary::default(), Some(&error));
    }
    report::exit_code(Some(&error))
}
