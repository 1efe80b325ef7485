//! What the Engine writes to its store, as JSON.
//!
//! These are the stored format. A later release may add a field with a default, or a variant; any other
//! change needs a migration.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use pleat_core::checkpoint::Ledger;
use pleat_core::dialect::head::HeadId;
use pleat_core::history::chain::Chain;
use pleat_core::history::continuity::Change;
use pleat_core::history::item::Item;
use pleat_core::history::overlay::{Narrative, Overlay};
use pleat_core::plan::budget::Size;
use pleat_core::plan::gauge::Reading;
use pleat_core::plan::guards::{Guards, SkipReason};
use pleat_core::summary::SummaryFailure;
use pleat_core::summary::budget::Credit;
use pleat_core::{Digest, Handle, Timestamp, Tokens, Usage};
use serde::{Deserialize, Serialize};

use crate::report::FoldReport;

/// A conversation's own state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ConversationState {
    /// The start of its first request, to tell it from others in a list.
    pub(crate) title: String,
    /// Whether its decisions were only recorded, and the requests sent as they came.
    pub(crate) shadow: bool,
    /// Whether its client has a plugin, and so holds only the view once it is folded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_plugin: bool,
    /// The conversation that it goes on from.
    pub(crate) parent: Option<Parent>,
    /// What the user has asked for, in order. Each branch carries out each order once.
    pub(crate) orders: Vec<UserOrder>,
    /// Present if pleat keeps the history, and not a client.
    pub(crate) owned: Option<Owned>,

    /// The root of its chain, if a client keeps the history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) root: Option<Digest>,
    /// Absent from the conversations of store format 1, until they are next listed or continued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<Origin>,
}

/// Where a conversation comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    pub(crate) client: Option<String>,
    /// The first session id that it had.
    pub(crate) session: Option<String>,
    pub(crate) project: Option<String>,
    /// The session whose agent started it as a subagent.
    pub(crate) parent_session: Option<String>,
    /// How many tools its first request offered. Unknown for an import, since logs do not say.
    pub(crate) tools: Option<usize>,
}

impl ConversationState {
    /// The positions in `chain` that are pinned on `branch`, once the orders that wait are carried out.
    pub(crate) fn pinned(&self, chain: Chain<'_>, branch: Option<&Branch>) -> Vec<usize> {
        let ordered = UserOrder::pins(&self.orders);
        let is_pinned = |position: &usize| {
            let in_force = || branch.is_some_and(|branch| branch.pins.contains(position));
            ordered.get(&chain.links()[*position]).copied().unwrap_or_else(in_force)
        };
        (0..chain.len()).filter(is_pinned).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Parent {
    pub(crate) id: String,
    pub(crate) relation: Relation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Relation {
    /// The child's history opens with a view of the parent, which alone has the originals.
    Resumed,
    /// The child began as a copy of the parent, and both go on.
    Forked,
    /// The child began as a copy of the parent, which a fold ended.
    Compacted,
    /// The child's history opens with its client's own summary of the parent, which alone has the originals.
    Summarized,
    /// The child began with a brief of the parent, perhaps in another client.
    HandedOver,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum UserOrder {
    /// Applies to a request of at least `from` items, so that a rewind does not repeat it.
    Fold { from: usize, focus: Option<String> },
    /// Applies like a fold.
    Unfold { from: usize },
    /// Applies to every branch that has the item.
    Pin { link: Digest },
    /// Applies like a pin. A checkpoint keeps the item until it is next written.
    Unpin { link: Digest },
    /// Items were rewritten: the checkpoint must be written again up to `cut`, without a narrative.
    Rebuild { cut: usize },
}

impl UserOrder {
    /// For each item that `orders` pin or unpin, whether it is pinned in the end.
    pub(crate) fn pins(orders: &[Self]) -> HashMap<Digest, bool> {
        let pins = orders.iter().filter_map(|order| match order {
            Self::Pin { link } => Some((*link, true)),
            Self::Unpin { link } => Some((*link, false)),
            _ => None,
        });
        pins.collect()
    }
}

/// The history of a conversation that pleat keeps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Owned {
    /// Its newest item.
    pub(crate) tip: Option<Handle>,
    /// How many items it has.
    pub(crate) len: usize,
    /// Rises whenever items change in place or are removed.
    pub(crate) edition: u64,
    /// The conversation that took its place at a fold.
    pub(crate) continued_in: Option<String>,
}

/// The `meta` of an item's entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ItemMeta {
    pub(crate) position: usize,
    pub(crate) link: Digest,
    pub(crate) at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) injected: Option<Injected>,
    /// Whether a confirmation in it has been made void.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) expired: bool,
}

/// The `meta` of an artifact's entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ArtifactMeta {
    pub(crate) kind: String,
    pub(crate) label: String,
    pub(crate) at: Timestamp,
}

