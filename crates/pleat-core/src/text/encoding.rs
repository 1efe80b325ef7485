//! Turns the bytes of a user's file into text, however their editor or shell saved it.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How many leading bytes decide whether a file without a byte order mark is UTF-16.
const SNIFFED_BYTES: usize = 1024;

/// The bytes are not text in the encoding that they appear to be in.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid {encoding} at byte {offset}")]
pub struct EncodingError {
    encoding: &'static str,
    /// Counted from the start of the file, byte order mark included.
    pub offset: usize,
}

/// Decodes UTF-8 (in the same allocation) or UTF-16 of either byte order, and drops a byte order mark.
pub fn to_utf8(bytes: Vec<u8>) -> Result<String, EncodingError> {
    // The first of these marks starts like that of UTF-16, and the text would be misread without an error.
    if matches!(bytes[..], [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..]) {
        return Err(EncodingError { encoding: "UTF-8 or UTF-16 (this looks like UTF-32)", offset: 0 });
    }
    let (encoding, mark_length) = Encoding::for_bom(&bytes).unwrap_or_else(|| (unmarked_encoding(&bytes), 0));
    if encoding == UTF_8 {
        let mut text = String::from_utf8(bytes)
            .map_err(|error| EncodingError { encoding: "UTF-8", offset: error.utf8_error().valid_up_to() })?;
        text.drain(..mark_length);
        return Ok(text);
    }
    let mut decoder = encoding.new_decoder_with_bom_removal();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    let offset = match decoder.decode_to_string_without_replacement(&bytes, &mut text, true) {
        (DecoderResult::InputEmpty, _) => return Ok(text),
        (DecoderResult::Malformed(length, read_past), read) => read - usize::from(length + read_past),
        (DecoderResult::OutputFull, read) => read,
    };
    Err(EncodingError { encoding: "UTF-16", offset })
}

/// UTF-8 text has no zero bytes, while UTF-16 has one in the high half of each ASCII character.
fn unmarked_encoding(bytes: &[u8]) -> &'static Encoding {
    let (units, _) = bytes[..bytes.len().min(SNIFFED_BYTES)].as_chunks::<2>();
    let [first, second] = [0, 1].map(|half| units.iter().filter(|unit| unit[half] == 0).count());
    match (first.max(second) * 8 > units.len(), first, second) {
        (true, low, high) if high > low * 4 => UTF_16LE,
        (true, high, low) if high > low * 4 => UTF_16BE,
        _ => UTF_8,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "{\"note\": \"café 一 🦀\"}\r\n";

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_encoding_gives_the_same_text_with_or_without_a_mark() {
        for text in [TEXT.to_owned(), format!("\u{FEFF}{TEXT}")] {
            for bytes in [utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes), text.into_bytes()] {
                assert_eq!(to_utf8(bytes).unwrap(), TEXT);
            }
        }
        assert_eq!(to_utf8(Vec::new()).unwrap(), "");
    }

    #[test]
    fn utf8_keeps_its_allocation() {
        let bytes = format!("\u{FEFF}{TEXT}").into_bytes();
        let address = bytes.as_ptr();
        let text = to_utf8(bytes).unwrap();
        assert_eq!(text.as_ptr(), address);
    }

    #[test]
    fn a_stray_zero_byte_does_not_make_utf16() {
        let text = "a\0 line of ordinary length";
        assert_eq!(to_utf8(text.into()).unwrap(), text);
    }

    #[test]
    fn errors_name_the_byte() {
        let error = |bytes: &[u8]| to_utf8(bytes.to_vec()).unwrap_err().to_string();
        assert_eq!(error(b"\xEF\xBB\xBFcaf\xE9"), "invalid UTF-8 at byte 6");
        assert_eq!(error(b"\xFF\xFEa\0\x00\xD8b\0"), "invalid UTF-16 at byte 4");
        assert_eq!(error(b"\xFF\xFEa\0b"), "invalid UTF-16 at byte 4");
        assert_eq!(error(b"\xFE\xFF\0a\xDC\x00\0b"), "invalid UTF-16 at byte 4");
        assert_eq!(error(b"\xFF\xFEa\0\x3E\xD8\x80"), "invalid UTF-16 at byte 4");
        assert!(error(b"\xFF\xFE\0\0a\0\0\0").contains("UTF-32"));
    }
}
