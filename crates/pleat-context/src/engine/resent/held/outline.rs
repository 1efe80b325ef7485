//! Identifies a held history by what a client cannot change without changing its meaning.
//!
//! A client that takes a view does not keep it byte for byte: it drops its own notes, and later adds them again. So a
//! history is known by its checkpoint and its landmarks: the model's replies, which calls were answered, and the
//! person's words. The hashes are part of the stored format.

use pleat_core::Digest;
use pleat_core::dialect::edit;
use pleat_core::history::chain::Chain;
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::history::overlay::{Fold, Overlay};

use crate::log::Kind;
use crate::{Engine, Error};

/// A client's notes come before the checkpoint, but never more than these.
const MOST_LEADING_NOTES: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Outline {
    root: Digest,
    /// The index and identity of the checkpoint that the history opens with.
    pub(super) checkpoint: Option<(usize, Digest)>,
    /// Stands for all before the first landmark: the checkpoint, or else the session's id.
    opening: Digest,
    pub(super) landmarks: Vec<Landmark>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Landmark {
    /// The index of its item.
    pub(super) index: usize,
    /// The hash of the outline up to it.
    link: Digest,
}

impl Outline {
    pub(super) fn of_held(
        engine: &Engine,
        root: &Digest,
        session: &str,
        items: &[Item],
    ) -> Result<Self, Error> {
        let checkpoint = find_checkpoint(engine, items)?;
        let opening =
            root.chain(&checkpoint.map_or_else(|| Digest::of_fields(&[session.as_bytes()]), |it| it.1));
        let rest = items.iter().enumerate().skip(checkpoint.map_or(0, |(index, _)| index + 1));
        Ok(Self { root: *root, checkpoint, opening, landmarks: landmarks(engine, opening, rest) })
    }

    /// The outline of the view of `chain`. The indexes of its landmarks are positions.
    pub(super) fn after_replacement(&self, engine: &Engine, chain: Chain<'_>, overlay: &Overlay) -> Self {
        let checkpoint = overlay.fold.as_deref().map(|fold| *checkpoint_alone(fold).id());
        let opening = checkpoint.map_or(self.opening, |id| self.root.chain(&id));
        let shown =
            (overlay.cut()..chain.len()).filter_map(|at| Some((at, overlay.shown(chain, at).first()?)));
        // A chain whose originals were not found opens with the checkpoint that its client holds.
        let rest = shown.filter(|(_, item)| self.checkpoint.is_none_or(|(_, id)| id != *item.id()));
        Self { opening, landmarks: landmarks(engine, opening, rest), ..self.clone() }
    }

    /// The outline of the first `len` items.
    pub(super) fn before(&self, len: usize) -> Self {
        let landmarks = self.landmarks.iter().copied().take_while(|landmark| landmark.index < len).collect();
        Self { landmarks, ..self.clone() }
    }

    pub(super) fn anchor(&self) -> i64 {
        as_anchor(self.landmarks.last().map_or(&self.opening, |last| &last.link))
    }

    /// Each start of the history that a send may have had, the longest first: its length and its anchor.
    pub(super) fn prefixes(&self) -> impl Iterator<Item = (usize, i64)> {
        let checkpoint_alone = self.checkpoint.map(|(index, _)| (index + 1, as_anchor(&self.opening)));
        let with_landmarks = self.landmarks.iter().map(|it| (it.index + 1, as_anchor(&it.link)));
        with_landmarks.rev().chain(checkpoint_alone)
    }

    pub(super) fn lacks_the_checkpoint_of(&self, overlay: &Overlay) -> bool {
        let held = self.checkpoint.map(|(_, id)| id);
        overlay.fold.as_deref().is_some_and(|fold| held != Some(*checkpoint_alone(fold).id()))
    }
}

/// The checkpoint as a message of its own, which is how a client holds it.
pub(crate) fn checkpoint_alone(fold: &Fold) -> Item {
    let message = fold.checkpoint.message();
    edit::user_text(fold.checkpoint.dialect(), message.texts().next().unwrap_or_default().trim_end())
}

/// What identifies `item`, if it is a landmark.
pub(super) fn identity(engine: &Engine, item: &Item) -> Option<Digest> {
    let bytes = match item.role() {
        Role::Assistant => item.reply_id()?.to_le_bytes().to_vec(),
        Role::Tool => item.message().results().flat_map(|result| result.id.bytes().chain([0])).collect(),
        Role::User => engine.config().speakers().typed_text(None, &item.message())?.into_bytes(),
        _ => return None,
    };
    Some(Digest::of_fields(&[item.role().as_str().as_bytes(), &bytes]))
}

fn landmarks<'a>(
    engine: &Engine,
    opening: Digest,
    items: impl Iterator<Item = (usize, &'a Item)>,
) -> Vec<Landmark> {
    let identities = items.filter_map(|(index, item)| Some((index, identity(engine, item)?)));
    let linked = identities.scan(opening, |link, (index, identity)| {
        *link = link.chain(&identity);
        Some(Landmark { index, link: *link })
    });
    linked.collect()
}

fn find_checkpoint(engine: &Engine, items: &[Item]) -> Result<Option<(usize, Digest)>, Error> {
    let leading = items.iter().take(MOST_LEADING_NOTES).take_while(|item| item.role() == Role::User);
    for (index, item) in leading.enumerate() {
        if engine.store().find_document(engine.namespace(), &Kind::Checkpoint.name(item.id()))?.is_some() {
            return Ok(Some((index, *item.id())));
        }
    }
    Ok(None)
}

fn as_anchor(link: &Digest) -> i64 {
    link.prefix().cast_signed()
}
