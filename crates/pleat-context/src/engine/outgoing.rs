//! The bytes that go out: the head and the view, with the request's cache marks.

use std::borrow::Cow;

use pleat_core::dialect::fields;
use pleat_core::dialect::head::Head;
use pleat_core::dialect::marks::{self, Mark};
use pleat_core::history::item::Item;
use pleat_core::history::overlay::Overlay;
use pleat_core::{Tokens, history::view};

use super::decide::{DecisionInput, HistoryOwner};

/// The head that is sent under `overlay`.
pub(crate) fn head<'a>(head: &'a Head, overlay: &Overlay) -> Cow<'a, Head> {
    match &overlay.instructions {
        Some(text) => Cow::Owned(head.with_instructions(text).repaired().into_owned()),
        None => head.repaired(),
    }
}

/// The mark that pleat puts on the newest item for the cache: where it keeps the history, and the caller marks none.
pub(crate) fn added_mark(input: &DecisionInput<'_>, overlay: &Overlay) -> Option<Mark<'static>> {
    let keeps_history = matches!(input.owner, HistoryOwner::Pleat { .. });
    let mark = keeps_history.then(|| input.head.spare_mark())?;
    mark.filter(|_| !input.chain.items()[overlay.cut()..].iter().any(Item::has_mark))
}

/// The body of `subject` under `overlay`, with its output limit lowered to `output` if that is given.
pub(crate) fn body(input: &DecisionInput<'_>, overlay: &Overlay, output: Option<Tokens>) -> String {
    let (chain, head) = (input.chain, head(input.head, overlay));
    let folded_mark = match input.owner {
        HistoryOwner::Client(_) => {
            view::first_mark(chain.prefix(overlay.cut()).all_sent().map(|(_, item)| item))
        }
        HistoryOwner::Pleat { .. } => None,
    };
    let mut items: Vec<_> = head.items.iter().map(|item| Cow::Borrowed(item.raw())).collect();
    items.extend(view::render(chain, overlay, folded_mark));
    if let Some(mark) = added_mark(input, overlay)
        && let Some((last, newest)) = items.last_mut().zip(view::slots(chain, overlay).last())
    {
        *last = Cow::Owned(marks::placed(newest.item, &[mark]));
    }
    match output {
        Some(limit) => fields::with_output_limit(&head.envelope, limit).fill(&items),
        None => head.envelope.fill(&items),
    }
}
