//! Hides credentials in text that is about to go to a party that has not seen it.
//!
//! A secret is known by its shape or by the name that it is assigned to, never by looking random: hashes and
//! ids are facts that a summary needs.

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::pattern::pattern;

const MASK: &str = "[secret]";

/// `text` with each API key, token, private key and password replaced by `[secret]`.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut secrets: Vec<_> = by_shape(text).chain(by_position(text)).chain(by_name(text)).collect();
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        if secret.start >= done {
            masked.push_str(&text[done..secret.start]);
            masked.push_str(MASK);
        }
        done = done.max(secret.end);
    }
    Cow::Owned(masked + &text[done..])
}

/// Keys with an issuer's prefix, JWTs and private key blocks.
fn by_shape(text: &str) -> impl Iterator<Item = Range<usize>> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            // In JSON a key may follow an escaped line break.
            r"(?-u)(?:\b|\\[nt])((?:sk-|[sr]k_(?:live|test)_|gsk_|xai-|pplx-|nvapi-|whsec_|gh[pousr]_|github_pat_",
            r"|glpat-|xox[abeprs]-|xapp-|pypi-|ya29\.|GOCSPX-|AIza)[\w-]{20,}|(?:hf|npm|r8)_[A-Za-z0-9]{30,}",
            r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|SG\.[\w-]{20,}\.[\w-]{20,}|eyJ[\w-]{8,}\.eyJ[\w-]{2,}\.[\w-]*)",
        ))
    });
    // A block whose end was cut off goes as far as its base64 does.
    static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:[^-]|-[^-])*-----END [A-Z ]*-----",
            r"|(?:(?:\s|\\[nr])+(?:[0-9]+\s+)?[A-Za-z0-9+/=]{16,})+)",
        ))
    });
    let keys = KEY.captures_iter(text).filter_map(|found| found.get(1)).filter(|key| !is_words(key.as_str()));
    keys.chain(PRIVATE_KEY.find_iter(text)).map(|found| found.range())
}

/// Whatever stands where a URL, a header or a command takes a credential.
fn by_position(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PLACES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r#"://[^\s:/@"'\[]*:([^\s/"'?]+)@"#,
            r#"(?i-u)authorization["']?\s*[:=]\s*["']?(?:basic|token|bearer) +([\w.~+/=-]{8,})"#,
            r"(?i-u)\bbearer +([\w.~+/=-]{20,})",
            r#"(?:--password |curl [^\n]{0,200}?(?:-u|--user) ["']?[A-Za-z0-9_.@-]+:)["']?([^\s"'-][^\s"']{3,})"#,
        ]
        .map(pattern)
    });
    let found =
        PLACES.iter().flat_map(move |place| place.captures_iter(text)).filter_map(|found| found.get(1));
    found.filter(|value| !is_placeholder(value.as_str())).map(|value| value.range())
}

/// Literals assigned to a name such as `password` or `API_KEY`.
fn by_name(text: &str) -> impl Iterator<Item = Range<usize>> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(?<name>(?<password>password|passwd|passphrase|[_.-]pass|[_;]pwd|secret|secret[_-]?key)",
            r"|token|(?:api|access|private|auth|account|signing|encryption|master)[_-]?key)",
            r#"\\?["']?(?:: ?&?str(?:ing)?)?[ \t]*(?::=|=>|[:=])[ \t]*"#,
            r#"(?:\\?"(?<double>[^"\\\n]+)|'(?<single>[^'\n]+)|(?<bare>[^\s"'`,;&=:\\)\]}][^\s"'`,;&\\)\]}]*))"#,
        ))
    });
    ASSIGNMENT.captures_iter(text).filter_map(|found| assigned_secret(&found))
}

fn assigned_secret(assignment: &Captures<'_>) -> Option<Range<usize>> {
    static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^[A-Za-z_][A-Za-z0-9_]*(?:[(\[<]|!\(|::|->|\??\.[a-z_])|^[(\[*!|>]|^[A-Z_]+$|^[uif][0-9]+$")
    });
    let quoted = assignment.name("double").or_else(|| assignment.name("single"));
    let found = quoted.or_else(|| assignment.name("bare"))?;
    let value = found.as_str();
    if is_placeholder(value) || (quoted.is_none() && EXPRESSION.is_match(value)) {
        return None;
    }
    let is_secret = if assignment.name("password").is_some() {
        // An unquoted word is a variable, except in the environment's style.
        let is_environment = !assignment["name"].contains(char::is_lowercase) && value.len() >= 6;
        let is_variable = value.chars().all(|c| c.is_alphabetic() || "_.?".contains(c));
        value.len() >= 4 && (quoted.is_some() || is_environment || !is_variable)
    } else {
        // A token is as often a lexer's or a model's.
        value.len() >= 12 && !value.contains(' ') && value.contains(|c: char| c.is_ascii_digit())
    };
    is_secret.then(|| found.range())
}

/// Whether `value` stands for a secret, or says where one is kept.
fn is_placeholder(value: &str) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\$[A-Z_{(]|\$[a-z_]+$|[{<%*\s]|\[secret|\.\.\.|[~.]?/[a-z.]+/|(?i:your[_-]))")
    });
    PLACEHOLDER.is_match(value)
}

/// Whether `key` is only a name that happens to start like one, such as `sk-learn-pipeline-example`.
fn is_words(key: &str) -> bool {
    let is_word = |word: &str| word.len() < 16 && !word.contains(|c: char| c.is_ascii_uppercase());
    key.split(['-', '_']).all(is_word) && key.bytes().filter(u8::is_ascii_digit).count() < 5
}
