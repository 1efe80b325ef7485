//! Counts the pages of a PDF.
//!
//! The file comes from a client and only one number is wanted of it, so it is searched and not parsed: no reference
//! is followed, and little is inflated.

use std::io::Read;
use std::sync::LazyLock;

use flate2::read::ZlibDecoder;
use regex::bytes::Regex;

/// The most that is inflated of one file. It is enough for the objects of thousands of pages.
const MOST_INFLATED: u64 = 16 * 1024 * 1024;
/// The most object streams that are opened. Each usually holds a hundred objects.
const MOST_STREAMS: usize = 1_024;

/// The number of pages in `file`; `None` if it shows none, as when it is encrypted or no PDF.
pub(crate) fn pages(file: &[u8]) -> Option<u32> {
    static PAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"/Type\s*/Page[\s/>]"));
    static COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"/Count\s+([0-9]+)\s*[/>]"));
    // Since PDF 1.5, objects may be packed into compressed streams.
    static OBJECT_STREAM: LazyLock<Regex> = LazyLock::new(|| pattern(r"/ObjStm.*?stream\r?\n"));

    let mut packed = Vec::new();
    for stream in OBJECT_STREAM.find_iter(file).take(MOST_STREAMS) {
        let left = MOST_INFLATED - packed.len() as u64;
        // A damaged stream hides its own pages only.
        ZlibDecoder::new(&file[stream.end()..]).take(left).read_to_end(&mut packed).ok();
    }
    let texts = [file, &packed];
    let found: usize = texts.iter().map(|text| PAGE.find_iter(text).count()).sum();
    // A page that was signed or annotated is appended anew, and so found twice. The root of the page tree states the
    // true count, but an outline may state a higher one.
    let counts = texts.iter().flat_map(|text| COUNT.captures_iter(text));
    let stated = counts.filter_map(|count| str::from_utf8(&count[1]).ok()?.parse().ok()).max();
    u32::try_from(found.min(stated.unwrap_or(found))).ok().filter(|count| *count > 0)
}

#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?s-u){source}")).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::ZlibEncoder;

    use super::*;

    const TREE: &str =
        "<< /Type /Pages /Count 3 >> << /Type /Page /Parent 1 0 R >> <</Type/Page/A 1>> <</Type/Page>>";

    fn packed(objects: &[u8]) -> Vec<u8> {
        let mut stream =
            ZlibEncoder::new(b"<</Type/ObjStm/Filter/FlateDecode>>stream\r\n".to_vec(), Compression::fast());
        stream.write_all(objects).unwrap();
        [stream.finish().unwrap(), b"\nendstream".to_vec()].concat()
    }

    #[test]
    fn pages_are_found_in_the_open_and_in_object_streams() {
        assert_eq!(pages(TREE.as_bytes()), Some(3));
        assert_eq!(
            pages(&[packed(TREE.as_bytes()), packed(b"<</Count 4>> <</Type/Page>>")].concat()),
            Some(4)
        );
        assert_eq!(pages(b"%PDF-1.7 <</Type/ObjStm>>stream\nencrypted"), None);
    }

    #[test]
    fn neither_a_revised_page_nor_an_outline_adds_to_the_count() {
        assert_eq!(pages(format!("{TREE} %%EOF <</Type/Page/Annots[]>>").as_bytes()), Some(3));
        assert_eq!(pages(format!("{TREE} <</Type/Outlines/Count 40>>").as_bytes()), Some(3));
    }

    #[test]
    fn a_stream_is_inflated_only_so_far() {
        let (page, padding) = (&b"<</Type/Page>>"[..], vec![0; MOST_INFLATED as usize]);
        assert_eq!(pages(&packed(&[page, &padding, page].concat()).repeat(2)), Some(1));
    }
}
