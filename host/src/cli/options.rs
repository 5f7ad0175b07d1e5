//! The options that every verb takes.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::config::{Config, Document, Sources};
use crate::page::Result;
use crate::sandbox::{Policy, Sandbox, Sink};

pub(super) const DEFAULT_CONFIGS: [&str; 3] = ["snowsink.yaml", "snowsink.yml", "snowsink.json"];

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct Options {
    /// The config file, YAML or JSON [default: ./snowsink.yaml]
    #[arg(long, short, global = true, value_name = "FILE", env = "SNOWSINK_CONFIG")]
    pub config: Option<PathBuf>,
    /// A connection in Snowflake's connections.toml or config.toml
    #[arg(long, global = true, value_name = "NAME")]
    pub connection: Option<String>,
    #[arg(skip)]
    pub skip_default_connection: bool,
    /// A file of variables [default: .env beside the config file]
    #[arg(long, global = true, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    /// Override a setting, such as sink.table=EVENTS
    #[arg(long, global = true, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
    /// Run this implementation of the sink world, not the built-in one
    #[arg(long, global = true, value_name = "FILE")]
    pub component: Option<PathBuf>,
    /// Print the result as one JSON object, also on failure
    #[arg(long, global = true)]
    pub json: bool,
    /// Log each request, without secrets
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

impl Options {
    /// The sources, then `--set`, then the verb's own flags, each as a path and its value if given.
    pub fn config(&self, flags: Vec<(&str, Option<Value>)>) -> Result<Config> {
        let default = || DEFAULT_CONFIGS.iter().map(Path::new).find(|path| path.exists());
        let document = match self.config.as_deref().or_else(default) {
            Some(path) => Document::read(path)?,
            None => Document::default(),
        };
        let sources = Sources {
            env_file: self.env_file.clone(),
            connection: self.connection.clone(),
            skip_default_connection: self.skip_default_connection,
            assignments: self.set.clone(),
        };
        sources.resolve(document, |document| {
            let mut given = flags.into_iter().filter_map(|(path, value)| Some((path, value?)));
            given.try_for_each(|(path, value)| document.set(path, value))
        })
    }

    /// The sink of a config that the owner of the process wrote.
    pub async fn sink(&self, config: &Config) -> Result<Sink> {
        let sink = Sink::new(&self.sandbox()?, config, &Policy::of_owner(config)).await;
        sink.map_err(|mut error| {
            if config.origins.is_empty() && error.message.starts_with("`account` is missing") {
                error.message += "; `snowsink init` makes a config, and --connection reads one of \
                                  Snowflake's CLI";
            }
            error
        })
    }

    /// The sandbox for a verb that serves only the owner of the process.
    pub fn sandbox(&self) -> Result<Sandbox> {
        self.component.as_deref().map_or_else(Sandbox::embedded_unmetered, Sandbox::from_file)
    }
}
