//! Stores conversation files, and remembers which, so that one that has not changed is not read again.

use std::path::{self, Path};
use std::sync::Arc;

use pleat_context::internal::{Item, Request};
use pleat_context::store::{Digest, Note, Store};
use pleat_context::{Config, Dialect, Engine, Error, PrepareOptions, Role, Timestamp, Tokens};
use pleat_logs::{Format, Input, Session, Skipped};
use serde::{Deserialize, Serialize};

use crate::error::{CliError, Result};
use crate::flags::StoreFlags;
use crate::output;

/// A log and a proxy date the same request within this time of each other.
const SAME_MOMENT_MILLIS: i64 = 60_000;

pub(crate) struct Importer<'a> {
    flags: &'a StoreFlags,
    config: Config,
    dialect: Option<Dialect>,
    /// Until there is something to write, a store that does not exist is not created.
    store: Arc<dyn Store>,
    engine: Option<Engine>,
}

/// What a file became.
#[derive(Serialize, Deserialize)]
pub(crate) struct Imported {
    pub(crate) conversation: String,
    pub(crate) format: Format,
    pub(crate) dialect: Dialect,
    pub(crate) items: usize,
    pub(crate) tokens: Tokens,
    pub(crate) left_out: Skipped,
}

/// One state of one file. It is taken before the file is read, so that what is added meanwhile counts as a change.
pub(crate) struct FileVersion {
    note_key: String,
    stamp: String,
}

/// The note of a file's latest import. The path is in its key alone, as a hash.
#[derive(Serialize, Deserialize)]
struct ImportNote {
    stamp: String,
    imported: Imported,
}

impl<'a> Importer<'a> {
    pub(crate) fn new(flags: &'a StoreFlags, mut config: Config, dialect: Option<Dialect>) -> Result<Self> {
        config.set("keep_originals", "true")?;
        Ok(Self { store: flags.open_existing(&config)?, flags, config, dialect, engine: None })
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.store
    }

    /// `None` for a pipe.
    pub(crate) fn version_of(&self, file: &Path) -> Option<FileVersion> {
        let path = path::absolute(file).ok()?;
        Some(FileVersion {
            note_key: format!("import/{}", Digest::of(path.as_os_str().as_encoded_bytes())),
            stamp: format!("{} {:?}", pleat_logs::stamp(file)?, self.dialect),
        })
    }

    /// What this version became, if it was imported before. The conversation may have been forgotten since.
    pub(crate) fn earlier_import(&self, version: &FileVersion) -> Result<Option<Imported>> {
        let note = self.store.note(&version.note_key, Timestamp(0))?;
        let note = note.and_then(|bytes| serde_json::from_slice::<ImportNote>(&bytes).ok());
        Ok(note.filter(|note| note.stamp == version.stamp).map(|note| note.imported))
    }

    /// The conversation that holds the session of `input` already, because all of it went through pleat.
    pub(crate) fn recorded_live(&self, input: &Input) -> Result<Option<String>> {
        let (Some(session), Some(last)) = (&input.session.id, input.times.iter().flatten().max()) else {
            return Ok(None);
        };
        let sends = self.store.sends_of_session("", session, 1)?;
        // An import records no reply.
        let latest =
            sends.into_iter().find(|send| send.reply.is_some() && send.at.0 + SAME_MOMENT_MILLIS >= last.0);
        Ok(latest.map(|send| send.conversation.id))
    }

    /// Stores what `input`, which was read from `file`, has and the store lacks.
    pub(crate) fn import(&mut self, file: &Path, input: Input) -> Result<Imported> {
        let engine = self.engine()?;
        let (options, times) = (options_for(&input), times_of(&input));
        let name = output::name_of(file);
        let prepare = |body: Vec<u8>, times: &[Timestamp]| match engine
            .prepare_with(body, &options.clone().written_at(times))
        {
            Ok(prepared) => Ok(prepared.report),
            Err(error @ (Error::Store(_) | Error::Damaged { .. })) => Err(error.into()),
            Err(error) => Err(CliError::bad_input(format!("{name}: {error}"))),
        };
        let body = input.body_with_closing_reply();
        if let Some((settled, items)) = before_last_reply(input.dialect, &body) {
            prepare(settled.into_bytes(), times.get(..items).unwrap_or_default())?;
        }
        let report = prepare(body.into_owned(), &times)?;
        let Some(conversation) = report.conversation else {
            return Err(CliError::bad_input(format!("{name}: this request does not hold its own history")));
        };
        Ok(Imported {
            items: report.items_before,
            tokens: report.tokens_before,
            ..Imported::of(input, conversation)
        })
    }

    /// Notes what `version` became. This comes last, so that an import that is interrupted before it is done again.
    pub(crate) fn remember(&self, version: Option<FileVersion>, imported: Imported) -> Result<Imported> {
        let Some(FileVersion { note_key, stamp }) = version else { return Ok(imported) };
        let note = ImportNote { stamp, imported };
        let value = serde_json::to_vec(&note).map_err(CliError::failed)?;
        self.store.put_note(&Note { key: note_key, value, expires: None })?;
        Ok(note.imported)
    }

    fn engine(&mut self) -> Result<Engine> {
        if let Some(engine) = &self.engine {
            return Ok(engine.clone());
        }
        self.store = self.flags.open(&self.config)?;
        let engine = Engine::builder().config(self.config.clone()).store(Arc::clone(&self.store)).build()?;
        Ok(self.engine.insert(engine).clone())
    }
}

impl Imported {
    /// For a file of which nothing had to be stored.
    pub(crate) fn of(input: Input, conversation: String) -> Self {
        let Input { format, dialect, skipped, .. } = input;
        Self {
            conversation,
            format,
            dialect,
            items: 0,
            tokens: Tokens(0),
            left_out: skipped.but_for_closing_reply(),
        }
    }
}

fn options_for(input: &Input) -> PrepareOptions {
    let Session { id, folder, parent, .. } = &input.session;
    let mut options = PrepareOptions::new().dialect(input.dialect).scope("import").record_only();
    options =
        input.format.client().or(input.session.client).into_iter().fold(options, PrepareOptions::client);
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
