//! A large object that is scanned once, however often its members are looked up.

use std::ops::Range;

use super::{Json, Member, Object};

/// The text of a JSON object, with the byte ranges of its members.
#[derive(Debug, PartialEq)]
pub(crate) struct IndexedObject {
    text: String,
    members: Vec<MemberRanges>,
}

#[derive(Debug, PartialEq)]
struct MemberRanges {
    key: Range<usize>,
    value: Range<usize>,
}

impl IndexedObject {
    /// Indexes `text`, which is valid JSON.
    pub(crate) fn new(text: String) -> Self {
        let range = |part: Json<'_>| {
            let start = part.0.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.0.len()
        };
        let ranges =
            |member: &Member<'_>| MemberRanges { key: range(member.key), value: range(member.value) };
        let members = Json::trusted(&text).object().members.iter().map(ranges).collect();
        Self { text, members }
    }

    /// The text, with any white space around the object.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn object(&self) -> Object<'_> {
        Object { members: self.members.iter().filter_map(|ranges| self.member(ranges)).collect() }
    }

    /// Whether the byte at `offset` is reached through members whose names no other of their object has.
    pub(crate) fn is_in_unique_member(&self, offset: usize) -> bool {
        let address = self.text.as_ptr().addr() + offset;
        let holds_it = |member: &&Member<'_>| {
            address.checked_sub(member.value.0.as_ptr().addr()).is_some_and(|at| at < member.value.0.len())
        };
        let mut object = self.object();
        while let Some(holder) = object.members.iter().find(holds_it) {
            let is_unique = object.iter().filter(|(name, _)| *name == holder.name).count() == 1;
            if !is_unique || !holder.value.is_object() {
                return is_unique;
            }
            object = holder.value.object();
        }
        false
    }

    fn member(&self, ranges: &MemberRanges) -> Option<Member<'_>> {
        let [key, value] = [&ranges.key, &ranges.value].map(|range| Json(&self.text[range.clone()]));
        Some(Member { name: key.as_str()?, key, value })
    }
}
