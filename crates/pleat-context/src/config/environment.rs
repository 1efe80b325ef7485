//! Which key a `PLEAT_*` variable sets.

use pleat_core::plan::settings::Settings;

use super::layer::keys_of;
use super::sections::{ConfirmationsSection, Sections, ServeSection, SkillsSection, SummarizerSection};

/// Variables that are named after a flag, where the key's name is longer.
const SHORTHANDS: &[(&str, &str)] = &[
    ("summarizer", "summarizer.url"),
    ("skills", "skills.roots"),
    ("listen", "serve.listen"),
    ("upstream", "serve.upstream"),
];

/// The dotted key for `variable`: `summarizer.wait` for `PLEAT_SUMMARIZER_WAIT`.
pub(super) fn key_of(variable: &str) -> Option<String> {
    key_named(&variable.strip_prefix("PLEAT_")?.to_ascii_lowercase())
}

/// The dotted key for a name that can hold no dot: `summarizer.wait` for `summarizer_wait`.
pub fn key_named(name: &str) -> Option<String> {
    if let Some((_, key)) = SHORTHANDS.iter().find(|(short, _)| *short == name) {
        return Some((*key).to_owned());
    }
    let sections = [
        ("summarizer", keys_of::<SummarizerSection>()),
        ("confirmations", keys_of::<ConfirmationsSection>()),
        ("skills", keys_of::<SkillsSection>()),
        ("serve", keys_of::<ServeSection>()),
    ];
    for (section, keys) in sections {
        if let Some(rest) = name.strip_prefix(section) {
            let key = rest.strip_prefix('_').filter(|key| keys.contains(key))?;
            return Some(format!("{section}.{key}"));
        }
    }
    [keys_of::<Settings>(), keys_of::<Sections>()].concat().contains(&name).then(|| name.to_owned())
}
