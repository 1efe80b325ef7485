//! Splits prose, code and paths into comparable terms, in scripts with and without spaces.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use pleat_core::text::words::{is_filler, stem};
use unicode_normalization::UnicodeNormalization;

/// Words that say nothing about a prompt's subject, beside the filler of any sentence.
static PROMPT_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "always get give go going hello help hi know let like look make many may must need never off ok okay one please \
     really say see show something sure take tell thank thanks thing things think try use used uses using want way \
     well yes add ahead continue cool fine fix good great looks nice perfect proceed right sounds whatever works write"
        .split_whitespace()
        .collect()
});

/// Particles and pronouns, which part Chinese words much as spaces do.
const HAN_SEPARATORS: &str = "的了是吗呢吧啊我你他她们这那和在请把私何";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Separator,
    Spaced,
    Han,
    /// Katakana, Hangul, Thai, Lao, Myanmar and Khmer: words run together, or carry their particles.
    Unspaced,
}

/// Calls `each` with the terms of `text`: stems of words, and pairs of characters where words run together.
///
/// One Han character can be a word. With `every_han`, each is a term, so that a query for one finds it.
pub(super) fn for_each_term(text: &str, every_han: bool, mut each: impl FnMut(&str)) {
    let mut word = String::new();
    for (script, run) in runs(&without_accents(text)) {
        match script {
            Script::Separator => {}
            Script::Spaced => {
                word.clear();
                word.extend(run.chars().flat_map(char::to_lowercase));
                if word.chars().nth(1).is_some() && !is_filler(&word) && !PROMPT_WORDS.contains(word.as_str())
                {
                    each(stem(&word));
                }
            }
            Script::Han | Script::Unspaced => {
                windows(run, 2).filter(|pair| !is_filler(pair)).for_each(&mut each);
                if script == Script::Han && (every_han || run.chars().nth(1).is_none()) {
                    windows(run, 1).for_each(&mut each);
                }
            }
        }
    }
}

/// One spelling for text that is composed or not, full-width or not, and typed with accents or without.
fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    text.nfkd().filter(|c| !('\u{300}'..='\u{36F}').contains(c)).nfc().collect()
}

/// Stretches of one script. A capital after a lower-case letter starts a new one, as in `retryPolicy`.
fn runs(mut rest: &str) -> impl Iterator<Item = (Script, &str)> {
    std::iter::from_fn(move || {
        let mut previous = rest.chars().next()?;
        let script = script_of(previous);
        let end = rest.find(|c: char| {
            let is_hump = previous.is_lowercase() && c.is_uppercase();
            previous = c;
            is_hump || script_of(c) != script
        });
        let run;
        (run, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some((script, run))
    })
}

fn script_of(c: char) -> Script {
    match c {
        // Hiragana mostly spells particles and endings.
        '\u{3040}'..='\u{309F}' | '・' => Script::Separator,
        '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}' => {
            if HAN_SEPARATORS.contains(c) { Script::Separator } else { Script::Han }
        }
        '\u{30A0}'..='\u{30FF}' | '\u{AC00}'..='\u{D7AF}' => Script::Unspaced,
        '\u{E00}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' => Script::Unspaced,
        _ if c.is_alphanumeric() => Script::Spaced,
        _ => Script::Separator,
    }
}

fn windows(run: &str, width: usize) -> impl Iterator<Item = &str> {
    let bounds = run.char_indices().map(|(at, _)| at).chain([run.len()]);
    bounds.clone().zip(bounds.skip(width)).map(|(start, end)| &run[start..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        for_each_term(text, false, |term| terms.push(term.to_owned()));
        terms.join(" ")
    }

    #[test]
    fn the_forms_of_a_word_share_a_term() {
        assert_eq!(terms("retry retries retried retrying"), "retr retr retr retr");
        assert_eq!(
            terms("cache caches caching class classes log logging"),
            "cach cach cach clas clas log log"
        );
    }

    #[test]
    fn identifiers_and_paths_are_split_and_common_words_dropped() {
        assert_eq!(terms("Where is src/authToken_v2.rs?"), "src auth token v2 rs");
    }

    #[test]
    fn accents_widths_and_composition_make_no_difference() {
        assert_eq!(terms("Zürich Zu\u{308}rich Ｚｕｒｉｃｈ"), "zurich zurich zurich");
        assert_eq!(terms("ｻｰﾊﾞ サーハ\u{3099}"), "サー ーバ サー ーバ");
    }

    #[test]
    fn text_without_spaces_becomes_pairs() {
        assert_eq!(terms("我的猫和数据库port"), "猫 数据 据库 port");
        assert_eq!(terms("本番のサーバです"), "本番 サー ーバ");
    }
}
