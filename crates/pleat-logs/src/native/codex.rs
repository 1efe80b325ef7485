//! Codex's rollout: Responses items, bare in old logs and wrapped among events in newer ones.

use pleat_core::wire::json::Json;
use pleat_core::{Dialect, Tokens, Usage};

use super::ConvertedLog;
use super::billing::{LoggedBilling, LoggedUsage, tokens};
use super::fields::{Fields, elements};
use super::history::{HistoryJson, Origin, ResponsesHistory};
use super::records::Records;
use crate::{Format, Session, Skip, Skipped};

const WRAPPERS: &[&str] = &["compacted", "event_msg", "response_item", "session_meta", "turn_context"];

/// How the user messages start that Codex writes itself. They are not turns that a rollback counts.
const INJECTED_PREFIXES: &[&str] = &[
    "# AGENTS.md instructions",
    "<environment_context>",
    "<skill>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_instructions>",
    "<user_shell_command>",
];

pub(super) fn recognises(record: &Fields<'_>) -> bool {
    let is_wrapped = record.text("type").is_some_and(|kind| WRAPPERS.contains(&kind.as_ref()));
    is_wrapped && record.has("payload") || is_old_bookkeeping(record)
}

/// The old format's header, or one of its state records.
fn is_old_bookkeeping(record: &Fields<'_>) -> bool {
    let is_header = record.has("id") && record.has("timestamp") && record.has("instructions");
    !record.has("type") && (is_header || record.has("record_type"))
}

pub(super) fn convert(text: &[u8]) -> ConvertedLog {
    let mut skipped = Skipped::default();
    let mut rollout = Rollout { uncounted_from: Some(0), ..Rollout::default() };
    Records::new(text).visit(&mut skipped, |record, line, skipped| {
        if let Err(kind) = rollout.read(record, Origin::of(record, line), skipped) {
            skipped.note(kind, line);
        }
    });
    let settings = [("model", rollout.model), ("instructions", rollout.instructions)];
    let mut request =
        HistoryJson::request_start(&settings.map(|(name, value)| (name, value.map(Json::raw))), "input");
    let closing = rollout.items.finish(&mut request, &mut skipped);
    let model = rollout.model.and_then(Json::as_str).map(String::from);
    let (format, session, billing) = (Format::CodexLog, rollout.session, rollout.billing);
    ConvertedLog { format, dialect: Dialect::Responses, model, request, closing, skipped, session, billing }
}

#[derive(Default)]
struct Rollout<'a> {
    items: ResponsesHistory<'a>,
    /// How many items came before each turn that the user began.
    turn_starts: Vec<usize>,
    model: Option<Json<'a>>,
    instructions: Option<Json<'a>>,
    is_old_format: bool,
    session: Session,
    billing: LoggedBilling,
    /// The session's running total at the latest count. Codex repeats a count with each new rate limit.
    counted_total: Option<&'a str>,
    /// The first item that no count is for. `None` while a count that was logged ahead of its reply takes them all.
    uncounted_from: Option<usize>,
}

impl<'a> Rollout<'a> {
    /// Takes what the record holds, or says why it adds no item.
    fn read(&mut self, record: &Fields<'a>, origin: Origin, skipped: &mut Skipped) -> Result<(), Skip> {
        let payload = record.object("payload");
        match record.text("type").as_deref() {
            Some("response_item") => return self.push(&payload, origin),
            Some("compacted") => return self.compacted(&payload, origin, skipped),
            Some("session_meta") => {
                self.begin(&payload, origin);
                self.instructions = payload.object("base_instructions").string("text").or(self.instructions);
            }
            Some("turn_context") => self.model = payload.string("model").or(self.model),
            Some("event_msg") if payload.is("type", "thread_rolled_back") => {
                self.roll_back(payload.number("num_turns").unwrap_or(0), skipped);
            }
            Some("event_msg") if payload.is("type", "token_count") => {
                self.count(&payload.object("info"), origin);
            }
            Some("event_msg") => {}
            Some(_) if self.is_old_format && !record.has("payload") => return self.push(record, origin),
            None if is_old_bookkeeping(record) => {
                self.is_old_format = true;
                self.begin(record, origin);
            }
            // Each release brings new kinds of record. Only one that looks like an item deserves a warning.
            Some(_)
                if record.has("payload")
                    && !["role", "content", "call_id"].iter().any(|key| payload.has(key)) => {}
            _ => return Err(Skip::Unknown),
        }
        Err(Skip::Bookkeeping)
    }

