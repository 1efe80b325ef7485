//! Fold: everything before a cut becomes the checkpoint.

use std::sync::Arc;

use super::{DoesNotFit, RetiringSpan, Scene, Shrunk, cap, repair, squeeze, unchanged};
use crate::checkpoint::{Layout, Ledger};
use crate::dialect::{edit, marks, standing};
use crate::history::chain::Chain;
use crate::history::item::Item;
use crate::history::message::{Message, Role};
use crate::history::overlay::{Carried, EditKind, Fold, Narrative, Overlay};
use crate::plan::budget::Size;
use crate::plan::cut::Cut;
use crate::{Handle, Tokens};

/// What a message costs beyond its text, with room to spare for rounding.
const FRAMING: Tokens = Tokens(24);

/// A fold that is known to fit, and lacks only its narrative.
pub struct PlannedFold<'a> {
    pub(super) scene: Scene<'a>,
    pub(super) shrunk: Shrunk,
    pub(super) cut: usize,
    /// The most that the live request may take inside the checkpoint.
    pub(super) live_request: Tokens,
    /// The size of the request with the least checkpoint: its notice, its pins and the live request.
    pub(super) smallest: Size,
    /// The item with the live request, while its images and documents have room in the checkpoint's message.
    pub(super) live_media: Option<&'a Item>,
    ledger: Arc<Ledger>,
    carried: Vec<Carried>,
    /// The size of the history that was in view before.
    unfolded: Tokens,
    first_item: FirstItem,
    attachments: Vec<Attachment>,
    briefed: Option<usize>,
    read_ahead_to: usize,
}

/// What a fold goes on from.
#[derive(Debug, Default)]
pub struct Inheritance {
    /// All that was folded before.
    pub ledger: Ledger,
    /// The position up to which the ledger also has the items that are about to be folded, if that is past the last cut.
    pub read_ahead_to: usize,
    /// What the chain's first item is.
    pub first_item: FirstItem,
    /// Texts that are pinned once the item that they came with is folded.
    pub attachments: Vec<Attachment>,
    /// The position of the item that a brief was added to. The ledger has all that the brief says.
    pub briefed: Option<usize>,
}

/// What a chain's first item is.
#[derive(Clone, Debug, Default)]
pub enum FirstItem {
    /// An item like any other.
    #[default]
    Plain,
    /// A checkpoint that came back as input, so the ledger has its content already.
    Checkpoint {
        /// The user's message that was joined to it, which the ledger does not have.
        joined: Option<Item>,
    },
}

impl FirstItem {
    /// What the item at `position` of `chain` adds to the story, as the person wrote it.
    pub fn news<'a>(&'a self, chain: Chain<'a>, position: usize) -> Option<&'a Item> {
        match self {
            Self::Checkpoint { joined } if position == 0 => joined.as_ref(),
            _ => chain.quoted(position),
        }
    }

    /// Whether the item at `position` is a checkpoint.
    pub fn is_checkpoint_at(&self, position: usize) -> bool {
        position == 0 && matches!(self, Self::Checkpoint { .. })
    }
}

/// Text that came with an item and must outlast it, such as a skill.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// The item's position.
    pub position: usize,
    /// What it is called in the checkpoint.
    pub label: String,
    /// The text.
    pub text: String,
}

impl<'a> PlannedFold<'a> {
    /// Folds up to `cut`, and further if the request would not fit.
    pub fn new(
        scene: &Scene<'a>,
        overlay: &Overlay,
        inherited: Inheritance,
        cut: Cut,
    ) -> Result<Self, DoesNotFit> {
        let Inheritance { ledger, read_ahead_to, first_item, attachments, briefed } = inherited;
        let scene = scene.rewritten();
        let mut planned = Self {
            scene,
            shrunk: Shrunk::of(overlay.clone()),
            cut: overlay.cut(),
            live_request: scene.budget.largest_request(),
            smallest: Size::default(),
            live_media: None,
            ledger: Arc::new(ledger),
            carried: overlay.fold.as_ref().map(|fold| fold.carried.clone()).unwrap_or_default(),
            unfolded: scene.size(overlay).tokens - scene.budget.head,
            first_item,
            attachments,
            briefed,
            read_ahead_to,
        };
        planned.pin(scene.pins.range(..planned.cut).copied());
        planned.retire(cut);
        planned.shrunk.capped =
            cap::oversized(&scene, &mut planned.shrunk.overlay, planned.cut..scene.chain.len());
        squeeze::until_it_fits(&mut planned)?;
        Ok(planned)
    }

