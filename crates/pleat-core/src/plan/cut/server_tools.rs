//! A server tool's result stays with the reply that started the tool.

use crate::history::item::{Dependence, Item};

pub(super) fn allows(items: &[Item], position: usize) -> bool {
    items[position].dependence() != Dependence::ServerCall
}
