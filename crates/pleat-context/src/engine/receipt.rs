//! Takes the provider's answer to a request, learns from it, and says whether to try again.

use pleat_core::plan::budget::Size;
use pleat_core::plan::gauge::Reading;
use pleat_core::wire::refusal::{self, Refusal};
use pleat_core::wire::reply::ReplyReader;
use pleat_core::{Dialect, Digest, Tokens, Usage};

use super::Engine;
use super::profile::{Learned, ModelProfile};
use crate::log::records::{Answer, SendState};
use crate::log::sends::Sent;
use crate::{Error, log};

/// How many refusals in a row are answered with another attempt.
pub(crate) const MOST_RETRIES: u32 = 4;
/// Where a refusal names no limit and nothing like its size was ever accepted, the limit is put at this share.
const GUESS: f64 = 0.75;
/// A smaller number in an error is no window.
const SMALLEST_WINDOW: Tokens = Tokens(256);

/// Where to report what the provider answered to a prepared request.
///
/// Reporting is optional, and worth it: usage calibrates the counts and lets folds be timed by price, and a
/// refusal teaches pleat the real limit.
#[derive(Clone, Debug)]
pub struct Receipt {
    engine: Engine,
    dialect: Dialect,
    /// None for a request that was not recorded.
    send: Option<Send>,
}

#[derive(Clone, Debug)]
struct Send {
    key: Digest,
    attempt: u32,
    bytes: u64,
    sent: SentRequestFacts,
}

/// What is needed of a request to make sense of its answer.
#[derive(Clone, Debug)]
pub(crate) struct SentRequestFacts {
    pub(crate) profile: ModelProfile,
    pub(crate) counted: Size,
    pub(crate) estimated: Tokens,
    pub(crate) known_ratio: Option<f64>,
    pub(crate) largest_accepted: Option<Tokens>,
    pub(crate) has_output_limit: bool,
    pub(crate) has_thinking: bool,
    pub(crate) retries: u32,
    /// The decision under which it was sent.
    pub(crate) decision: Option<Digest>,
    pub(crate) resort: Resort,
    /// Whether pleat decides what is sent, and so could send something else.
    pub(crate) is_binding: bool,
    /// Whether the provider counts all that it is sent.
    pub(crate) calibrates: bool,
}

/// How a request stands to the last resort, should it be refused as invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resort {
    /// pleat changed nothing in its history.
    Needless,
    /// There may be a safer view.
    Available,
    /// It is the safer view.
    OnTrial,
}

/// A refusal that another attempt may mend.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refused {
    key: Digest,
    decision: Option<Digest>,
    answer: Answer,
}

impl Refused {
    /// Whether the next attempt is the last resort.
    pub(crate) fn is_invalid(&self) -> bool {
        self.answer == Answer::Invalid
    }

    /// The answer that the send `key` is taken to have: a twin with the same view will be refused alike.
    pub(crate) fn answer_for(&self, key: &Digest, send: &SendState) -> Option<Answer> {
        (self.key == *key && self.decision == send.decision).then_some(self.answer)
    }
}

/// What to do about a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Recovery {
    /// Prepare the same request again and send that: it will be smaller, or repaired.
    Retry,
    /// Nothing: the reply is good, or its error is none that pleat can mend.
    None,
}

impl Receipt {
    pub(crate) fn unrecorded(engine: &Engine, dialect: Dialect) -> Self {
        Self { engine: engine.clone(), dialect, send: None }
    }

    pub(crate) fn for_send(self, key: Digest, attempt: u32, bytes: usize, sent: SentRequestFacts) -> Self {
        Self { send: Some(Send { key, attempt, bytes: bytes as u64, sent }), ..self }
    }

    /// The provider accepted the request, and reported `usage`.
    pub fn report_usage(&self, usage: Option<Usage>) -> Result<(), Error> {
        let Some(send) = &self.send else { return Ok(()) };
        self.record(send, Answer::Accepted { usage })?;
        let sent = &send.sent;
        // Images may cost less than their formula says, so a prompt with any only teaches where nothing is known.
        let teaches = sent.calibrates && (sent.counted.media == Tokens::ZERO || sent.known_ratio.is_none());
        match usage.and_then(|usage| Reading::plausible(sent.counted, usage.prompt)?.ratio()) {
            Some(ratio) if teaches => sent.profile.learn_ratio(&self.engine, sent.known_ratio, ratio),
            _ => Ok(()),
        }
    }

    /// The provider answered 200 with `body`, a whole reply or a whole event stream. It may hold an error.
    pub fn report_reply(&self, body: &[u8]) -> Result<Recovery, Error> {
        let mut reader = ReplyReader::new(self.dialect, false);
        reader.feed(body);
        let reply = reader.finish();
        match reply.error {
            Some(error) => self.report_error(Some(200), &error),
            None => self.report_usage(reply.usage).map(|()| Recovery::None),
        }
    }