    /// How many items the checkpoint stands for; none if squeezing the tail was enough.
    pub fn cut(&self) -> usize {
        self.cut
    }

    /// The ledger that the next fold goes on from. It is complete, so it can be stored while the checkpoint is written.
    pub fn ledger(&self) -> Arc<Ledger> {
        Arc::clone(&self.ledger)
    }

    /// Writes the checkpoint, with a caller's own `sections` (title and text).
    pub fn finish(mut self, narrative: Option<Narrative>, sections: &[(String, String)]) -> Shrunk {
        let budget = &self.scene.budget;
        let rest = self.size_without_checkpoint().tokens;
        let under_trigger = (budget.trigger - rest).max(self.usual_checkpoint() / 3);
        // A long live request, pin or skill comes on top of the usual sections, as far as that leaves room to work in.
        let skill = self.scene.gauge.piece(self.ledger.skill_size(self.scene.counter));
        let beside_least =
            (self.usual_checkpoint().scaled(0.8) + skill).min((budget.trigger - self.smallest.tokens) / 3);
        let least_useful = self.smallest.tokens - rest + beside_least.max(self.rules());
        let allowed = self.usual_checkpoint().min(under_trigger).max(least_useful).min(budget.ceiling - rest);
        self.shrunk.squeezed |= allowed < self.usual_checkpoint();
        let media = self.live_media.map_or(Tokens::ZERO, |item| self.scene.gauge.piece(item.media_tokens()));
        self.shrunk.overlay = self.overlay_with(narrative.as_ref(), |layout| {
            self.ledger.render(&Layout {
                budget: self.scene.gauge.allowance(allowed - media) - FRAMING,
                sections,
                ..layout
            })
        });
        self.shrunk.folded = self.cut > 0;
        self.shrunk
    }

    /// The checkpoint's budget when nothing presses: what the tail leaves of the target.
    pub(super) fn usual_checkpoint(&self) -> Tokens {
        let budget = &self.scene.budget;
        let tail = self.scene.size_at(&self.shrunk.overlay, self.cut..self.scene.chain.len()).tokens;
        let beside_tail = (budget.target - tail.min(budget.tail)).max(budget.target / 2);
        // An early fold that the user ordered should still leave less than it found.
        if self.cut == 0 {
            Tokens::ZERO
        } else {
            beside_tail.min((self.unfolded - tail).scaled(0.75).max(Tokens(1_500)))
        }
    }

    /// The room for the user's standing rules, which only the window may take from them.
    pub(super) fn rules(&self) -> Tokens {
        self.scene.gauge.piece(self.ledger.rules_size(self.scene.counter)).min(self.scene.budget.room / 3)
    }

    /// Brings [`smallest`](Self::smallest) up to date.
    pub(super) fn measure(&mut self) {
        self.smallest = self.scene.size(&self.overlay_with(None, |layout| self.ledger.render_least(&layout)));
    }

    pub(super) fn size_without_checkpoint(&self) -> Size {
        let tail = self.scene.size_at(&self.shrunk.overlay, self.cut..self.scene.chain.len());
        tail + self.standing() + self.scene.gauge.part(self.scene.head)
    }

    /// The size of what stays in view beside the head, whatever is folded.
    pub(super) fn standing(&self) -> Size {
        self.scene.gauge.part(self.scene.instructions(&self.shrunk.overlay))
            + self.scene.size_of(self.carried.iter().map(|carried| &carried.item))
    }

    /// Moves the cut forward, and enters the items that it passes in the ledger.
    pub(super) fn retire(&mut self, cut: Cut) {
        let (scene, span) = (self.scene, self.cut..cut.position().max(self.cut));
        let unread = span.start.max(self.read_ahead_to)..span.end;
        RetiringSpan::of(&scene, &self.shrunk.overlay, &self.first_item, self.briefed, unread).enter_in(
            Arc::make_mut(&mut self.ledger),
            scene.shapes,
            scene.speakers,
        );
        self.pin(span.clone().filter(|position| scene.is_pinned(*position)));
        for attachment in self.attachments.iter().filter(|attachment| span.contains(&attachment.position)) {
            Arc::make_mut(&mut self.ledger).pin(&attachment.label, &attachment.label, &attachment.text);
        }

        let first_reply = scene.first_reply();
        let subject = |position: usize| standing::subject(scene.chain.items(), position, first_reply);
        for position in span.clone().filter(|position| !scene.chain.sent(*position).is_empty()) {
            let shown = self.shrunk.overlay.shown(scene.chain, position).iter();
            let later: Vec<_> = shown.flat_map(|item| standing::carried(item, subject(position))).collect();
            self.carried.retain(|earlier| later.iter().all(|later| later.subject != earlier.subject));
            self.carried.extend(later);
        }
        self.cut = span.end;
        unchanged::restore(&scene, &mut self.shrunk.overlay, self.cut, self.cut..scene.chain.len());
        self.live_media =
            self.folded_request_with_media().filter(|item| item.media_tokens() <= scene.budget.room / 3);
    }

