//! Tools that the provider runs by itself. It bills what they read as input, which was never in the request.

use crate::history::item::Item;

/// Whether `item`, a part of a reply to a request that offered some, may have used one.
pub fn may_be_used_in(item: &Item) -> bool {
    item.format().may_use_hosted_tool(item)
}
