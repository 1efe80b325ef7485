//! What is still in force or under way: modes, the approved plan, tools loaded on demand, and background work.

use serde::{Deserialize, Serialize};

use crate::checkpoint::abridged::{Abridged, one_line};
use crate::id::Handle;

const MODE_CHARS: usize = 6_000;
const PLAN_CHARS: usize = 24_000;
const MAX_LOADED_TOOLS: usize = 60;
const MAX_BACKGROUND: usize = 40;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Standing {
    pub(crate) modes: Vec<Mode>,
    pub(crate) approved_plan: Option<ApprovedPlan>,
    /// Tools whose definitions came with a result, and so left the view with it.
    pub(crate) loaded_tools: Vec<String>,
    /// Oldest first.
    pub(crate) background: Vec<BackgroundWork>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Mode {
    pub(crate) name: String,
    /// A mode that has ended is listed too, since its announcement may stand in the preamble.
    pub(crate) is_in_force: bool,
    /// What the client said of it.
    pub(crate) notice: Abridged,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ApprovedPlan {
    pub(crate) text: Abridged,
    pub(crate) handle: Option<Handle>,
    /// The number of the latest message that a person had typed.
    pub(crate) after_message: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BackgroundWork {
    pub(crate) id: String,
    pub(crate) task: String,
}

impl Standing {
    /// Clients announce a mode in full once and then only refer to that, so the longest notice is kept.
    pub(crate) fn begin_mode(&mut self, name: &str, notice: &str) {
        let (mode, notice) = (self.mode(name), Abridged::new(notice, MODE_CHARS));
        if notice.bytes() >= mode.notice.bytes() {
            mode.notice = notice;
        }
        mode.is_in_force = true;
    }

    pub(crate) fn end_mode(&mut self, name: &str) {
        *self.mode(name) = Mode { name: name.to_owned(), ..Mode::default() };
    }

    pub(crate) fn approve_plan(&mut self, text: &str, handle: &Handle, after_message: usize) {
        let text = Abridged::new(text.trim(), PLAN_CHARS);
        self.approved_plan = Some(ApprovedPlan { text, handle: Some(handle.clone()), after_message });
    }

    pub(crate) fn load_tool(&mut self, name: &str) {
        let name = one_line(name, 128);
        self.loaded_tools.retain(|loaded| *loaded != name);
        push_bounded(&mut self.loaded_tools, name, MAX_LOADED_TOOLS);
    }

    pub(crate) fn start(&mut self, id: &str, task: &str) {
        let work = BackgroundWork { id: one_line(id, 80), task: one_line(task, 240) };
        self.background.retain(|earlier| earlier.id != work.id);
        push_bounded(&mut self.background, work, MAX_BACKGROUND);
    }

    fn mode(&mut self, name: &str) -> &mut Mode {
        match self.modes.iter().position(|mode| mode.name == name) {
            Some(index) => &mut self.modes[index],
            None => self.modes.push_mut(Mode { name: name.to_owned(), ..Mode::default() }),
        }
    }
}

fn push_bounded<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(most));
}