/// What was added to one user item.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Injected {
    pub(crate) fingerprints: Vec<String>,
    pub(crate) skills: Vec<ActiveSkill>,
    /// The added text, where a client keeps the history: it is added again if the client edits the item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) text: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) kept: Vec<Kept>,
}

impl Injected {
    /// Whether some of it stays in view once its item is folded.
    pub(crate) fn outlasts_its_item(&self) -> bool {
        !(self.skills.is_empty() && self.kept.is_empty())
    }
}

/// Something that a conversation keeps in view from the one that its client summarized.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) label: String,
    pub(crate) text: String,
    /// Whether a tool or the model wrote it, so that it must not pass for an instruction.
    pub(crate) is_data: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ActiveSkill {
    pub(crate) name: String,
    pub(crate) fingerprint: String,
    pub(crate) text: String,
}

/// The `state` of a send.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SendState {
    /// The length of its chain.
    pub(crate) len: usize,
    /// Its newest item.
    pub(crate) tip: Option<Handle>,
    /// The `sequence` of the send that it inherited from.
    pub(crate) base: Option<u64>,
    /// Whether it only records decisions, and no request went out.
    pub(crate) unsent: bool,
    /// The latest of the decisions in force.
    pub(crate) decision: Option<Digest>,
    /// Its head, which the document `head/…` holds.
    pub(crate) head: HeadId,
    pub(crate) model: String,
    pub(crate) window: Tokens,
    /// The view, by pleat's count.
    pub(crate) counted: Tokens,
    /// The view, as the provider was expected to count it.
    pub(crate) estimated: Tokens,
    /// The head and the whole history, by pleat's count.
    pub(crate) unfolded: Tokens,
    /// The part of `counted` that is not text.
    pub(crate) media: Tokens,
    /// The part of `unfolded` that is not text.
    pub(crate) unfolded_media: Tokens,
    /// The head's part of `counted` and `unfolded`.
    pub(crate) head_tokens: Tokens,
    /// Whether its tokens have no price, as on a local server.
    pub(crate) unpriced: bool,
    /// The cache lifetime that it asked for, if that is not the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cache_lifetime: Option<Duration>,
    /// Whether its provider caches a history only up to a mark, and it had none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) lacks_cache_mark: bool,
    /// The new items that it showed by their first and last lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) capped: Vec<Handle>,
    /// Why it changed what an earlier send had shown, if it did.
    pub(crate) rewrote: Option<Rewrote>,
    pub(crate) skip: Option<SkipReason>,
    pub(crate) branch: Branch,
    /// Present once the client has edited this branch. `len` then counts the items that it has dropped too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) edits: Option<ClientEdits>,
    /// Whether callers who were given different blocks have sent this very request.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_contested: bool,
}

/// How a request differs from the one that it inherited from, beyond its new items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ClientEdits {
    /// How many items the client sent.
    pub(crate) sent_len: usize,
    pub(crate) revisions: Vec<StoredRevision>,
    /// The first change that the provider saw.
    pub(crate) cause: Option<Change>,
}

/// What a request changed at one position. Its items are the documents `form/…`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredRevision {
    pub(crate) position: usize,
    pub(crate) change: Change,
    pub(crate) sent: Vec<Digest>,
    pub(crate) own: Option<usize>,
}

impl SendState {
    /// How many items the request had after its head.
    pub(crate) fn sent_len(&self) -> usize {
        self.edits.as_ref().map_or(self.len, |edits| edits.sent_len)
    }
    /// What the provider was sent, by pleat's count: the view, or in shadow mode the whole history.
    pub(crate) fn sent(&self, shadow: bool) -> Size {
        if shadow { self.whole() } else { Size::in_tokens(self.counted, self.media) }
    }

    /// The head and the whole history, by pleat's count.
    pub(crate) fn whole(&self) -> Size {
        Size::in_tokens(self.unfolded, self.unfolded_media)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rewrote {
    Fold(FoldReport),
    Unfold,
    /// Thinking that the provider had refused was removed.
    Thinking,
}

/// What each send hands on to those that extend it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Branch {
    pub(crate) guards: Guards,
    /// Dollars paid for foldable history since the last fold.
    pub(crate) rent: f64,
    /// For how many calls in a row the provider has reported no use of its cache.
    pub(crate) uncached_calls: u32,
    pub(crate) pins: BTreeSet<usize>,
    pub(crate) orders_done: usize,
    /// The narrative that was begun for the next fold.
    pub(crate) narrative: Option<Digest>,
    /// The narrative of the last fold, if that could not wait for it. The next fold goes on from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) late_narrative: Option<Digest>,
    /// The id for that narrative, while it is left to the next request to begin it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) owed_narrative: Option<Digest>,
    /// The provider's latest report for this model.
    pub(crate) reading: Option<Reading>,
    /// Whether the view was rewritten after that report.
    pub(crate) reading_is_outdated: bool,
    /// How many refusals in a row were answered with another attempt.
    pub(crate) retries: u32,
    /// What it may spend on narratives.
    pub(crate) credit: Credit,
    /// The position from which the model's replies were seen to arrive. Earlier ones may be examples.
    pub(crate) witnessed: usize,
    /// Unknown where no provider depends on the caller, and for the sends of store format 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) caller_blocks: Option<CallerBlocks>,

    /// The turn whose blocks were fetched for the branch's latest request, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fetched: Option<FetchedTurn>,
    /// The brief that it began with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) briefed: Option<Briefed>,
    /// Present from when a safer view is put in force until the provider takes or refuses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) trial: Option<Trial>,
    /// The safer view that the provider refused too, until it takes a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) withdrawn: Option<SaferView>,
}

/// A view that depends less on pleat's knowledge of a provider's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SaferView {
    /// The history as the client sent it.
    AsItCame,
    /// A checkpoint of all of it.
    NoTail,
}

