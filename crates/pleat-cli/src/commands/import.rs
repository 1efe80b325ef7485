//! `pleat import`.

use std::path::Path;

use indicatif::ProgressBar;
use pleat_context::store::ConversationKey;
use pleat_context::{Dialect, Timestamp};
use pleat_logs::{InputError, Skipped, Subagents};
use serde::Serialize;

use crate::error::{BAD_INPUT, CliError, Result};
use crate::flags::sources::{Source, Sources, short_name};
use crate::flags::{self, StoreFlags};
use crate::importer::{Imported, Importer};
use crate::output::{self, counted};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    sources: Sources,

    /// Their dialect [default: from the content of each]
    #[arg(long, value_parser = flags::dialect(), conflicts_with = "clients")]
    dialect: Option<Dialect>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    store: StoreFlags,
}

#[derive(Serialize)]
struct ImportedFile {
    file: String,
    #[serde(flatten)]
    imported: Imported,
}

/// What came of one file. One that was named is always `Stored`, or an error.
enum Outcome {
    Stored(Imported),
    Known,
    Empty,
}

/// What came of the logs that were found, and not named.
#[derive(Default)]
struct Tally {
    stored: usize,
    known: usize,
    empty: usize,
    failed: usize,
}

/// One bad file among a year of logs should not hold up the rest, so it is reported and passed over.
pub(crate) fn run(args: Args) -> Result {
    let mut sources = args.sources.list(Subagents::Included)?;
    let named = sources.iter().filter(|source| source.was_named).count();
    // Oldest first, so that a session comes before those that were forked from it.
    sources[named..].reverse();

    let mut importer = Importer::new(&args.store, args.store.config.load()?, args.dialect)?;
    let (mut tally, mut listed, mut has_bad_file) = (Tally::default(), Vec::new(), false);
    let progress = output::progress_bar(sources.len()).with_prefix("importing");
    for source in progress.wrap_iter(sources.iter()) {
        progress.set_message(short_name(&source.path));
        match import(&mut importer, source, args.dialect, &progress) {
            Ok(Outcome::Stored(imported)) => {
                tally.stored += usize::from(!source.was_named);
                let file = output::name_of(&source.path).into_owned();
                listed.extend((source.was_named || args.json).then_some(ImportedFile { file, imported }));
            }
            Ok(Outcome::Known) => tally.known += 1,
            Ok(Outcome::Empty) => tally.empty += 1,
            Err(error) if error.is_bad_input() => {
                progress.suspend(|| error.report());
                has_bad_file |= source.was_named;
                tally.failed += usize::from(!source.was_named);
            }
            Err(error) => return Err(error),
        }
    }
    progress.finish_and_clear();
    index(&importer)?;

    if args.json {
        output::json(&listed)?
    } else {
        listed.iter().try_for_each(print)?
    }
    if sources.len() > named {
        output::note(tally.summary());
    }
    if has_bad_file { Err(CliError::silent(BAD_INPUT)) } else { Ok(()) }
}

/// A log that was found stays forgotten once the user has forgotten it. One that they name comes back.
fn import(
    importer: &mut Importer<'_>,
    source: &Source,
    dialect: Option<Dialect>,
    progress: &ProgressBar,
) -> Result<Outcome> {
    let (file, version) = (&source.path, importer.version_of(&source.path));
    if let Some(earlier) =
        version.as_ref().map(|version| importer.earlier_import(version)).transpose()?.flatten()
    {
        let key = ConversationKey { tenant: String::new(), id: earlier.conversation.clone() };
        if !source.was_named {
            return Ok(Outcome::Known);
        } else if earlier.items > 0 && importer.store().conversation(&key)?.is_some() {
            progress.suspend(|| warn_of_damage(file, &earlier.left_out));
            return Ok(Outcome::Stored(earlier));
        }
    }
    let input = match pleat_logs::read(file, dialect) {
        Err(InputError::NoConversation { .. } | InputError::Empty) if !source.was_named => {
            return Ok(Outcome::Empty);
        }
        read => read.map_err(|error| CliError::in_file(file, &error))?,
    };
    if let Some(conversation) = importer.recorded_live(&input)?.filter(|_| !source.was_named) {
        return importer.remember(version, Imported::of(input, conversation)).map(|_| Outcome::Known);
    }
    if !input.skipped.faults().is_empty() {
        progress.suspend(|| warn_of_damage(file, &input.skipped));
    }
    let imported = importer.import(file, input)?;
    importer.remember(version, imported).map(Outcome::Stored)
}

/// Spares the first search the wait.
fn index(importer: &Importer<'_>) -> Result {
    let progress = output::progress_bar(0).with_prefix("indexing");
    let indexed = importer.store().index_ahead(Timestamp(i64::MAX), &mut |left| {
        let all = progress.length().unwrap_or(0).max(left as u64);
        progress.set_length(all);
        progress.set_position(all - left as u64);
        true
    });
    progress.finish_and_clear();
    Ok(indexed?)
}

impl Tally {
    fn summary(&self) -> String {
        let others = [(self.known, "with nothing new"), (self.empty, "empty"), (self.failed, "unreadable")];
        let others =
            others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
        format!("imported {}{}", counted(self.stored, "log"), others.collect::<String>())
    }
}

/// Says which of a log's lines were torn or unfamiliar.
pub(super) fn warn_of_damage(file: &Path, skipped: &Skipped) {
    for fault in skipped.faults().to_string().lines() {
        output::warn(format_args!("{}: {fault}", output::name_of(file)));
    }
}

fn print(ImportedFile { file, imported }: &ImportedFile) -> Result {
    let Imported { conversation, format, items, tokens, left_out, .. } = imported;
    output::line(format_args!(
        "{conversation}  {file} ({format}, {}, {tokens} tokens)",
        counted(*items, "item")
    ))?;
    left_out.to_string().lines().try_for_each(|kind| output::line(format_args!("    left out: {kind}")))
}
