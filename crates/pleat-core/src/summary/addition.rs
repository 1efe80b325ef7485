//! A narrative grows by additions until it is full, and only then is written anew. Each rewriting loses a little of
//! the oldest part, and costs the output of the whole.

use crate::Tokens;
use crate::text::count::{TokenCounter, tokens};

/// With less room than this, an addition could not say what a fold took away.
const SHORTEST_ADDITION: Tokens = Tokens(400);
/// The heading of the part that each addition outdates.
const NEXT_STEP: &str = "## Next step";
const SEPARATOR: &str = "\n\n# Later (where this differs from the above, it holds)\n\n";
/// A reply that has this many bytes of the earlier narrative's start has told it all again.
const RETOLD_BYTES: usize = 300;

/// The length to ask of an addition to `earlier`, if a narrative of at most `size` has room for one.
pub(super) fn length_of_addition(counter: &dyn TokenCounter, earlier: &str, size: Tokens) -> Option<Tokens> {
    let room = size - tokens(counter, without_next_step(earlier));
    Some(room.min(size / 3)).filter(|length| *length >= SHORTEST_ADDITION)
}

/// The narrative `earlier` with `addition` after it.
pub(super) fn extended(earlier: &str, addition: &str) -> String {
    if addition.contains(&earlier[..earlier.floor_char_boundary(RETOLD_BYTES)]) {
        return addition.to_owned();
    }
    [without_next_step(earlier), SEPARATOR, addition].concat()
}

fn without_next_step(narrative: &str) -> &str {
    let last_part = narrative.rsplit_once(NEXT_STEP).filter(|(_, rest)| !rest.contains("\n#"));
    last_part.map_or(narrative, |(before, _)| before.trim_end())
}
