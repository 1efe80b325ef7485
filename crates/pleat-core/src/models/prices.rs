//! What a call costs.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Tokens, Usage};

/// What a cache write costs when it is bought for longer than the default, as a multiple of the input price.
/// Anthropic sells the hour, and OpenAI the twelve hours.
const LONG_WRITE_FACTORS: [(Duration, f64); 2] =
    [(Duration::from_hours(1), 2.0), (Duration::from_hours(12), 2.5)];

/// A model's prices, in dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "WrittenPrices")]
pub struct Prices {
    /// Input that the cache has no part in.
    pub input: f64,
    /// Output, thinking included.
    pub output: f64,
    /// Input read from the cache.
    pub cache_read: f64,
    /// Input written to the cache: the same as `input` where there is no surcharge.
    pub cache_write: f64,
    /// The dearer tier for long prompts, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_context: Option<LongContext>,
}

/// A tier that reprices the whole of a call whose prompt is long.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    /// The largest prompt that is billed at the base prices.
    pub above: Tokens,
    /// What the three input prices are multiplied by.
    #[serde(deserialize_with = "amount")]
    pub input_factor: f64,
    /// What the output price is multiplied by.
    #[serde(deserialize_with = "amount")]
    pub output_factor: f64,
}

/// The parts of one call's cost, in dollars.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallCost {
    /// For the input that was read from the cache.
    pub cache_read: f64,
    /// For the rest of the input, written to the cache or not.
    pub other_input: f64,
    /// For the output.
    pub output: f64,
}

impl Prices {
    /// Stands in where a model has no prices. Only the proportions mean anything, and they are the common ones.
    pub const USUAL: Self =
        Self { input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25, long_context: None };

    /// The prices of a request that asks for the cache `lifetime`. A model that charges nothing extra for a write
    /// charges nothing for a long one.
    #[must_use]
    pub fn for_cache_lifetime(self, lifetime: Option<Duration>) -> Self {
        match LONG_WRITE_FACTORS.iter().find(|(sold, _)| Some(*sold) == lifetime) {
            Some((_, factor)) if self.cache_write > self.input => {
                Self { cache_write: self.cache_write.max(self.input * factor), ..self }
            }
            _ => self,
        }
    }

    /// The prices where nothing is ever cached, so that every token of a prompt is plain input.
    #[must_use]
    pub fn without_cache(self) -> Self {
        Self { cache_read: self.input, cache_write: self.input, ..self }
    }

    /// The cost of one call, in dollars.
    pub fn cost(&self, usage: &Usage) -> f64 {
        self.millionths(usage).iter().sum::<f64>() / 1e6
    }

    /// The cost of one call, by what it was for.
    pub fn itemized(&self, usage: &Usage) -> CallCost {
        let [cache_read, other_input, output] = self.millionths(usage).map(|part| part / 1e6);
        CallCost { cache_read, other_input, output }
    }

    /// The parts of a [`CallCost`] in millionths of a dollar, in which round prices add up exactly.
    fn millionths(&self, usage: &Usage) -> [f64; 3] {
        let tier = self.long_context.filter(|tier| usage.prompt > tier.above);
        let (input_factor, output_factor) =
            tier.map_or((1.0, 1.0), |tier| (tier.input_factor, tier.output_factor));
        let other_input =
            usage.uncached().as_f64() * self.input + usage.cache_write.as_f64() * self.cache_write;
        [
            usage.cache_read.as_f64() * self.cache_read * input_factor,
            other_input * input_factor,
            usage.output.as_f64() * self.output * output_factor,
        ]
    }
}

/// Prices as a user writes them. A cache price that is left out is the input price.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of prices")]
struct WrittenPrices {
    input: Amount,
    output: Amount,
    cache_read: Option<Amount>,
    cache_write: Option<Amount>,
    long_context: Option<LongContext>,
}

impl From<WrittenPrices> for Prices {
    fn from(written: WrittenPrices) -> Self {
        Self {
            input: written.input.0,
            output: written.output.0,
            cache_read: written.cache_read.unwrap_or(written.input).0,
            cache_write: written.cache_write.unwrap_or(written.input).0,
            long_context: written.long_context,
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
struct Amount(#[serde(deserialize_with = "amount")] f64);

/// TOML can spell `nan` and `inf`, which would spoil every sum that they enter.
fn amount<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let number = f64::deserialize(deserializer)?;
    if number.is_finite() && number >= 0.0 {
        return Ok(number);
    }
    Err(serde::de::Error::custom(format!("expected a finite number that is zero or more, found {number}")))
}
