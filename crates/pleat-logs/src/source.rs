//! Gets the bytes of a file or of standard input, within the size limit, as UTF-8.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use pleat_core::text::encoding::to_utf8;
use pleat_core::wire::request::MAX_BYTES;

use crate::InputError;

/// How many leading bytes decide whether a file is text.
const SNIFFED_BYTES: usize = 1024;

pub(crate) fn load(source: &Path) -> Result<Vec<u8>, InputError> {
    if source == Path::new("-") {
        return read_at_most(io::stdin().lock(), 0, MAX_BYTES);
    }
    let metadata = source.metadata()?;
    if metadata.is_dir() {
        return Err(InputError::Folder);
    }
    match usize::try_from(metadata.len()) {
        // A pipe reports no length and a live log grows, so the read is bounded too.
        Ok(length) if length <= MAX_BYTES => read_at_most(File::open(source)?, length, MAX_BYTES),
        _ => Err(InputError::TooLarge),
    }
}

fn read_at_most(reader: impl Read, expected: usize, limit: usize) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::with_capacity(expected);
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(InputError::TooLarge) } else { Ok(bytes) }
}

/// Drops a byte order mark and decodes UTF-16.
///
/// Damaged UTF-8 is passed on: a log may be torn inside a character, and its other lines are still good.
pub(crate) fn decode(mut bytes: Vec<u8>) -> Result<Vec<u8>, InputError> {
    if let Some(kind) = known_binary(&bytes) {
        return Err(InputError::Binary { kind });
    }
    if bytes.starts_with("\u{FEFF}".as_bytes()) {
        bytes.drain(.."\u{FEFF}".len());
    }
    let is_wide = bytes.starts_with(b"\xFF\xFE")
        || bytes.starts_with(b"\xFE\xFF")
        || bytes.iter().take(2).any(|&byte| byte == 0);
    if is_wide {
        bytes = to_utf8(bytes).map_err(|error| InputError::Encoding(error.to_string()))?.into_bytes();
    }
    Ok(bytes)
}

fn known_binary(bytes: &[u8]) -> Option<&'static str> {
    const SIGNATURES: &[(&[u8], &str)] = &[
        (b"\x1F\x8B", "compressed with gzip"),
        (b"\x28\xB5\x2F\xFD", "compressed with zstd"),
        (b"PK\x03\x04", "a zip archive"),
        (b"SQLite format 3\0", "a SQLite database"),
    ];
    SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)).map(|&(_, kind)| kind)
}

/// Whether the file opens with something other than JSON, and holds bytes that text never does.
pub(crate) fn is_binary(text: &[u8]) -> bool {
    let opens_as_json = matches!(text.trim_ascii_start().first(), Some(b'{' | b'['));
    !opens_as_json && text.iter().take(SNIFFED_BYTES).any(|&byte| byte < b'\t')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_stream_is_refused_at_the_limit() {
        assert!(matches!(read_at_most(io::repeat(b' '), 0, 100), Err(InputError::TooLarge)));
        assert_eq!(read_at_most(io::repeat(b' ').take(100), 0, 100).unwrap().len(), 100);
    }
}
