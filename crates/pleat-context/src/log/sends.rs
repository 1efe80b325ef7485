//! A conversation's sends, decoded, and the lines in which they descend from each other.

use pleat_core::{Timestamp, Usage};
use pleat_store::StoredSend;

use super::records::{Answer, Rewrote, SendState};
use crate::{Error, FoldReport};

/// A send.
#[derive(Debug)]
pub(crate) struct Sent {
    pub(crate) sequence: u64,
    pub(crate) at: Timestamp,
    pub(crate) session: Option<String>,
    pub(crate) state: SendState,
    pub(crate) answer: Option<Answer>,
}

impl Sent {
    pub(crate) fn decode(send: &StoredSend) -> Result<Self, Error> {
        let name = format!("send {}", send.sequence);
        let answer = send.reply.as_ref().map(|reply| super::decode(&name, reply)).transpose()?;
        Ok(Self {
            sequence: send.sequence,
            at: send.at,
            session: send.record.session.clone(),
            state: super::decode(&name, &send.record.state)?,
            answer,
        })
    }

    /// The send that this one inherited from, if it is among `sends`.
    pub(crate) fn base<'s>(&self, sends: &'s [Self]) -> Option<&'s Self> {
        let base = self.state.base.filter(|base| *base < self.sequence)?;
        sends.get(sends.binary_search_by_key(&base, |send| send.sequence).ok()?)
    }

    /// This send and those that it descends from, newest first.
    pub(crate) fn line<'s>(&'s self, sends: &'s [Self]) -> impl Iterator<Item = &'s Self> {
        std::iter::successors(Some(self), |send| send.base(sends))
    }

    pub(crate) fn fold(&self) -> Option<&FoldReport> {
        match &self.state.rewrote {
            Some(Rewrote::Fold(report)) => Some(report),
            _ => None,
        }
    }

    pub(crate) fn usage(&self) -> Option<Usage> {
        self.answer?.usage()
    }
}
