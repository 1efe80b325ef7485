//! Pinned items and active skills. They are shown whole, whatever the budget.

use serde::{Deserialize, Serialize};

use crate::checkpoint::abridged::one_line;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Pins(Vec<Pin>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Pin {
    key: String,
    pub(crate) label: String,
    pub(crate) text: String,
}

impl Pins {
    pub(crate) fn set(&mut self, key: &str, label: &str, text: &str) {
        let pin = Pin { key: key.to_owned(), label: one_line(label, 200), text: text.to_owned() };
        match self.0.iter_mut().find(|pin| pin.key == key) {
            Some(earlier) => *earlier = pin,
            None => self.0.push(pin),
        }
    }

    pub(crate) fn remove(&mut self, key: &str) {
        self.0.retain(|pin| pin.key != key);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Pin> {
        self.0.iter()
    }
}
