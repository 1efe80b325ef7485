//! From pleat's own count to the provider's. No provider's tokenizer is pleat's, so counts are scaled by
//! what the provider has reported, with a margin on whatever it has not yet seen. Images and documents are
//! counted by the provider's own formulas to begin with, and get the margin alone.

use serde::{Deserialize, Serialize};

use crate::Tokens;
use crate::plan::budget::Size;

/// The margin before a provider has reported anything.
const BLIND_MARGIN: f64 = 1.15;
/// The margin on text that is new since the last report.
const NEW_TEXT_MARGIN: f64 = 1.08;
/// Below this, a provider's fixed overhead swamps the ratio.
const LEAST_FOR_A_RATIO: Tokens = Tokens(1_000);
/// No tokenizer is further from pleat's than this. A report below it means that the server cut the prompt.
const PLAUSIBLE_RATIOS: std::ops::RangeInclusive<f64> = 0.5..=3.0;
/// What a provider may add of its own, such as a chat template or a preamble for tools.
const HIDDEN_OVERHEAD: Tokens = Tokens(2_000);

/// A prompt's size by pleat's count, beside the size that the provider reported for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// pleat's count.
    pub counted: Tokens,
    /// The part of that count that is not text.
    #[serde(default)]
    pub media: Tokens,
    /// The provider's count.
    pub reported: Tokens,
}

impl Reading {
    /// The reading, unless the report cannot be a count of that prompt.
    pub fn plausible(size: Size, reported: Tokens) -> Option<Self> {
        let Size { tokens: counted, media, .. } = size;
        let (least, most) =
            (counted.scaled(*PLAUSIBLE_RATIOS.start()), counted.scaled(*PLAUSIBLE_RATIOS.end()));
        (least.max(Tokens(1))..=most + HIDDEN_OVERHEAD).contains(&reported).then_some(Self {
            counted,
            media,
            reported,
        })
    }

    /// The provider's tokens for each of pleat's, if the prompt had enough text to tell.
    pub fn ratio(self) -> Option<f64> {
        let text = self.counted - self.media;
        // A server whose images cost less than their formula says must not make text look cheap.
        let overall = self.reported.as_f64() / self.counted.as_f64();
        let ratio = overall.max((self.reported - self.media).as_f64() / text.as_f64());
        (text >= LEAST_FOR_A_RATIO.max(self.media)).then(|| ratio.min(*PLAUSIBLE_RATIOS.end()))
    }
}

/// Estimates the provider's count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gauge {
    ratio: f64,
    margin: f64,
    anchor: Option<Reading>,
}

impl Gauge {
    /// A gauge for a model that has reported nothing yet, with the table's ratio for it.
    pub fn blind(prior: f64) -> Self {
        Self { ratio: prior, margin: BLIND_MARGIN, anchor: None }
    }

    /// A gauge with a ratio that was learned from reports.
    pub fn learned(ratio: f64) -> Self {
        Self { ratio, margin: NEW_TEXT_MARGIN, anchor: None }
    }

    /// This gauge for prompts that extend the one of `reading`.
    #[must_use]
    pub fn anchored(self, reading: Reading) -> Self {
        Self { anchor: Some(reading), ..self }
    }

    /// This gauge for a prompt that was rewritten, and so extends none that was reported.
    #[must_use]
    pub(crate) fn unanchored(self) -> Self {
        Self { anchor: None, ..self }
    }

    /// The most that the provider is expected to count for a whole prompt.
    pub fn prompt(self, counted: Size) -> Size {
        // An image that the client dropped may have cost far less than its formula says, and would hide new text.
        let is_within = |anchor: &Reading| anchor.counted <= counted.tokens && anchor.media <= counted.media;
        let Some(anchor) = self.anchor.filter(is_within) else {
            return self.part(counted);
        };
        let new = Size::in_tokens(counted.tokens - anchor.counted, counted.media - anchor.media);
        Size { tokens: anchor.reported + self.part(new).tokens, ..counted }
    }

    /// The most that the provider is expected to count for some items within a prompt.
    pub fn part(self, counted: Size) -> Size {
        Size {
            tokens: self.piece(counted.tokens - counted.media) + counted.media.scaled(self.margin),
            ..counted
        }
    }

    /// The most that the provider is expected to count for some text within a prompt.
    pub fn piece(self, counted: Tokens) -> Tokens {
        counted.scaled(self.ratio * self.margin)
    }

    /// How many of pleat's tokens stay within `budget` of the provider's.
    pub fn allowance(self, budget: Tokens) -> Tokens {
        Tokens((budget.as_f64() / (self.ratio * self.margin)) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(tokens: u64) -> Size {
        Size::of_text(Tokens(tokens), 0)
    }

    #[test]
    fn the_margin_applies_only_to_what_the_provider_has_not_counted() {
        let reading = Reading::plausible(text(10_000), Tokens(12_500)).unwrap();
        let gauge = Gauge::learned(reading.ratio().unwrap()).anchored(reading);
        assert_eq!(gauge.prompt(text(10_000)), text(12_500));
        assert_eq!(gauge.prompt(text(11_000)), text(12_500 + 1_350));
        assert_eq!(gauge.unanchored().prompt(text(10_000)), text(13_500));
    }

    #[test]
    fn images_neither_take_the_ratio_nor_dilute_it() {
        let with_images = Size::in_tokens(Tokens(15_000), Tokens(5_000));
        assert_eq!(Reading::plausible(with_images, Tokens(20_000)).unwrap().ratio(), Some(1.5));
        assert_eq!(Gauge::learned(2.0).prompt(with_images).tokens, Tokens(21_600 + 5_400));
    }

    #[test]
    fn text_that_takes_the_place_of_an_image_is_not_taken_for_counted() {
        let reading =
            Reading::plausible(Size::in_tokens(Tokens(3_000), Tokens(1_000)), Tokens(2_200)).unwrap();
        assert_eq!(Gauge::learned(1.0).anchored(reading).prompt(text(3_000)), text(3_240));
    }

    #[test]
    fn a_report_of_a_silently_shortened_prompt_is_not_believed() {
        assert_eq!(Reading::plausible(text(30_000), Tokens(4_096)), None);
        assert_eq!(Reading::plausible(text(20), Tokens(400)).unwrap().ratio(), None);
    }
}
