//! Numbers and times as people read them.

use pleat_context::{Timestamp, Tokens};

/// Fewer dollars than this are written as zero.
const LEAST_SHOWN: f64 = 0.00005;

/// What costs are counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CostUnit {
    /// Dollars.
    Dollars,
    /// No currency: costs are shown as shares of the client's own.
    Relative,
}

/// `$1,204.50`, with more places for less than ten cents.
pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.1 {
        return format!("${amount:.4}");
    }
    let cents = (amount * 100.0).round() as u64;
    format!("${}.{:02}", Tokens(cents / 100), cents % 100)
}

/// `$0.25 saved`, `$0.25 lost` or `none`. It is spelled out, since a minus sign is easily overlooked.
pub fn saving(amount: f64) -> String {
    match amount {
        LEAST_SHOWN.. => format!("{} saved", dollars(amount)),
        _ if is_loss(amount) => format!("{} lost", dollars(-amount)),
        _ => "none".to_owned(),
    }
}

pub(crate) fn is_loss(saving: f64) -> bool {
    saving <= -LEAST_SHOWN
}

/// `31%`. Only the whole is `100%`, so that rounding hides neither a loss nor a surcharge.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        whole if (whole - 100.0).abs() < 1e-6 => "100%".to_owned(),
        below @ 99.0..100.0 => format!("{:.1}%", (below * 10.0 + 1e-9).floor() / 10.0),
        above @ 100.0..101.0 => format!("{:.1}%", (above * 10.0 - 1e-9).ceil() / 10.0),
        other => format!("{other:.0}%"),
    }
}

/// `1 call`, `1,200 calls`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", Tokens(count as u64), if count == 1 { "" } else { "s" })
}

/// A round number on an axis: `0.5`, `20k`, `1.5M`.
pub(crate) fn brief(value: f64) -> String {
    let (scaled, suffix) = match value {
        1e6.. => (value / 1e6, "M"),
        1e3.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    format!("{}{suffix}", (scaled * 1e6).round() / 1e6)
}

/// A round amount on an axis: `$0.005`, `$0.30`, `$2k`.
pub(crate) fn brief_dollars(amount: f64) -> String {
    if (0.1..1e3).contains(&amount) && amount.fract() > 1e-6 {
        dollars(amount)
    } else {
        format!("${}", brief(amount))
    }
}

/// The page runs no script, so it cannot know the reader's time zone.
pub(crate) fn time(at: Timestamp) -> String {
    let written =
        jiff::Timestamp::from_millisecond(at.0).map(|at| at.strftime("%Y-%m-%d %H:%M UTC").to_string());
    written.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_is_a_hundred_percent() {
        let shares = [0.314, 0.9999, 1.0, 1.0001, 1.25].map(percent);
        assert_eq!(shares, ["31%", "99.9%", "100%", "100.1%", "125%"]);
    }

    #[test]
    fn a_loss_is_called_a_loss() {
        assert_eq!([0.25, -0.25, -1e-9].map(saving), ["$0.25 saved", "$0.25 lost", "none"]);
    }

    #[test]
    fn small_amounts_keep_their_digits() {
        assert_eq!([0.0, 0.0042, 0.999, 1204.5].map(dollars), ["$0.00", "$0.0042", "$1.00", "$1,204.50"]);
        assert_eq!([0.1 + 0.2, 20_000.0, 1_500_000.0].map(brief), ["0.3", "20k", "1.5M"]);
        assert_eq!([0.005, 0.3, 5.0, 2e3].map(brief_dollars), ["$0.005", "$0.30", "$5", "$2k"]);
    }
}
