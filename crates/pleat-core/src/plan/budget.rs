//! The limits of one request, and the sizes that the ladder aims at within them.

use std::iter::Sum;
use std::ops::Add;

use crate::Tokens;
use crate::dialect::ties;
use crate::history::chain::Chain;
use crate::history::item::Item;
use crate::plan::policy::Policy;
use crate::plan::settings::Settings;
use crate::text::count::TokenCounter;

/// Clients let a read of a file reach 25,000 tokens and then number its lines. Such a read must arrive whole.
const LARGEST_CAP: Tokens = Tokens(32_000);
/// This holds the last few exchanges. Beyond them, the same room holds more of what is needed in the checkpoint.
const LARGEST_TAIL: Tokens = Tokens(4_600);
/// The share of the limits on bytes and images that weighs as much as the trigger.
const BYTES_TRIGGER_SHARE: f64 = 0.8;
/// A reply needs some room even where the request sets no limit on it.
const USUAL_REPLY: Tokens = Tokens(4_096);
/// With less than this left for the reply, a request is not worth sending.
const LEAST_REPLY: Tokens = Tokens(256);

/// The bytes that are allowed beside an item, for a separator and a cache mark.
const ITEM_PADDING: usize = 16;

/// The size of some items, in each thing that a provider limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Tokens.
    pub tokens: Tokens,
    /// The part of those that images and documents take, which no tokenizer counts.
    pub media: Tokens,
    /// Bytes on the wire.
    pub bytes: u64,
    /// Images.
    pub images: u64,
}

impl Size {
    /// A size of which only the tokens matter.
    pub fn in_tokens(tokens: Tokens, media: Tokens) -> Self {
        Self { tokens, media, ..Self::default() }
    }

    /// The size of some text, by pleat's count.
    pub fn of_text(tokens: Tokens, bytes: usize) -> Self {
        Self { tokens, bytes: bytes as u64, ..Self::default() }
    }

    /// The size of `item`, by pleat's count.
    pub fn of(item: &Item, counter: &dyn TokenCounter) -> Self {
        Self {
            tokens: item.tokens(counter),
            media: item.media_tokens(),
            bytes: (item.raw().len() + ITEM_PADDING) as u64,
            images: item.images().into(),
        }
    }

    /// The size of `item` where it stands at `position` of `chain`. What only a program reads takes no tokens.
    pub fn at(chain: Chain<'_>, position: usize, item: &Item, counter: &dyn TokenCounter) -> Self {
        if ties::is_program_input(chain.items(), position) {
            Self::of_text(Tokens::ZERO, item.raw().len() + ITEM_PADDING)
        } else {
            Self::of(item, counter)
        }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tokens: self.tokens + other.tokens,
            media: self.media + other.media,
            bytes: self.bytes + other.bytes,
            images: self.images + other.images,
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

/// What the provider allows one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The window.
    pub window: Tokens,
    /// The request's own output limit.
    pub output: Option<Tokens>,
    /// The largest body.
    pub bytes: u64,
    /// The most images.
    pub images: u64,
    /// After an overflow, what the next attempt must stay within.
    pub retry: Option<Tokens>,
}

/// The sizes in force for one request, in the provider's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// What it was derived from.
    pub limits: Limits,
    /// The size of the head.
    pub head: Tokens,
    /// Above this, a fold is due.
    pub trigger: Tokens,
    /// Above this, the request does not fit: its reply has too little room.
    pub ceiling: Tokens,
    /// What may be sent when nothing more can shrink.
    pub last_resort: Tokens,
    /// The tokens between the head and the trigger.
    pub room: Tokens,
    /// What a fold aims at: the checkpoint and the tail.
    pub target: Tokens,
    /// The tail's part of the target.
    pub tail: Tokens,
    /// The most that one result may take.
    pub cap: Tokens,
    /// How much of the newest results pruning leaves alone.
    pub protected_results: Tokens,
    /// The most that a narrative may take.
    pub summary: Tokens,
}