    /// Only the first header is the log's own: a fork repeats that of the session that it came from.
    fn begin(&mut self, header: &Fields<'a>, origin: Origin) {
        if self.session.id.is_none() {
            let spawn = header.object("source").object("subagent").object("thread_spawn");
            let parent = header.owned("parent_thread_id").or(spawn.owned("parent_thread_id"));
            self.session = Session {
                id: header.owned("id"),
                folder: header.owned("cwd"),
                parent,
                began: origin.time,
                client: None,
            };
        }
    }

    fn push(&mut self, item: &Fields<'a>, origin: Origin) -> Result<(), Skip> {
        match item.text("type").as_deref() {
            None | Some("other") => Err(Skip::Unknown),
            Some("ghost_snapshot") => Err(Skip::Bookkeeping),
            Some("compaction" | "compaction_summary")
                if self.items.len() > 0 && !self.is_resuming(origin) =>
            {
                Err(self.note_compaction(origin, None))
            }
            Some(_) => {
                if begins_turn(item) {
                    self.turn_starts.push(self.items.len());
                    self.uncounted_from = Some(self.items.len());
                }
                self.items.push(item, origin);
                Ok(())
            }
        }
    }

    /// Whether every item so far came from the record at `origin`.
    fn is_resuming(&self, origin: Origin) -> bool {
        self.items.line_of(0) == Some(origin.line)
    }

    /// A compaction that opens the log is all that is left of what came before.
    fn compacted(&mut self, payload: &Fields<'a>, origin: Origin, skipped: &mut Skipped) -> Result<(), Skip> {
        let history = payload.get("replacement_history").filter(|_| self.items.len() == 0);
        let summary = || payload.text("message").map(String::from);
        for item in history.and_then(elements).ok_or_else(|| self.note_compaction(origin, summary()))? {
            if let Err(kind) = self.push(&Fields::of(item).unwrap_or_default(), origin) {
                skipped.note(kind, origin.line);
            }
        }
        Ok(())
    }

    fn note_compaction(&mut self, origin: Origin, summary: Option<String>) -> Skip {
        self.billing.note_compaction(origin.line, summary);
        self.uncounted_from = Some(self.items.len());
        Skip::ClientSummary
    }

    /// Notes a call's usage, which newer versions log after its reply, and older ones before it.
    fn count(&mut self, info: &Fields<'a>, origin: Origin) {
        let (last, total) = (info.object("last_token_usage"), info.get("total_token_usage").map(Json::raw));
        let usage = Usage {
            prompt: tokens(&last, "input_tokens"),
            cache_read: tokens(&last, "cached_input_tokens"),
            cache_write: tokens(&last, "cache_write_input_tokens"),
            output: tokens(&last, "output_tokens"),
        };
        if usage.prompt == Tokens::ZERO || (total.is_some() && total == self.counted_total) {
            return;
        }
        let reply = self.uncounted_from.and_then(|index| self.items.first_reply_from(index));
        (self.counted_total, self.uncounted_from) = (total, reply.map(|_| self.items.len()));
        let logged = LoggedUsage { usage, ..LoggedUsage::default() };
        self.billing.note_call(reply.unwrap_or(origin.line), self.model, logged);
        let window = Some(tokens(info, "model_context_window")).filter(|window| *window >= usage.prompt);
        self.billing.window = self.billing.window.max(window);
    }

    fn roll_back(&mut self, turns: i64, skipped: &mut Skipped) {
        let kept = self.turn_starts.len().saturating_sub(usize::try_from(turns).unwrap_or(0));
        if let Some(start) = self.turn_starts.drain(kept..).next() {
            self.items.line_of(start).inspect(|line| self.billing.rewind_to(*line));
            self.items.rewind_to(start, skipped);
        }
    }
}

fn begins_turn(item: &Fields<'_>) -> bool {
    let first_text = || Fields::of(*elements(item.get("content")?)?.first()?)?.text("text");
    let is_injected =
        |text: &str| INJECTED_PREFIXES.iter().any(|prefix| text.trim_start().starts_with(prefix));
    item.is("role", "user") && !first_text().is_some_and(|text| is_injected(&text))
}
