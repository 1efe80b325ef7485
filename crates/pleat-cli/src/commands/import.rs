//! `pleat import`.

use std::path::{Path, PathBuf};

use pleat_context::internal::{Item, Request};
use pleat_context::{Config, Dialect, Engine, PrepareOptions, Role, Timestamp, Tokens};
use pleat_logs::{Format, Input, Session, Skipped};
use serde::Serialize;

use crate::error::{BAD_INPUT, CliError, Result};
use crate::flags::{self, StoreFlags};
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Logs of Claude Code, Codex or pi, or anything else that `compact` reads
    #[arg(required = true)]
    files: Vec<PathBuf>,

    /// Their dialect [default: from the content of each]
    #[arg(long, value_parser = flags::dialect())]
    dialect: Option<Dialect>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    store: StoreFlags,
}

#[derive(Serialize)]
struct Imported {
    file: String,
    conversation: String,
    format: Format,
    dialect: Dialect,
    items: usize,
    tokens: Tokens,
    left_out: Skipped,
}

/// One bad file among a year of logs should not hold up the rest, so it is reported and passed over.
pub(crate) fn run(args: Args) -> Result {
    let mut config = args.store.config.load()?;
    config.set("keep_originals", "true")?;
    let (mut engine, mut imported) = (None, Vec::new());
    for file in &args.files {
        match args.import(file, &config, &mut engine) {
            Ok(one) => imported.push(one),
            Err(error) if error.is_bad_input() => drop(error.report()),
            Err(error) => return Err(error),
        }
    }
    if args.json {
        output::json(&imported)?
    } else {
        imported.iter().try_for_each(print)?
    }
    if imported.len() == args.files.len() { Ok(()) } else { Err(CliError::silent(BAD_INPUT)) }
}

impl Args {
    /// The first good file opens the store.
    fn import(&self, file: &Path, config: &Config, engine: &mut Option<Engine>) -> Result<Imported> {
        let input = pleat_logs::read(file, self.dialect).map_err(|error| CliError::in_file(file, &error))?;
        warn_of_damage(file, &input);
        let engine = match engine {
            Some(engine) => engine,
            None => engine
                .insert(Engine::builder().config(config.clone()).store(self.store.open(config)?).build()?),
        };
        let (options, times) = (options_for(&input), times_of(&input));
        let body = input.body_with_closing_reply();
        if let Some((settled, items)) = before_last_reply(input.dialect, &body) {
            engine
                .prepare_with(settled, &options.clone().written_at(times.get(..items).unwrap_or_default()))?;
        }
        let report = engine.prepare_with(body.into_owned(), &options.written_at(&times))?.report;
        let file = output::name_of(file).into_owned();
        let Some(conversation) = report.conversation else {
            return Err(CliError::bad_input(format!("{file}: this request does not hold its own history")));
        };
        let Input { format, dialect, skipped, .. } = input;
        let (items, tokens) = (report.items_before, report.tokens_before);
        Ok(Imported {
            file,
            conversation,
            format,
            dialect,
            items,
            tokens,
            left_out: skipped.but_for_closing_reply(),
        })
    }
}

fn options_for(input: &Input) -> PrepareOptions {
    let Session { id, folder, parent, .. } = &input.session;
    let mut options = PrepareOptions::new().dialect(input.dialect).scope("import").record_only();
    options = input.format.client().into_iter().fold(options, PrepareOptions::client);
    options = id.as_deref().into_iter().fold(options, PrepareOptions::session);
    options = parent.as_deref().into_iter().fold(options, PrepareOptions::subagent_of);
    folder.as_deref().into_iter().fold(options, PrepareOptions::project)
}

/// An item without a time gets that of the one before it. Empty if the file has no times at all.
fn times_of(input: &Input) -> Vec<Timestamp> {
    let logged = || input.times.iter().chain(&input.closing_times).copied();
    let Some(mut latest) = logged().flatten().next().or(input.session.began) else { return Vec::new() };
    let filled = logged().map(|time| {
        latest = time.unwrap_or(latest);
        latest
    });
    filled.collect()
}

/// A log that is still being written changes its last exchange. A later import goes on from what is before that.
fn before_last_reply(dialect: Dialect, body: &[u8]) -> Option<(String, usize)> {
    let request = Request::parse(dialect, body).ok()?;
    let (items, is_reply) = (request.items(), |item: &Item| item.role() == Role::Assistant);
    let last = items.iter().rposition(is_reply)?;
    let before = &items[..=items[..last].iter().rposition(|item| !is_reply(item))?];
    before.iter().any(is_reply).then(|| (request.envelope().fill(before), before.len()))
}

/// Says which of a log's lines were torn or unfamiliar.
pub(super) fn warn_of_damage(file: &Path, input: &Input) {
    for fault in input.skipped.faults().to_string().lines() {
        output::warn(format_args!("{}: {fault}", output::name_of(file)));
    }
}

fn print(imported: &Imported) -> Result {
    let Imported { file, conversation, format, items, tokens, left_out, .. } = imported;
    output::line(format_args!(
        "{conversation}  {file} ({format}, {}, {tokens} tokens)",
        output::counted(*items, "item")
    ))?;
    left_out.to_string().lines().try_for_each(|kind| output::line(format_args!("    left out: {kind}")))
}
