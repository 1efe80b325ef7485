//! Works out where a conversation comes from: by what its caller says, and else by what its client wrote.

use pleat_core::dialect::head::Head;
use pleat_core::history::item::Item;
use pleat_core::history::opening::Introduction;

use super::records::Origin;
use crate::{Config, PrepareOptions};

impl Origin {
    /// The origin of a conversation that opens with `head` and `chain`.
    pub(crate) fn of(head: &Head, chain: &[Item], options: &PrepareOptions, config: &Config) -> Self {
        let Introduction { client, folder } = Introduction::of(head, chain);
        let shown = Self {
            client: client.map(str::to_owned),
            project: folder.filter(|_| config.keep_originals()).or_else(|| options.default_project.clone()),
            tools: (!options.record_only).then(|| head.tool_names().len()),
            ..Self::default()
        };
        Self::told_by(options).or(shown)
    }

    /// This origin with its gaps filled from `options`; `None` if they fill none, as at nearly every call.
    pub(crate) fn completed_by(&self, options: &PrepareOptions) -> Option<Self> {
        let fills = |own: &Option<String>, told: &Option<String>| own.is_none() && told.is_some();
        let fills_a_gap = fills(&self.client, &options.client)
            || fills(&self.session, &options.session)
            || fills(&self.project, &options.project);
        fills_a_gap.then(|| self.clone().or(Self::told_by(options)))
    }

    fn told_by(options: &PrepareOptions) -> Self {
        Self {
            client: options.client.clone(),
            session: options.session.clone(),
            project: options.project.clone(),
            parent_session: options.parent_session.clone(),
            tools: None,
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            client: self.client.or(other.client),
            session: self.session.or(other.session),
            project: self.project.or(other.project),
            parent_session: self.parent_session.or(other.parent_session),
            tools: self.tools.or(other.tools),
        }
    }
}
