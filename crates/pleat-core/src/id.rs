//! Hashes, and the handles derived from them. Both are part of the stored format.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A BLAKE3 hash: an item's identity, a link of a chain, or a blob's address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The hash of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(*blake3::hash(bytes).as_bytes())
    }

    /// The hash of several fields, framed so that no two lists of fields collide.
    pub fn of_fields(fields: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for field in fields {
            hasher.update(&(field.len() as u64).to_le_bytes()).update(field);
        }
        Self(*hasher.finalize().as_bytes())
    }

    /// The link that follows this one when `next` is appended to the chain.
    #[must_use]
    pub fn chain(&self, next: &Self) -> Self {
        Self(*blake3::keyed_hash(&self.0, &next.0).as_bytes())
    }

    /// The first eight bytes, for where a rare collision does no harm.
    pub fn prefix(&self) -> u64 {
        let [a, b, c, d, e, f, g, h, ..] = self.0;
        u64::from_le_bytes([a, b, c, d, e, f, g, h])
    }

    /// The first `length` characters of the hash in base 32: lower-case letters and digits.
    pub fn short(&self, length: usize) -> String {
        const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        self.0.iter().take(length).map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from_bytes(self.0).fmt(f)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.12}", self.to_string())
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let hash = blake3::Hash::from_hex(String::deserialize(deserializer)?);
        hash.map(|hash| Self(*hash.as_bytes())).map_err(serde::de::Error::custom)
    }
}

/// Names an original item, a folded span or an artifact: `pleat:` and 14 letters and digits.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Handle(String);

impl Handle {
    /// What every handle starts with.
    #[doc(hidden)]
    pub const PREFIX: &str = "pleat:";
    const LENGTH: usize = 14;

    /// The handle of the item whose link is `link`.
    #[doc(hidden)]
    pub fn of_item(link: &Digest) -> Self {
        Self::derive("item", link)
    }

    /// The handle of the span that runs from the start of a chain to `link`.
    #[doc(hidden)]
    pub fn of_span(link: &Digest) -> Self {
        Self::derive("span", link)
    }

    /// The handle of an artifact, from a hash of its scope and its place there.
    #[doc(hidden)]
    pub fn of_artifact(place: &Digest) -> Self {
        Self::derive("artifact", place)
    }

    fn derive(kind: &str, from: &Digest) -> Self {
        let digest = Digest::of_fields(&[kind.as_bytes(), &from.0]);
        Self(format!("{}{}", Self::PREFIX, digest.short(Self::LENGTH)))
    }

    /// The handle as it is written, prefix included.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Text that does not have the form of a [`Handle`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a handle: a handle is `pleat:` followed by lower-case letters and digits")]
pub struct InvalidHandle(String);

/// Accepts a handle with or without its prefix, since people and models copy both.
impl FromStr for Handle {
    type Err = InvalidHandle;

    fn from_str(text: &str) -> Result<Self, InvalidHandle> {
        let code = text.trim().strip_prefix(Self::PREFIX).unwrap_or(text.trim());
        let plain = code.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
        if plain && (1..=64).contains(&code.len()) {
            Ok(Self(format!("{}{code}", Self::PREFIX)))
        } else {
            Err(InvalidHandle(text.chars().take(80).collect()))
        }
    }
}

impl TryFrom<String> for Handle {
    type Error = InvalidHandle;

    fn try_from(text: String) -> Result<Self, InvalidHandle> {
        text.parse()
    }
}

impl From<Handle> for String {
    fn from(handle: Handle) -> Self {
        handle.0
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handle_reads_back_with_or_without_its_prefix() {
        let handle = Handle::of_item(&Digest::of(b"link"));
        assert_eq!(handle.as_str().parse(), Ok(handle.clone()));
        assert_eq!(handle.as_str().trim_start_matches("pleat:").parse(), Ok(handle));
        assert!("pleat:../etc".parse::<Handle>().is_err());
    }

    #[test]
    fn an_item_and_the_span_that_ends_with_it_have_different_handles() {
        let link = Digest::of(b"link");
        assert_ne!(Handle::of_item(&link), Handle::of_span(&link));
    }
}
