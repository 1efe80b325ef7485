//! What a user can tune, for all models or for one. The field names are the keys of `pleat.toml`.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize};

use crate::Tokens;
use crate::models::Prices;
use crate::plan::policy::Policy;

/// The settings in force for one model.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The model's window, in place of the table's or the server's.
    #[serde(deserialize_with = "some_size")]
    pub window: Option<Tokens>,
    /// Whether pleat folds without being told to.
    pub auto: bool,
    /// When to fold before the trigger.
    pub policy: Policy,
    /// The share of the window at which a fold is due.
    #[serde(deserialize_with = "share")]
    pub trigger_share: f64,
    /// The size at which a fold is due however large the window.
    #[serde(deserialize_with = "size")]
    pub trigger_cap: Tokens,
    /// What a fold aims at: the checkpoint and the tail together.
    #[serde(deserialize_with = "some_size")]
    pub fold_target: Option<Tokens>,
    /// How much of the newest history a fold keeps verbatim.
    #[serde(deserialize_with = "some_size")]
    pub tail: Option<Tokens>,
    /// The most that a narrative may take, with its additions.
    #[serde(deserialize_with = "size")]
    pub summary_size: Tokens,
    /// The most that narratives may cost, as a share of what the agent's own calls cost. At 1 there is no limit.
    #[serde(deserialize_with = "share")]
    pub summary_budget: f64,
    /// The size above which a single result is capped.
    #[serde(deserialize_with = "some_size")]
    pub result_cap: Option<Tokens>,
    /// How much of the newest results pruning leaves alone.
    #[serde(deserialize_with = "size")]
    pub protect_results: Tokens,
    /// How many of the first items are kept whole, as if pinned.
    pub protect_first: usize,
    /// How many of the last items are neither folded nor pruned, as long as the request fits.
    pub protect_last: usize,
    /// Tools whose results are neither capped nor pruned, as long as the request fits.
    pub exempt_tools: Vec<String>,
    /// The largest body that the provider takes.
    pub max_request_bytes: u64,
    /// Whether the provider compacts by itself. Unset, each request says so.
    pub server_compaction: Option<bool>,
    /// What happens when no narrative can be had.
    pub on_summary_failure: OnSummaryFailure,
    /// The model's prices, in place of the table's.
    pub prices: Option<Prices>,
    /// The size at which the client would compact without pleat. Savings are measured against it.
    #[serde(deserialize_with = "some_size")]
    pub client_threshold: Option<Tokens>,
    /// Whether the model binds thinking to the history before it, in place of what the table says.
    pub binds_thinking: Option<bool>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            window: None,
            auto: true,
            policy: Policy::default(),
            trigger_share: 0.8,
            trigger_cap: Tokens(250_000),
            fold_target: None,
            tail: None,
            summary_size: Tokens(2_400),
            summary_budget: 0.1,
            result_cap: None,
            protect_results: Tokens(40_000),
            protect_first: 0,
            protect_last: 0,
            exempt_tools: Vec::new(),
            max_request_bytes: 32_000_000,
            server_compaction: None,
            on_summary_failure: OnSummaryFailure::Fold,
            prices: None,
            client_threshold: None,
            binds_thinking: None,
        }
    }
}

/// What happens when no narrative can be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnSummaryFailure {
    /// The fold goes ahead on the ledger alone.
    Fold,
    /// The history stays as it is for as long as it fits.
    Keep,
}

/// Text that is no number of tokens.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a number of tokens: expected a number above zero, such as 128000, 128k or 1m")]
pub struct InvalidSize(String);

/// Reads `128000`, `128,000`, `128k` or `1.5m`.
impl FromStr for Tokens {
    type Err = InvalidSize;

    fn from_str(text: &str) -> Result<Self, InvalidSize> {
        let plain = text.trim().to_ascii_lowercase().replace([',', '_'], "");
        let scaled = |suffix: char, by: f64| Some(plain.strip_suffix(suffix)?.parse::<f64>().ok()? * by);
        let whole = || plain.parse::<u64>().ok().map(|number| number as f64);
        let size = scaled('k', 1e3)
            .or_else(|| scaled('m', 1e6))
            .or_else(whole)
            .filter(|size| (1.0..=1e12).contains(size));
        size.map(|size| Self(size.round() as u64)).ok_or_else(|| InvalidSize(text.to_owned()))
    }
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tokens, D::Error> {
    struct Size;

    impl Visitor<'_> for Size {
        type Value = Tokens;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a number of tokens, such as 128000 or \"128k\"")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<Tokens, E> {
            text.parse().map_err(E::custom)
        }

        fn visit_i64<E: de::Error>(self, number: i64) -> Result<Tokens, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<Tokens, E> {
            self.visit_str(&number.to_string())
        }
    }

    deserializer.deserialize_any(Size)
}

/// Deserializes a number of tokens, written as `128000` or `"128k"`.
pub fn some_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Tokens>, D::Error> {
    size(deserializer).map(Some)
}

fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let share = Some(f64::deserialize(deserializer)?).filter(|share| *share > 0.0 && *share <= 1.0);
    share.ok_or_else(|| de::Error::custom("expected a share above 0 and at most 1, such as 0.8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let read = ["128000", "128k", "128,000", " 0.128M"].map(str::parse::<Tokens>);
        assert!(read.iter().all(|size| *size == Ok(Tokens(128_000))), "{read:?}");
        for wrong in ["", "0", "-5", "1.5", "12x", "infk", "nanm", "1e30k"] {
            assert!(wrong.parse::<Tokens>().is_err(), "{wrong}");
        }
    }
}
