//! One model call, from its first preparation to its last retry. It does no network I/O: a driver sends what it is
//! given, and passes on what comes back.

mod reply;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use bytes::Bytes;
use pleat_core::wire::refusal::{self, Refusal};
use pleat_core::wire::request::RequestError;
use pleat_core::{Dialect, Usage};
use serde::Serialize;

use self::reply::{IncomingReply, ProviderAnswer};
use crate::engine::MOST_RETRIES;
use crate::{Conversation, Engine, Error, PrepareOptions, Prepared, Receipt, Recovery, Report};

const USUAL_HOLD: Duration = Duration::from_secs(10);
const KNOWN_FORMATS: &str =
    "have the client use Chat Completions, Responses, Messages or Gemini's generateContent";
const PANICKED: &str = "of a bug in pleat: please report it, with the panic that was printed";

/// One model call, from its first preparation to its last retry. Start one with [`Engine::call`] or
/// [`Conversation::call`].
///
/// ```
/// use pleat_context::{Engine, PrepareOptions, Recovery};
///
/// # let send = |_: &[u8]| (200, br#"{"usage":{"input_tokens":9,"output_tokens":2}}"#.to_vec());
/// let engine = Engine::builder().build()?;
/// let mut call = engine.call(r#"{"model":"gpt-5","input":"Hello"}"#, &PrepareOptions::new());
/// let reply = loop {
///     let (status, reply) = send(&call.prepare()?.body);
///     if call.answered(status, &reply)? != Recovery::Retry {
///         break reply;
///     }
/// };
/// # Ok::<(), pleat_context::Error>(())
/// ```
///
/// To pass a stream on as it arrives, [begin the reply](Self::begin_reply), and [read](Self::read) it for as long as the
/// call [holds it back](Self::holds_back). If it [is refused](Self::is_refused) then, or has ended, [finish](Self::finish)
/// it and see whether to retry. Otherwise pass it on, read the rest as it passes, and finish it at its end.
#[derive(Debug)]
pub struct Call {
    source: Source,
    options: PrepareOptions,
    hold: Duration,
    retries: u32,
    /// The attempt that is on its way, until its answer has been reported.
    pending: Option<Pending>,
    reply: Option<IncomingReply>,
    /// The provider's words, once it has refused a view as invalid.
    complaint: Option<String>,
    warnings: Vec<String>,
}

/// What to send for one attempt of a [`Call`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// The bytes to send.
    pub body: Bytes,
    /// Whether they differ from the body that the call began with.
    pub is_changed: bool,
    /// What was done to the request, or why it goes as it came.
    pub plan: Result<Report, Bypass>,
}

/// Why a request goes as it came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bypass {
    /// It is not a request that pleat understands.
    Unreadable,
    /// It cannot be made to fit, but is only being counted or shadowed.
    DoesNotFit,
    /// The store failed.
    StoreFailed,
    /// A bug in pleat.
    InternalError,
}

#[derive(Debug)]
enum Source {
    Body(Engine, Bytes),
    Conversation(Conversation),
}

#[derive(Debug)]
enum Pending {
    Prepared(Box<Receipt>, Dialect),
    /// It may lack a fold or a repair that the provider insists on.
    Unstored(Error),
    Bypassed,
}

impl Engine {
    /// Begins a call whose `body` holds the whole history. Unlike [`prepare`](Self::prepare), a call lets a request
    /// go as it came where pleat cannot help: if it is unreadable, or if the store fails and it fits.
    pub fn call(&self, body: impl Into<Bytes>, options: &PrepareOptions) -> Call {
        Call::new(Source::Body(self.clone(), body.into()), options)
    }
}

impl Conversation {
    /// Begins a call with the conversation's next request.
    pub fn call(&self, options: &PrepareOptions) -> Call {
        Call::new(Source::Conversation(self.clone()), options)
    }
}

impl Call {
    fn new(source: Source, options: &PrepareOptions) -> Self {
        let options = options.clone();
        Self {
            source,
            options,
            hold: USUAL_HOLD,
            retries: 0,
            pending: None,
            reply: None,
            complaint: None,
            warnings: Vec::new(),
        }
    }

    /// Sets how long a reply is held back while it could still turn out to be a refusal. The default is 10 seconds.
    #[must_use]
    pub fn holding_back_for(self, hold: Duration) -> Self {
        Self { hold, ..self }
    }

    /// Prepares the first attempt, or the next one after [`Recovery::Retry`]. It blocks as [`Engine::prepare`] does.
    pub fn prepare(&mut self) -> Result<Attempt, Error> {
        (self.pending, self.reply) = (None, None);
        let (engine, body) = match &self.source {
            Source::Conversation(conversation) => {
                return Ok(self.adopt(conversation.prepare_with(&self.options)?, true));
            }
            Source::Body(engine, body) => (engine.clone(), body.clone()),
        };
        // A panic is a bug in pleat, and the provider may well accept the request all the same.
        let prepared = catch_unwind(AssertUnwindSafe(|| engine.prepare_with(body.clone(), &self.options)));
        let is_observed_only = self.options.shadow || self.options.dry_run;
        let (bypass, pending) = match prepared {
            Ok(Ok(prepared)) => {
                let is_changed = !std::ptr::eq(&*prepared.body, &*body);
                return Ok(self.adopt(prepared, is_changed));
            }
            Ok(Err(Error::Request(cause))) => {
                let kind = if let RequestError::ForeignFormat(sign) = cause { sign } else { "unreadable" };
                let reason = format_args!("pleat cannot read it ({cause}): {KNOWN_FORMATS}");
                self.warnings.extend(engine.warn_of_unfolded(&self.options, kind, reason));
                (Bypass::Unreadable, Pending::Bypassed)
            }
            Ok(Err(Error::DoesNotFit(_))) if is_observed_only => (Bypass::DoesNotFit, Pending::Bypassed),
            Ok(Err(error @ (Error::Store(_) | Error::Damaged { .. })))
                if is_observed_only || engine.fits_as_is(&body, &self.options).unwrap_or(false) =>
            {
                self.warn(format!("sending a request as it came: {error}"));
                (
                    Bypass::StoreFailed,
                    if is_observed_only { Pending::Bypassed } else { Pending::Unstored(error) },
                )
            }
            Ok(Err(error)) => return Err(error),
            Err(_) => {
                self.warnings.extend(engine.warn_of_unfolded(&self.options, PANICKED, PANICKED));
                (Bypass::InternalError, Pending::Bypassed)
            }
        };
        self.pending = Some(pending);
        Ok(Attempt { body, is_changed: false, plan: Err(bypass) })
    }

