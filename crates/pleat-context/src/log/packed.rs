//! Large documents are stored compressed, and where one is much like an earlier one, as the difference.
//!
//! A packed document is a zero byte, the name of the document that it refers to (perhaps none), another zero byte,
//! and a Zstandard frame whose prefix is that document's content. Anything else is stored as it is: JSON never starts
//! with a zero byte. This is part of the stored format.

use std::io::{self, Read, Write};

use pleat_store::{ConversationKey, Document, Store};

use crate::Error;

/// A smaller document is not worth packing.
const SMALLEST: usize = 2_048;
/// Low, since a request waits for it.
const LEVEL: i32 = 3;
/// A document is read through at most this many others. More can only be damage.
const LONGEST_CHAIN: usize = 64;

/// A document's content, and the documents that it was read through.
#[derive(Clone, Debug)]
pub(crate) struct Unpacked {
    pub(crate) document: Document,
    /// How many there were.
    depth: usize,
    /// The last of them, which stands alone.
    root: Option<Document>,
}

impl Unpacked {
    /// What the next document of its kind should refer to, so that it is read through at most `most` others.
    pub(crate) fn reference(&self, most: usize) -> &Document {
        self.root.as_ref().filter(|_| self.depth >= most).unwrap_or(&self.document)
    }
}

/// `document` as it is stored. `earlier` is a document that its conversation has, and that it is probably like.
pub(crate) fn pack(document: Document, earlier: Option<&Document>) -> Document {
    let Document { name, bytes: plain } = document;
    // Compressing in memory has no way to fail, and the plain bytes would do as well.
    let packed = |earlier| compressed(&plain, earlier).ok();
    let as_difference = || packed(Some(earlier.filter(|earlier| earlier.name != name)?));
    // A difference that saves little would only make every later one larger.
    let is_small = |packed: &Vec<u8>| packed.len() < plain.len() / 12;
    let bytes = (plain.len() >= SMALLEST).then(|| as_difference().filter(is_small).or_else(|| packed(None)));
    Document { bytes: bytes.flatten().unwrap_or(plain), name }
}

fn compressed(plain: &[u8], earlier: Option<&Document>) -> io::Result<Vec<u8>> {
    let (name, prefix) = earlier.map_or(("", &[][..]), |earlier| (&earlier.name, &earlier.bytes));
    let mut encoder =
        zstd::Encoder::with_ref_prefix([b"\0", name.as_bytes(), b"\0"].concat(), LEVEL, prefix)?;
    encoder.set_pledged_src_size(Some(plain.len() as u64))?;
    encoder.write_all(plain)?;
    encoder.finish()
}

/// The content of the document `name`, if `conversation` has it.
pub(crate) fn find(
    store: &dyn Store,
    conversation: &ConversationKey,
    name: &str,
) -> Result<Option<Unpacked>, Error> {
    let Some(bytes) = store.document(conversation, name)? else { return Ok(None) };
    let mut newest_first = vec![Document { name: name.to_owned(), bytes }];
    while let Some((earlier, _)) = newest_first.last().and_then(|last| header(&last.bytes))
        && !earlier.is_empty()
    {
        let found = store.document(conversation, earlier)?.filter(|_| newest_first.len() <= LONGEST_CHAIN);
        let bytes = found
            .ok_or_else(|| Error::damaged(name, format_args!("it needs {earlier}, which is missing")))?;
        newest_first.push(Document { name: earlier.to_owned(), bytes });
    }

    let mut latest: Option<Unpacked> = None;
    for stored in newest_first.into_iter().rev() {
        let prefix = latest.as_ref().map_or(&[][..], |earlier| &earlier.document.bytes);
        let document = unpacked(stored, prefix)?;
        latest = Some(match latest {
            None => Unpacked { document, depth: 0, root: None },
            Some(earlier) => {
                Unpacked { document, depth: earlier.depth + 1, root: earlier.root.or(Some(earlier.document)) }
            }
        });
    }
    Ok(latest)
}

/// The content of a document that another record refers to.
pub(crate) fn load(store: &dyn Store, conversation: &ConversationKey, name: &str) -> Result<Unpacked, Error> {
    find(store, conversation, name)?.ok_or_else(|| Error::damaged(name, "it is missing"))
}

/// The document `name` of `conversation`, in a form that another conversation can store.
pub(crate) fn copy(store: &dyn Store, conversation: &ConversationKey, name: &str) -> Result<Document, Error> {
    Ok(pack(load(store, conversation, name)?.document, None))
}

fn unpacked(stored: Document, prefix: &[u8]) -> Result<Document, Error> {
    let Some((_, frame)) = header(&stored.bytes) else { return Ok(stored) };
    let mut bytes = Vec::new();
    let read =
        zstd::Decoder::with_ref_prefix(frame, prefix).and_then(|mut decoder| decoder.read_to_end(&mut bytes));
    read.map_err(|cause| Error::damaged(&stored.name, cause))?;
    Ok(Document { name: stored.name, bytes })
}

/// The name that a packed document refers to, and its frame.
fn header(stored: &[u8]) -> Option<(&str, &[u8])> {
    let mut pieces = stored.strip_prefix(b"\0")?.splitn(2, |byte| *byte == 0);
    Some((str::from_utf8(pieces.next()?).ok()?, pieces.next()?))
}
