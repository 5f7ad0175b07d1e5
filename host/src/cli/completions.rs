//! `snowsink completions`

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

#[derive(clap::Args)]
pub(super) struct Arguments {
    shell: Shell,
}

pub(super) fn run(arguments: &Arguments) -> ExitCode {
    // Written straight out, the script would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "snowsink", &mut script);
    std::io::copy(&mut script.as_slice(), &mut std::io::stdout())
        .map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}
