//! A provider's reply, streamed or whole: it reads the same wherever the network cuts it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pleat_core::Dialect;
use pleat_core::wire::reply::{Reply, ReplyReader, ReplyStart};

fuzz_target!(|body: &[u8]| {
    for &dialect in Dialect::ALL.iter() {
        for streamed in [false, true] {
            let read = |chunk_size| read(ReplyReader::new(dialect, streamed), body, chunk_size);
            assert_eq!(read(body.len().max(1)), read(1 + body.len() % 7));
        }
    }
});

fn read(reader: ReplyReader, body: &[u8], chunk_size: usize) -> (ReplyStart, Reply) {
    let (mut reader, mut opening) = (reader.keeping_text(), ReplyStart::Undecided);
    for chunk in body.chunks(chunk_size) {
        reader.feed(chunk);
        assert!(opening == ReplyStart::Undecided || opening == reader.opening(), "a decided opening stays");
        opening = reader.opening();
    }
    (opening, reader.finish())
}