impl Budget {
    /// The budget of a request whose head has the size `head`, and whose folds are as deep as `policy` wants.
    pub fn new(settings: &Settings, policy: Policy, limits: Limits, head: Tokens) -> Self {
        let window = limits.window;
        let within_retry = |size: Tokens| limits.retry.map_or(size, |retry| size.min(retry));
        let reserve = limits.output.unwrap_or(USUAL_REPLY.min(window / 16)).min(window / 4);
        let last_resort = within_retry(window - reserve.min(LEAST_REPLY));
        // A head that leaves next to nothing beside the reserve takes from the reserve.
        let ceiling = within_retry(window - reserve).max(head + (last_resort - head) / 3).min(last_resort);
        let trigger = window
            .scaled(settings.trigger_share)
            .min(settings.trigger_cap)
            .min(window - reserve)
            .min(ceiling);
        let room = if trigger > head + (ceiling - head).min(trigger) / 8 {
            trigger - head
        } else {
            (ceiling - head).min(trigger) / 2
        };

        let depth = policy.depth();
        let usual_target = (room / 3).min(depth.largest_target);
        let target = settings.fold_target.map_or(usual_target, |target| target.min(room.scaled(0.75)));
        let usual_tail = target.scaled(depth.tail_share).min(LARGEST_TAIL);
        let tail = settings.tail.map_or(usual_tail, |tail| tail.min(room / 2));
        Self {
            limits,
            head,
            trigger,
            ceiling,
            last_resort,
            room,
            target,
            tail,
            cap: settings.result_cap.unwrap_or((room / 4).min(LARGEST_CAP)),
            protected_results: settings.protect_results.min(room.scaled(0.45)),
            summary: settings.summary_size.min(target / 4),
        }
    }

    /// One number for a size: its tokens, or what its bytes or images weigh if they are nearer their limit.
    pub fn weight(&self, size: Size) -> Tokens {
        let weigh = |used: u64, most: u64| {
            self.trigger.scaled(used as f64 / (most.max(1) as f64 * BYTES_TRIGGER_SHARE))
        };
        size.tokens.max(weigh(size.bytes, self.limits.bytes)).max(weigh(size.images, self.limits.images))
    }

    /// Whether a request of `size` fits.
    pub fn fits(&self, size: Size) -> bool {
        size.tokens <= self.ceiling && self.fits_the_wire(size)
    }

    /// Whether a request of `size` that can shrink no more is worth sending.
    pub fn can_be_sent(&self, size: Size) -> bool {
        size.tokens <= self.last_resort && self.fits_the_wire(size)
    }

    /// Whether a request of `size` is within the limits on bytes and images.
    pub fn fits_the_wire(&self, size: Size) -> bool {
        size.bytes <= self.limits.bytes && size.images <= self.limits.images
    }

    /// The most that the person's own message may take before it is capped like a result.
    pub(crate) fn largest_request(&self) -> Tokens {
        self.room.scaled(0.75)
    }

    /// How far ahead of a fold its narrative is begun: about a tail, so that it covers what will be folded.
    pub fn notice(&self) -> Tokens {
        self.room / 12
    }

    /// The lower output limit that a prompt of `size` leaves, where the provider counts that limit in full.
    pub fn lowered_output(&self, size: Tokens) -> Option<Tokens> {
        let left = self.limits.window - size;
        // A limit that took all that is left would leave nothing to absorb an estimate that was too low.
        self.limits.output.filter(|output| *output > left).map(|_| left - (size / 16).min(left / 4))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget(window: u64, output: Option<u64>, head: u64) -> Budget {
        let limits = Limits {
            window: Tokens(window),
            output: output.map(Tokens),
            bytes: 32_000_000,
            images: 100,
            retry: None,
        };
        Budget::new(&Settings::default(), Policy::Window, limits, Tokens(head))
    }

    #[test]
    fn the_trigger_is_the_least_of_share_cap_and_reserve() {
        assert_eq!(budget(128_000, Some(8_000), 0).trigger, Tokens(102_400));
        assert_eq!(budget(1_000_000, Some(128_000), 0).trigger, Tokens(250_000));
        assert_eq!(budget(128_000, Some(30_000), 0).trigger, Tokens(98_000));
        assert_eq!(budget(128_000, Some(128_000), 0).trigger, Tokens(96_000));
    }

    #[test]
    fn a_large_target_goes_to_the_checkpoint_and_not_to_the_tail() {
        assert_eq!([30_000, 200_000].map(|window| budget(window, None, 0).tail.0), [2_000, 4_600]);
    }

    #[test]
    fn a_head_above_the_trigger_still_leaves_room_to_work_in() {
        let budget = budget(16_000, Some(32_000), 13_000);
        assert!(budget.head + budget.room < budget.ceiling && budget.room > Tokens(400), "{budget:?}");
        assert_eq!(budget.lowered_output(Tokens(13_500)), Some(Tokens(1_875)));
    }

    #[test]
    fn an_output_limit_that_has_room_is_left_alone() {
        let budget = budget(48_000, Some(8_000), 0);
        assert_eq!(budget.lowered_output(budget.ceiling), None);
    }

    #[test]
    fn bytes_weigh_as_much_as_the_trigger_before_they_reach_their_limit() {
        let budget = budget(200_000, None, 0);
        assert_eq!(budget.weight(Size::of_text(Tokens(9), 25_600_000)), budget.trigger);
    }
}
