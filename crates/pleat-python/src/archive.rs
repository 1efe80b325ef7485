//! The originals, and the recall tools.

use std::path::PathBuf;
use std::time::Duration;

use pleat_context::archive::{self, CostGrouping, CostOptions, GrepOptions, Paging, SearchOptions};
use pleat_context::{Error, Role, Timestamp};
use pyo3::prelude::*;
use serde::Serialize;

use crate::error::{argument, parsed, raised, to_json};
use crate::task::Task;

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Archive(pub(crate) archive::Archive);

impl Archive {
    fn task<T: Serialize>(
        &self,
        work: impl FnOnce(&archive::Archive) -> Result<T, Error> + Send + 'static,
    ) -> Task {
        let archive = self.0.clone();
        Task::json(move || work(&archive))
    }
}

#[pymethods]
impl Archive {
    fn within(&self, conversation: &str) -> Self {
        Self(self.0.within(conversation))
    }

    fn resolve(&self, name: Option<String>) -> Task {
        self.task(move |archive| archive.resolve(name.as_deref()))
    }

    fn search(
        &self,
        query: String,
        skip: usize,
        limit: usize,
        since: Option<i64>,
        project: Option<&str>,
        role: Option<&str>,
    ) -> PyResult<Task> {
        let role = role.map(|role| serde_json::from_value::<Role>(role.into())).transpose();
        let role = role.map_err(|cause| raised(Error::Invalid(format!("role: {cause}"))))?;
        let mut options = SearchOptions::new().skip(skip).limit(limit);
        options = since.map(Timestamp).into_iter().fold(options, SearchOptions::since);
        options = project.into_iter().fold(options, SearchOptions::project);
        options = role.into_iter().fold(options, SearchOptions::role);
        Ok(self.task(move |archive| archive.search(&query, &options)))
    }

    fn text(&self, handle: String) -> Task {
        self.task(move |archive| archive.text(&parsed(&handle)?))
    }

    fn json(&self, handle: String) -> Task {
        self.task(move |archive| archive.json(&parsed(&handle)?))
    }

    fn page(
        &self,
        handle: String,
        line: usize,
        offset: usize,
        lines: usize,
        bytes: usize,
        around: usize,
    ) -> Task {
        let paging = Paging::new().line(line).offset(offset).lines(lines).bytes(bytes).around(around);
        self.task(move |archive| archive.read(&parsed(&handle)?, paging))
    }

    fn tail(&self, handle: String, lines: usize, bytes: usize) -> Task {
        self.task(move |archive| archive.tail(&parsed(&handle)?, Paging::new().lines(lines).bytes(bytes)))
    }

    #[pyo3(signature = (handle, pattern, *, literal, ignore_case, context, skip, limit, bytes))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn grep(
        &self,
        handle: String,
        pattern: String,
        literal: bool,
        ignore_case: bool,
        context: usize,
        skip: usize,
        limit: usize,
        bytes: usize,
    ) -> Task {
        let options = GrepOptions::new().literal(literal).ignore_case(ignore_case).context(context);
        let options = options.skip(skip).limit(limit).bytes(bytes);
        self.task(move |archive| archive.grep(&parsed(&handle)?, &pattern, options))
    }

    fn list(&self, limit: usize) -> Task {
        self.task(move |archive| archive.list(limit))
    }

    fn list_groups(&self, limit: usize) -> Task {
        self.task(move |archive| archive.list_groups(limit))
    }

    fn of_session(&self, session: String) -> Task {
        self.task(move |archive| archive.of_session(&session))
    }

    fn of_folder(&self, folder: PathBuf) -> Task {
        self.task(move |archive| archive.of_folder(&folder))
    }

    fn status(&self, conversation: String) -> Task {
        self.task(move |archive| archive.status(&conversation))
    }

    fn in_session(&self, session: String) -> Task {
        self.task(move |archive| archive.in_session(&session))
    }

    fn show(&self, conversation: String) -> Task {
        self.task(move |archive| archive.show(&conversation))
    }

    fn export(&self, conversation: String) -> Task {
        self.task(move |archive| archive.export(&conversation))
    }

    fn export_to(&self, handle: String) -> Task {
        self.task(move |archive| archive.export_to(&parsed(&handle)?))
    }

    fn calls(&self, conversation: String) -> Task {
        self.task(move |archive| archive.calls(&conversation))
    }

    fn totals(&self, conversations: Option<Vec<String>>, since: i64) -> Task {
        self.task(move |archive| archive.totals(conversations.as_deref(), Timestamp(since)))
    }

    fn costs(&self, by: &str, since: i64, local_days: bool) -> PyResult<Task> {
        let by = match by {
            "day" => CostGrouping::Day,
            "project" => CostGrouping::Project,
            "model" => CostGrouping::Model,
            "conversation" => CostGrouping::Conversation,
            _ => {
                let cause = format!("costs are by day, project, model or conversation, not by {by:?}");
                return Err(raised(Error::Invalid(cause)));
            }
        };
        let options = CostOptions::new().by(by).since(Timestamp(since));
        let options = if local_days { options.local_days() } else { options };
        Ok(self.task(move |archive| archive.costs(&options)))
    }

    fn store_artifact(&self, conversation: String, kind: String, label: String, text: String) -> Task {
        self.task(move |archive| archive.store_artifact(&conversation, &kind, &label, &text))
    }

    fn artifacts(&self, conversation: String) -> Task {
        self.task(move |archive| archive.artifacts(&conversation))
    }

    fn order_fold(&self, conversation: String, focus: Option<String>) -> Task {
        self.task(move |archive| archive.order_fold(&conversation, focus.as_deref()))
    }

    fn order_unfold(&self, conversation: String) -> Task {
        self.task(move |archive| archive.order_unfold(&conversation))
    }

    fn order_pin(&self, handle: String) -> Task {
        self.task(move |archive| archive.order_pin(&parsed(&handle)?))
    }

    fn order_unpin(&self, handle: String) -> Task {
        self.task(move |archive| archive.order_unpin(&parsed(&handle)?))
    }

    fn users(&self) -> Task {
        self.task(archive::Archive::users)
    }

    fn forget(&self, conversation: String) -> Task {
        self.task(move |archive| archive.forget(&conversation))
    }

    fn forget_user(&self, user: String) -> Task {
        self.task(move |archive| archive.forget_user(&user))
    }

    fn forget_session(&self, session: String) -> Task {
        self.task(move |archive| archive.forget_session(&session))
    }

    fn forget_older_than(&self, age: Duration) -> Task {
        self.task(move |archive| archive.forget_older_than(age))
    }

    fn tools(&self, dialect: &str) -> PyResult<String> {
        to_json(&self.0.recall_tools().definitions(argument(dialect)?))
    }

    fn run_tool(&self, name: String, arguments: &[u8]) -> Task {
        let arguments = String::from_utf8_lossy(arguments).into_owned();
        self.task(move |archive| Ok(archive.run_tool(&name, &arguments)))
    }
}
