//! `snowsink doctor`

use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Value, json};

use super::options::Options;
use super::{report, terminal, validate};
use crate::page::{Error, ErrorKind};
use crate::sandbox::Finding;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The table to check [default: the config's]
    #[arg(long, short)]
    table: Option<String>,
}

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    advice: String,
}

impl Check {
    fn failed(name: &str, error: &Error) -> Self {
        Self { name: name.to_owned(), ok: false, advice: error.to_string() }
    }

    fn error(&self) -> Error {
        let kind = match self.name.as_str() {
            "network" => ErrorKind::Unavailable,
            "token" | "login" => ErrorKind::Auth,
            _ => ErrorKind::Config,
        };
        Error::new(kind, format!("{}: {}", self.name, self.advice))
    }
}

pub(super) async fn run(arguments: Arguments, options: &Options) -> ExitCode {
    let checks = examine(arguments, options).await;
    let error = checks.iter().find(|check| !check.ok).map(Check::error);
    if options.json {
        let outcome = json!({"checks": checks, "warnings": terminal::warnings()});
        report::print_json(&outcome, error.as_ref());
    } else {
        for Check { name, ok, advice } in &checks {
            terminal::print(&format!("{:4} {name:9} {advice}", if *ok { "ok" } else { "FAIL" }));
        }
    }
    report::exit_code(error.as_ref())
}

async fn examine(arguments: Arguments, options: &Options) -> Vec<Check> {
    let checked = async {
        let config = options.config(vec![("sink.table", arguments.table.map(Value::from))])?;
        validate::check(options, &config).await
    };
    let (sink, advice) = match checked.await {
        Ok(checked) => checked,
        // A sink reads its key along with its config.
        Err(error) if error.message.starts_with("the private key") => {
            return vec![Check::failed("key", &error)];
        }
        Err(error) => return vec![Check::failed("config", &error)],
    };
    let mut checks = vec![Check { name: "config".to_owned(), ok: true, advice }];
    match sink.check().await {
        Ok(findings) => {
            checks.extend(findings.into_iter().map(|Finding { name, ok, advice }| Check {
                name,
                ok,
                advice,
            }))
        }
        // A sink reports the destination's faults as findings, so these are a provider's.
        Err(error) if error.kind != ErrorKind::Failed => {
            checks.push(Check::failed("token", &error))
        }
        Err(error) => checks.push(Check::failed("component", &error)),
    }
    checks
}