    /// The provider has begun to answer with the HTTP `status`, as an event stream or as one document.
    pub fn begin_reply(&mut self, status: u16, is_stream: bool) {
        let dialect = match &self.pending {
            Some(Pending::Prepared(_, dialect)) => Some(*dialect),
            _ => self.options.dialect,
        };
        self.reply = Some(IncomingReply::new(status, dialect, is_stream, self.hold));
    }

    /// Reads the next bytes of the reply's body, decompressed. It never blocks.
    pub fn read(&mut self, chunk: &[u8]) {
        self.reply.iter_mut().for_each(|reply| reply.read(chunk));
    }

    /// For how much longer the reply should be held back, since it could still be a refusal that a retry would
    /// hide; `None` once there is no reason to.
    pub fn holds_back(&self) -> Option<Duration> {
        self.reply.as_ref()?.hold_left()
    }

    /// Whether the reply began with an error, so that none of it has any use if the call is retried.
    pub fn is_refused(&self) -> bool {
        self.reply.as_ref().is_some_and(IncomingReply::is_refusal)
    }

    /// Whether the reply's last event has been read. Finish the call before passing that event on, so that the
    /// client's next request finds the usage on any replica.
    pub fn is_over(&self) -> bool {
        self.reply.as_ref().is_some_and(IncomingReply::is_over)
    }

    /// The usage that the reply has reported so far.
    pub fn usage(&self) -> Option<Usage> {
        self.reply.as_ref()?.usage()
    }

    /// Reports the reply as far as it has been read, once, and says whether to prepare and send another attempt.
    ///
    /// It fails only with the store's own error, if the provider refused a request that went as it came for want of
    /// the store. A reply that was paid for is never lost because it could not be recorded.
    pub fn finish(&mut self) -> Result<Recovery, Error> {
        match self.reply.as_mut().and_then(IncomingReply::end) {
            Some(ProviderAnswer::Accepted(usage)) => self.accepted(usage),
            Some(ProviderAnswer::Refused(status, body)) => return self.refused(Some(status), &body),
            None => {}
        }
        Ok(Recovery::None)
    }

    /// Reports a whole reply: [`begin_reply`](Self::begin_reply), [`read`](Self::read) and [`finish`](Self::finish).
    pub fn answered(&mut self, status: u16, body: &[u8]) -> Result<Recovery, Error> {
        self.begin_reply(status, false);
        self.read(body);
        self.finish()
    }

    /// Reports that the provider took the request, for a driver that sees no bytes.
    pub fn accepted(&mut self, usage: Option<Usage>) {
        if let Some(complaint) = self.complaint.take() {
            self.warn(format!(
                "the provider refused pleat's view of a request as invalid, and took a safer one. \
                 Please report what it said: {complaint}"
            ));
        }
        if let Some(Pending::Prepared(receipt, _)) = self.pending.take()
            && let Err(error) = receipt.report_usage(usage)
        {
            self.warn(format!("the provider's answer could not be recorded: {error}"));
        }
    }

    /// Reports that the provider refused the request with `body`: an error's JSON, or just its text. It returns as
    /// [`finish`](Self::finish) does.
    pub fn refused(&mut self, status: Option<u16>, body: &[u8]) -> Result<Recovery, Error> {
        let receipt = match self.pending.take() {
            Some(Pending::Prepared(receipt, _)) => receipt,
            Some(Pending::Unstored(error)) if refusal::classify(status, body) != Refusal::Other => {
                return Err(error);
            }
            _ => return Ok(Recovery::None),
        };
        self.options.refused = receipt.learn_from(status, body).unwrap_or_else(|error| {
            self.warn(format!("the provider's answer could not be recorded: {error}"));
            None
        });
        if self.options.refused.is_some_and(|refused| refused.is_invalid()) {
            self.complaint = Some(refusal::complaint(body));
        }
        let may_retry = self.options.refused.is_some() && self.retries < MOST_RETRIES;
        self.retries += u32::from(may_retry);
        Ok(if may_retry { Recovery::Retry } else { Recovery::None })
    }

    /// How many times it has said to retry.
    pub fn retries(&self) -> u32 {
        self.retries
    }

    /// The warnings since the last look, for a driver whose log is not `tracing`'s.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn adopt(&mut self, Prepared { body, report, receipt }: Prepared, is_changed: bool) -> Attempt {
        self.pending = Some(Pending::Prepared(Box::new(receipt), report.dialect));
        self.warnings.extend_from_slice(&report.warnings);
        Attempt { body, is_changed, plan: Ok(report) }
    }

    fn warn(&mut self, warning: String) {
        tracing::warn!("{warning}");
        self.warnings.push(warning);
    }
}