    /// The provider refused the request with `body`: an error's JSON, an error event's data, or just its text.
    pub fn report_error(&self, status: Option<u16>, body: &[u8]) -> Result<Recovery, Error> {
        let (Some(send), Some(refused)) = (&self.send, self.learn_from(status, body)?) else {
            return Ok(Recovery::None);
        };
        // The caller's next attempt inherits from the latest send of this history, which may be a twin's.
        if let Some(twin) =
            self.engine.store().deepest_send(&[send.key], None)?.filter(|twin| twin.send.reply.is_none())
            && let Some(answer) = refused.answer_for(&send.key, &Sent::decode(&twin.send)?.state)
        {
            self.engine.store().record_reply(&send.key, twin.send.record.attempt, &log::encode(&answer))?;
        }
        // A client that tries again by itself, after pleat gave up, gets a round of its own.
        let has_tries_left = send.sent.retries % (MOST_RETRIES + 1) < MOST_RETRIES;
        Ok(if has_tries_left { Recovery::Retry } else { Recovery::None })
    }

    /// Records the refusal in `body` and what it teaches. Returns it if another attempt may fare better.
    pub(crate) fn learn_from(&self, status: Option<u16>, body: &[u8]) -> Result<Option<Refused>, Error> {
        let Some(send) = &self.send else { return Ok(None) };
        let Some((answer, learned)) = send.lesson(status, body).filter(|_| send.sent.is_binding) else {
            return self.record(send, Answer::Failed { status }).map(|()| None);
        };
        send.sent.profile.learn_limits(&self.engine, learned)?;
        self.record(send, answer)?;
        let can_mend = match answer {
            Answer::Overflow { .. } => send.sent.profile.settings.auto,
            Answer::Invalid => send.sent.resort == Resort::Available,
            _ => true,
        };
        Ok(can_mend.then_some(Refused { key: send.key, decision: send.sent.decision, answer }))
    }

    fn record(&self, send: &Send, answer: Answer) -> Result<(), Error> {
        Ok(self.engine.store().record_reply(&send.key, send.attempt, &log::encode(&answer))?)
    }
}

impl Send {
    /// What a refusal says about this request and about its model; `None` if pleat can do nothing about it.
    fn lesson(&self, status: Option<u16>, body: &[u8]) -> Option<(Answer, Learned)> {
        let known = self.sent.profile.learned;
        match refusal::classify(status, body) {
            Refusal::Overflow { limit, used } => {
                Some(match limit.filter(|limit| *limit >= SMALLEST_WINDOW) {
                    Some(limit) => self.stated(limit, used),
                    None => {
                        let guessed = |window| Learned { window: Some(window), is_guess: true, ..known };
                        (Answer::Overflow { used }, self.guessed_window().map_or(known, guessed))
                    }
                })
            }
            Refusal::TooManyBytes { limit } => {
                let stated = limit.filter(|limit| *limit < self.bytes);
                let bytes = stated.unwrap_or((self.bytes as f64 * GUESS) as u64);
                Some((
                    Answer::Overflow { used: None },
                    Learned { bytes: Some(bytes), is_guess: known.is_guess || stated.is_none(), ..known },
                ))
            }
            Refusal::StaleThinking { .. } => self.sent.has_thinking.then_some((Answer::StaleThinking, known)),
            Refusal::Other => (self.sent.resort != Resort::Needless && refusal::is_about_form(status, body))
                .then_some((Answer::Invalid, known)),
        }
    }

    fn stated(&self, limit: Tokens, used: Option<Tokens>) -> (Answer, Learned) {
        let profile = &self.sent.profile;
        let learned = Learned { window: Some(limit), is_guess: false, ..profile.learned };
        let is_news = limit < profile.window().0 || !profile.output_counts();
        if used.is_some_and(|used| used < limit) && self.sent.has_output_limit && is_news {
            (Answer::OutputTooLong, Learned { output_counts: true, ..learned })
        } else {
            // A count below the limit is often only a lower bound, and would teach pleat to undercount.
            (Answer::Overflow { used: used.filter(|used| *used > limit) }, learned)
        }
    }

    /// `None` if this request says too little about the window. Its own retry is smaller all the same.
    fn guessed_window(&self) -> Option<Tokens> {
        let SentRequestFacts { estimated, largest_accepted, counted, .. } = self.sent;
        let guess = largest_accepted
            .filter(|accepted| (estimated / 2..estimated).contains(accepted))
            .unwrap_or(estimated.scaled(GUESS));
        (counted.media < counted.tokens / 2 && self.sent.profile.believes(guess)).then_some(guess)
    }
}
