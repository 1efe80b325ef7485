//! The items that a fold enters in the ledger.

use std::ops::Range;

use super::{FirstItem, Scene};
use crate::checkpoint::{Ledger, Retired, ToolShapes};
use crate::dialect::standing;
use crate::history::item::Item;
use crate::history::message::Role;
use crate::history::overlay::Overlay;
use crate::history::speakers::Speakers;
use crate::{Digest, Handle};

/// A span on its way into the ledger. It is cheap to make, and can be read on another thread.
pub struct RetiringSpan(Vec<RetiringItem>);

struct RetiringItem {
    item: Item,
    /// Its form with injections, where that differs.
    sent: Option<Item>,
    /// Whether the client put it beside the item that `handle` names.
    is_inserted: bool,
    handle: Handle,
}

impl RetiringSpan {
    /// The items at `positions`. `briefed` is that of the item which a brief was added to.
    pub fn of(
        scene: &Scene<'_>,
        overlay: &Overlay,
        first_item: &FirstItem,
        briefed: Option<usize>,
        positions: Range<usize>,
    ) -> Self {
        let (chain, first_reply) = (scene.chain, scene.first_reply());
        // An item that crosses the fold stays in view, so the ledger need not repeat it.
        let leaves_the_view =
            |position: &usize| standing::subject(chain.items(), *position, first_reply).is_none();
        let mut items = Vec::new();
        for position in positions.filter(leaves_the_view) {
            let handle = chain.handle(position);
            if let Some(quoted) = first_item.news(chain, position) {
                let differs = |sent: &&Item| {
                    sent.role() == Role::User
                        && sent.id() != quoted.id()
                        && !first_item.is_checkpoint_at(position)
                        && briefed != Some(position)
                };
                let sent = overlay.shown(chain, position).first().filter(differs).cloned();
                items.push(RetiringItem {
                    item: quoted.clone(),
                    sent,
                    is_inserted: false,
                    handle: handle.clone(),
                });
            }
            items.extend(chain.inserted(position).map(|item| RetiringItem {
                item: item.clone(),
                sent: None,
                is_inserted: true,
                handle: handle.clone(),
            }));
        }
        Self(items)
    }

    /// The same for two spans that tell a ledger the same.
    pub fn id(&self) -> Digest {
        let fields = self.0.iter().flat_map(|RetiringItem { item, sent, handle, .. }| {
            [&item.id().0[..], sent.as_ref().map_or(&[][..], |sent| &sent.id().0), handle.as_str().as_bytes()]
        });
        Digest::of_fields(&fields.collect::<Vec<_>>())
    }

    /// Reads the items into `ledger`.
    pub fn enter_in(&self, ledger: &mut Ledger, shapes: &ToolShapes, speakers: &Speakers) {
        let retired = self.0.iter().map(|RetiringItem { item, sent, is_inserted, handle }| Retired {
            message: item.message(),
            sent: sent.as_ref().map(Item::message),
            tool_events: if *is_inserted { Vec::new() } else { item.tool_events() },
            handle: handle.clone(),
        });
        ledger.absorb(retired, shapes, speakers);
    }
}
