//! The `pleat` command, as a library, so that the Python wheel can ship it too.
//!
//! Invariant: a command reads its flags, asks the Engine, and prints. It makes no decision of its own about
//! a conversation. Data goes to standard output, and everything else to standard error.

mod allocator;
mod clients;
mod commands;
mod error;
mod flags;
mod importer;
mod installation;
mod layout;
mod output;
mod pages;
mod replay;

use std::ffi::OsString;

use clap::Parser;

use crate::commands::Command;

/// Makes an LLM agent's conversation fit its window, and loses nothing.
#[derive(Parser)]
#[command(name = "pleat", bin_name = "pleat", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command line `args`, whose first is the program's name, and returns the exit code.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    match Cli::try_parse_from(&args) {
        Ok(cli) => cli.command.run(&args).map_or_else(|error| error.report(), |()| 0),
        Err(usage) => {
            let _closed_pipe = usage.print();
            if usage.use_stderr() { error::BAD_INPUT } else { 0 }
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_flags_of_a_command_clash() {
        super::Cli::command().debug_assert();
    }
}
