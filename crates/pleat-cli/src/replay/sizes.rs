//! How large things are to the provider: as a log's usage shows them, or else by pleat's count and a ratio.

use std::collections::HashMap;

use pleat_context::Tokens;
use pleat_context::internal::{Envelope, Head, Item, O200k};
use pleat_context::store::Digest;

/// With less text than this, a provider's overhead for each message swamps the ratio.
const LEAST_FOR_A_RATIO: Tokens = Tokens(1_000);
/// No tokenizer is further from pleat's than this.
const PLAUSIBLE_RATIOS: (f64, f64) = (0.5, 3.0);

#[derive(Debug)]
pub(super) struct ProviderSizes {
    /// The provider's tokens for each of pleat's.
    pub(super) ratio: f64,
    /// The items whose size follows from the usage, by identity. It includes what a log leaves out, such as
    /// reminders and hidden thinking, so that a history which is never folded costs what it really did.
    measured: HashMap<Digest, Tokens>,
}

/// The items that came between two calls, and how much larger the provider found the second.
#[derive(Clone, Copy)]
pub(super) struct Growth<'a> {
    pub(super) items: &'a [Item],
    pub(super) reported: Tokens,
}

impl ProviderSizes {
    /// `listed_ratio` stands in where `growths` are too small to tell.
    pub(super) fn new(growths: &[Growth<'_>], listed_ratio: f64) -> Self {
        let counted: Tokens = growths.iter().map(|growth| count(growth.items)).sum();
        let reported: Tokens = growths.iter().map(|growth| growth.reported).sum();
        let (least, most) = PLAUSIBLE_RATIOS;
        let ratio = match counted >= LEAST_FOR_A_RATIO {
            true => (reported.as_f64() / counted.as_f64()).clamp(least, most),
            false => listed_ratio,
        };
        let mut sizes = Self { ratio, measured: HashMap::new() };
        growths.iter().for_each(|growth| sizes.measure(*growth));
        sizes
    }

    /// Shares `growth` out among those of its items that have no size yet.
    pub(super) fn measure(&mut self, growth: Growth<'_>) {
        let (known, new): (Vec<_>, Vec<_>) =
            growth.items.iter().cloned().partition(|item| self.measured.contains_key(item.id()));
        let (mut left, mut counted) = (growth.reported - self.of_items(&known), count(&new));
        for item in &new {
            let size = left * item.tokens(&O200k).0 / counted.0;
            (left, counted) = (left - size, counted - item.tokens(&O200k));
            self.measured.insert(*item.id(), size);
        }
    }

    pub(super) fn of_item(&self, item: &Item) -> Tokens {
        self.measured.get(item.id()).copied().unwrap_or_else(|| item.tokens(&O200k).scaled(self.ratio))
    }

    pub(super) fn of_items(&self, items: &[Item]) -> Tokens {
        items.iter().map(|item| self.of_item(item)).sum()
    }

    /// The system prompt and the tools, where they are no items.
    pub(super) fn of_envelope(&self, envelope: &Envelope) -> Tokens {
        let (system, tools) = Head { envelope: envelope.clone(), items: Vec::new() }.tokens(&O200k);
        (system + tools).scaled(self.ratio)
    }
}

/// The size of `items` by pleat's count.
pub(super) fn count(items: &[Item]) -> Tokens {
    items.iter().map(|item| item.tokens(&O200k)).sum()
}