/// A safer view, and what its branch goes back to should the provider refuse that too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) view: SaferView,
    pub(crate) decision: Option<Digest>,
    pub(crate) guards: Guards,
    pub(crate) rent: f64,
}

impl Branch {
    /// What the provider has taught about this history, without what was decided for its caller.
    pub(crate) fn for_another_caller(&self) -> Self {
        let Self { reading, retries, witnessed, .. } = *self;
        let caller_blocks = Some(CallerBlocks::None);
        Self { reading, reading_is_outdated: true, retries, witnessed, caller_blocks, ..Self::default() }
    }
}

/// Which brief a branch began with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Briefed {
    /// The id of the conversation that it tells of.
    pub(crate) from: String,
    /// The position of the item that it was added to.
    pub(crate) position: usize,
    /// The document `handoff/…`.
    pub(crate) record: Digest,
}

/// The document `handoff/…`, named by its hash: what the first fold after a brief goes on from.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct HandoffRecord {
    pub(crate) ledger: Ledger,
    pub(crate) narrative: Option<Narrative>,
}

/// What the providers gave for one message, so that a request which repeats it can be checked against that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FetchedTurn {
    /// How many items follow the message.
    pub(crate) followed_by: usize,
    pub(crate) fingerprints: Vec<String>,
}

/// Whether a branch has been given blocks from a caller's own providers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallerBlocks {
    None,
    /// For its latest request alone.
    Fresh,
    /// For an earlier request too.
    Earlier,
}

/// The `reply` of a send.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Answer {
    /// The provider took the request.
    Accepted { usage: Option<Usage> },
    /// It refused the request as too large. `used` is its count, where it gave one.
    Overflow { used: Option<Tokens> },
    /// It refused the output limit that came with the prompt.
    OutputTooLong,
    /// It refused thinking that is bound to another history.
    StaleThinking,
    /// It refused the request for its form, by a rule that pleat does not know.
    Invalid,
    /// It answered with an error that pleat can do nothing about, such as a rate limit.
    Failed { status: Option<u16> },
}

impl Answer {
    pub(crate) fn usage(self) -> Option<Usage> {
        if let Self::Accepted { usage } = self { usage } else { None }
    }
}

/// The document `decision/…`, named by its hash.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Decision {
    /// The decision that this one adds to. Without one, it stands alone.
    pub(crate) extends: Option<Digest>,
    pub(crate) overlay: Overlay,

    /// The positions whose edits it takes away from the decision that it adds to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) removed: Vec<usize>,
    pub(crate) injected: BTreeMap<usize, Injected>,
    /// The document `ledger/…` of the checkpoint.
    pub(crate) ledger: Option<Digest>,
    /// The latest fold or prune.
    pub(crate) undo: Option<Undo>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Undo {
    /// The handle of what it hid.
    pub(crate) span: Option<Handle>,
    /// The length of the chain when it was made.
    pub(crate) made_at: usize,
    /// The decision in force before it.
    pub(crate) before: Option<Digest>,
}

/// The document `narrative/…`: what came of asking for one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Narration {
    pub(crate) outcome: Result<String, SummaryFailure>,
    /// How many items it covers.
    pub(crate) covers: usize,
    pub(crate) at: Timestamp,
    /// The model that was asked, where that is known.
    pub(crate) model: Option<String>,
    /// What each of its calls used.
    pub(crate) usage: Vec<Usage>,
}

/// The document `checkpoint/…`, named by the identity of a checkpoint's message, which may come back as input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckpointRecord {
    pub(crate) decision: Digest,
    /// The items in view when it was made, from the checkpoint on.
    pub(crate) view_len: usize,
    /// The user's message that is joined to it.
    pub(crate) joined: Option<Item>,
}

/// The document `stand-in/…`, named by the identity of an item that pleat shortened or added to, which may come
/// back as input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StandInRecord {
    pub(crate) injected: Option<Injected>,
}