    /// The item with the request that is being worked on, if that is folded and has images or documents.
    fn folded_request_with_media(&self) -> Option<&'a Item> {
        let (chain, handle) = (self.scene.chain, self.ledger.live_request_handle()?);
        let mut with_media =
            (0..self.cut).rev().filter(|position| chain.items()[*position].media_tokens() > Tokens::ZERO);
        // A checkpoint that came back as input has the media of a request that is in no item of this chain.
        let is_elsewhere = || (0..self.cut).all(|position| chain.handle(position) != *handle);
        let is_live = |position: &usize| {
            chain.handle(*position) == *handle
                || (self.first_item.is_checkpoint_at(*position) && is_elsewhere())
        };
        let item = chain.sent(with_media.find(is_live)?).first()?;
        let has_newer =
            self.scene.speakers.in_order(&self.tail()).any(|(_, utterance)| utterance.is_request());
        (!has_newer).then_some(item)
    }

    fn pin(&mut self, positions: impl Iterator<Item = usize>) {
        for position in positions.filter(|position| !self.first_item.is_checkpoint_at(*position)) {
            let Some(item) = self.scene.chain.uncleared(position) else { continue };
            Arc::make_mut(&mut self.ledger).pin(
                self.scene.chain.handle(position).as_str(),
                item.role().as_str(),
                &item.message().text(),
            );
        }
    }

    /// The view whose checkpoint has the text that `write` gives.
    fn overlay_with(
        &self,
        narrative: Option<&Narrative>,
        write: impl FnOnce(Layout<'_>) -> String,
    ) -> Overlay {
        let (scene, mut overlay) = (&self.scene, self.shrunk.overlay.clone());
        overlay.edits = overlay.edits.split_off(&self.cut);
        if let Some(last_folded) = self.cut.checked_sub(1) {
            let span = Handle::of_span(&scene.chain.links()[last_folded]);
            let text = write(Layout {
                counter: scene.counter,
                budget: Tokens::ZERO,
                span: &span,
                items: self.cut,
                recall: scene.recall,
                narrative,
                tail: &self.tail(),
                shapes: scene.shapes,
                speakers: scene.speakers,
                sections: &[],
                live_request: scene.gauge.allowance(self.live_request),
            });
            let (checkpoint, joined) = self.message(&overlay, &text);
            let (carried, narrative) = (self.carried.clone(), narrative.cloned());
            overlay.fold = Some(Arc::new(Fold {
                cut: self.cut,
                made_at: scene.chain.len(),
                checkpoint,
                joined,
                carried,
                span,
                narrative,
            }));
        }
        repair::rewritten_view(scene, &mut overlay);
        overlay
    }

    /// What stays in view, shortened as it is shown but with nothing added, so that no text of pleat's is taken
    /// for the person's.
    fn tail(&self) -> Vec<Message> {
        let (chain, overlay) = (self.scene.chain, &self.shrunk.overlay);
        let message = |position: usize| {
            let is_shortened = overlay.kind_at(position) >= Some(EditKind::Cap);
            let shown = overlay.shown(chain, position).first().filter(|_| is_shortened);
            let display = chain.display(position);
            shown.filter(|shown| shown.role() == display.role()).unwrap_or(display).message()
        };
        (self.cut..chain.len()).filter(|position| !chain.sent(*position).is_empty()).map(message).collect()
    }

    /// Strict chat templates refuse two user messages in a row, so the checkpoint joins one that follows it.
    fn message(&self, overlay: &Overlay, text: &str) -> (Item, bool) {
        let alone = edit::user_text(self.scene.dialect, text);
        let with_media = |lender| marks::stripped(&edit::with_media_of(&alone, lender));
        let alone = self.live_media.map(with_media).unwrap_or(alone);
        match (self.cut < self.scene.chain.len()).then(|| overlay.shown(self.scene.chain, self.cut)) {
            Some([next]) if next.role() == Role::User => (edit::joined(&alone, &marks::stripped(next)), true),
            _ => (alone, false),
        }
    }
}
