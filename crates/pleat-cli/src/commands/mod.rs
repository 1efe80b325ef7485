//! One module a command. Each has its `Args`, and a `run` that takes them.

mod assemble;
mod compact;
mod completions;
mod cost;
mod doctor;
mod export;
mod fold;
mod forget;
mod grep;
mod handoff;
mod hook;
mod import;
mod install;
mod list;
mod mcp;
mod pin;
mod read;
mod replay;
mod run;
mod search;
mod serve;
mod show;
mod skills;
mod status;
mod tail;
mod token;
mod unfold;
mod uninstall;
mod unpin;
mod watch;

use std::ffi::OsString;

use crate::error::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Put pleat in Claude Code, pi, Codex or OpenCode, and leave it on
    Install(install::Args),
    /// Take back what `install` did
    Uninstall(uninstall::Args),
    /// Print one line on a conversation, for a status bar
    Status(status::Args),
    /// Run Claude Code, Codex, OpenCode or any command on pleat
    Run(Box<run::Args>),
    /// Run a proxy under which any agent's requests always fit
    Serve(Box<serve::Args>),
    /// Print a conversation as a request that fits, and store what was folded away
    Compact(Box<compact::Args>),
    /// Compare the policies on recorded conversations: cost, context, and what was out of view
    Replay(replay::Args),
    /// Show what was spent and saved, by day, project, model or conversation
    Cost(cost::Args),
    /// Store conversations and agents' logs, so that they can be searched
    Import(import::Args),
    /// Search the originals of all conversations
    Search(search::Args),
    /// Print the original behind a handle
    Read(read::Args),
    /// Find matching lines in the original behind a handle
    Grep(grep::Args),
    /// Print the end of the original behind a handle
    Tail(tail::Args),
    /// List the stored conversations
    List(list::Args),
    /// Show a conversation's folds, and what the model sees
    Show(show::Args),
    /// Print a conversation's whole original history as a request
    Export(export::Args),
    /// Print a brief of a conversation, from which another agent can carry on
    Handoff(handoff::Args),
    /// Remove conversations from the store
    Forget(forget::Args),
    /// Show calls and folds as they happen
    Watch(watch::Args),
    /// Fold a live conversation at its next request
    Fold(fold::Args),
    /// Undo a live conversation's latest fold at its next request
    Unfold(unfold::Args),
    /// Keep an item whole through every fold
    Pin(pin::Args),
    /// Take a pin back
    Unpin(unpin::Args),
    /// Make, list and revoke the tokens that name a proxy's tenants
    Token(token::Args),
    /// List the skills in reach, and the files that gave none
    Skills(skills::Args),
    /// Show the context that a prompt would get in this workspace
    Assemble(assemble::Args),
    /// Serve the recall tools over MCP, on standard input and output
    Mcp(mcp::Args),
    /// Check the config, the store, the upstreams and the installed clients
    Doctor(Box<doctor::Args>),
    /// Print a script that completes pleat's commands in your shell
    Completions(completions::Args),
    /// Answer one event of a plugin
    #[command(hide = true)]
    Hook(hook::Args),
}

impl Command {
    /// `words` is the whole command line that it was parsed from.
    pub(crate) fn run(self, words: &[OsString]) -> Result {
        match self {
            Self::Install(args) => install::run(args, words.first().map_or("pleat".as_ref(), |name| name)),
            Self::Uninstall(args) => uninstall::run(args),
            Self::Status(args) => status::run(args),
            Self::Run(args) => run::run(*args, words),
            Self::Serve(args) => serve::run(*args),
            Self::Compact(args) => compact::run(*args),
            Self::Replay(args) => replay::run(args),
            Self::Cost(args) => cost::run(args),
            Self::Import(args) => import::run(args),
            Self::Search(args) => search::run(args),
            Self::Read(args) => read::run(args),
            Self::Grep(args) => grep::run(args),
            Self::Tail(args) => tail::run(args),
            Self::List(args) => list::run(args),
            Self::Show(args) => show::run(args),
            Self::Export(args) => export::run(args),
            Self::Handoff(args) => handoff::run(args),
            Self::Forget(args) => forget::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Fold(args) => fold::run(args),
            Self::Unfold(args) => unfold::run(args),
            Self::Pin(args) => pin::run(args),
            Self::Unpin(args) => unpin::run(args),
            Self::Token(args) => token::run(args),
            Self::Skills(args) => skills::run(args),
            Self::Assemble(args) => assemble::run(args),
            Self::Mcp(args) => mcp::run(args),
            Self::Doctor(args) => doctor::run(*args),
            Self::Completions(args) => completions::run(args),
            Self::Hook(args) => hook::run(args),
        }
    }
}
