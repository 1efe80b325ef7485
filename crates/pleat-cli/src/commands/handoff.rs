//! `pleat handoff`.

use std::env;
use std::path::Path;

use pleat_context::archive::{Archive, ConversationSummary};
use pleat_context::internal::{Handoff, Item, Request};
use pleat_context::{Config, Engine, Error, Tokens};
use pleat_logs::{Client, Subagents, find_logs};

use super::import::warn_of_damage;
use crate::error::{CliError, Result};
use crate::flags::{ArchiveFlags, StoreFlags, in_working_folder};
use crate::importer::Importer;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A conversation's id, its session's id or a log's file [default: the working folder's latest]
    #[arg(value_name = "ID")]
    source: Option<String>,

    #[command(flatten)]
    brief: BriefFlags,

    #[command(flatten)]
    archive: ArchiveFlags,
}

#[derive(clap::Args)]
pub(super) struct BriefFlags {
    /// The most tokens that the brief may take
    #[arg(long, value_name = "TOKENS", default_value = "12k")]
    budget: Tokens,
}

pub(crate) fn run(args: Args) -> Result {
    let (store, scope) = (&args.archive.store, |engine: &Engine| args.archive.scope(engine));
    let (_, text) = args.brief.prepare(args.source.as_deref(), store, &store.config.load()?, scope)?;
    output::stored(&text)
}

impl BriefFlags {
    /// The handoff of what `name` stands for, and its text.
    pub(super) fn prepare(
        &self,
        name: Option<&str>,
        store: &StoreFlags,
        config: &Config,
        scope: impl Fn(&Engine) -> Engine,
    ) -> Result<(Handoff, String)> {
        // An import may create the store, so it is opened again after one.
        let engine = || -> Result<Engine> {
            Ok(scope(&Engine::builder().store(store.open_existing(config)?).config(config.clone()).build()?))
        };
        let id = conversation(name, &engine()?.archive(), store, config)?;
        let engine = engine()?;
        let last_reply = last_reply_in_its_log(&engine.archive().show(&id)?.conversation);
        let handoff = Handoff::new(&id, self.budget).with_last_reply(last_reply);
        let text = handoff.text(&engine)?;
        Ok((handoff, text))
    }
}

/// Claude Code and Codex name a log by its session's id.
fn last_reply_in_its_log(conversation: &ConversationSummary) -> Option<String> {
    let client = match conversation.client.as_deref()? {
        "claude-code" => Client::Claude,
        "codex" => Client::Codex,
        _ => return None,
    };
    let (name, moved) =
        (format!("{}.jsonl", conversation.session.as_ref()?), env::var_os(client.override_variable()));
    let logs =
        find_logs(client, &etcetera::home_dir().ok()?, moved.as_deref().map(Path::new), Subagents::LeftOut);
    let log = logs.iter().find(|log| log.to_string_lossy().ends_with(&name))?;
    let input = pleat_logs::read(log, None).ok().filter(|input| input.session.id == conversation.session)?;
    let request = Request::parse(input.dialect, &input.body_with_closing_reply()).ok()?;
    let closing = request.items().get(input.times.len()..)?.iter().map(Item::message);
    let texts: Vec<_> =
        closing.flat_map(|message| Vec::from_iter(message.texts().map(str::to_owned))).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

/// The id of the conversation that `name` stands for. A log is imported first, so that its handles work.
fn conversation(
    name: Option<&str>,
    archive: &Archive,
    store: &StoreFlags,
    config: &Config,
) -> Result<String> {
    let Some(name) = name else {
        return in_working_folder(archive)?.map_or_else(|| Ok(archive.resolve(None)?), Ok);
    };
    let file = Path::new(name);
    let looks_like_a_file =
        name == "-" || file.is_file() || file.components().count() > 1 || file.extension().is_some();
    match archive.resolve(Some(name)) {
        Err(Error::UnknownConversation(_)) if looks_like_a_file => {
            let input = pleat_logs::read(file, None).map_err(|error| CliError::in_file(file, &error))?;
            warn_of_damage(file, &input.skipped);
            Ok(Importer::new(store, config.clone(), None)?.import(file, input)?.conversation)
        }
        resolved => Ok(resolved?),
    }
}
