//! The pieces of a text that a model can only get right by reading them: names and long lines.
//!
//! A checkpoint picks its names by other rules, so that it is not scored by its own.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

const SHORTEST_NAME: usize = 5;
/// A shorter line, such as `} else {`, can be written without looking.
const SHORTEST_LINE: usize = 24;

/// A name or a line, hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Fragment {
    Name(u64),
    Line(u64),
}

/// Every fragment that a reader of `text` could take from it.
pub(super) fn offered(text: &str) -> Vec<Fragment> {
    let text = unescaped(text);
    let names =
        identifiers(&text).chain(words(&text).flat_map(|word| word.split('/')).filter(|part| is_file(part)));
    names.map(name).chain(lines(&text).map(line)).collect()
}

/// The fragments that `text` uses. Only the end of a path counts as a file's name, since `self.size` looks like one too.
pub(super) fn used(text: &str) -> Vec<Fragment> {
    let text = unescaped(text);
    let files = words(&text).filter_map(|word| Some(word.rsplit_once('/')?.1)).filter(|end| is_file(end));
    identifiers(&text).chain(files).map(name).chain(lines(&text).map(line)).collect()
}

/// Tools and calls often wrap text in JSON once more.
fn unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "").replace('\\', "").into()
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| is_compound(word.as_bytes()))
}

/// Whether a word is joined from parts, as no word in a dictionary is: `max_size`, `maxSize` or `a41f09`.
fn is_compound(word: &[u8]) -> bool {
    let is_joint = |(a, b): (&u8, &u8)| {
        (a.is_ascii_alphanumeric() && *b == b'_')
            || (a.is_ascii_lowercase() && b.is_ascii_uppercase())
            || (a.is_ascii_alphabetic() && b.is_ascii_digit())
    };
    word.len() >= SHORTEST_NAME && word.iter().zip(&word[1..]).any(is_joint)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '.' | '/'));
    words.map(|word| word.trim_end_matches('.'))
}

fn is_file(word: &str) -> bool {
    let is_extension =
        |end: &str| (1..=5).contains(&end.len()) && end.bytes().all(|c| c.is_ascii_lowercase());
    word.len() >= SHORTEST_NAME && word.rsplit_once('.').is_some_and(|(_, end)| is_extension(end))
}

/// Each long line from its first letter on, which leaves out indentation, line numbers and the marks of a diff.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let bare = text.lines().map(|line| line.trim_start_matches(|c: char| !c.is_alphabetic()).trim_end());
    bare.filter(|line| line.len() >= SHORTEST_LINE)
}

fn name(text: &str) -> Fragment {
    Fragment::Name(hash(text))
}

fn line(text: &str) -> Fragment {
    Fragment::Line(hash(text))
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_coined_word_or_the_file_that_ends_a_path() {
        let names = ["max_size", "parseAll", "a41f09", "main.rs"].map(name);
        assert_eq!(used("Plainly max_size\nparseAll(a41f09)\nself.size, a_b\nsrc/main.rs."), names);
        assert!(offered("see main.rs").contains(&name("main.rs")));
    }

    #[test]
    fn a_line_is_the_same_however_it_is_numbered_marked_or_escaped() {
        let expected = line(r#"return total + "the tax on it";"#);
        for text in [
            "   12→    return total + \"the tax on it\";\r\n",
            "-\treturn total + \"the tax on it\";",
            r#"{"output":"{\n\treturn total + \"the tax on it\";\n}"}"#,
        ] {
            assert_eq!(used(text), [expected], "{text}");
        }
    }
}
