//! The Engine, and the options of a request.

use std::sync::Arc;

use bytes::Bytes;
use pleat_context::PrepareOptions;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::archive::Archive;
use crate::call::Call;
use crate::callbacks;
use crate::conversation::Conversation;
use crate::error::{argument, misconfigured, parsed};
use crate::prepared::Prepared;
use crate::setup::Setup;
use crate::task::Task;

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Engine {
    engine: pleat_context::Engine,
    /// Whether its tasks may ask questions or wait long, so that they must be started rather than run.
    #[pyo3(get)]
    calls_out: bool,
    /// Whether the agent's own model would be asked for narratives.
    #[pyo3(get)]
    wants_agent_model: bool,
    /// A warning for each setting that has no effect.
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, setup: &[u8]) -> PyResult<Self> {
        let setup: Setup = serde_json::from_slice(setup).map_err(misconfigured)?;
        py.detach(|| {
            let config = setup.config()?;
            Ok(Self {
                engine: setup.engine(&config)?,
                calls_out: setup.calls_out(&config),
                wants_agent_model: !setup.has_summarizer && config.sections().summarizer.url.is_none(),
                warnings: setup.warnings(&config),
            })
        })
    }

    fn prepare(&self, body: PyBackedBytes, options: &Options) -> Task {
        let (engine, body, options) = (self.engine.clone(), Bytes::from_owner(body), options.0.clone());
        Task::new(move || {
            engine.prepare_with(body.clone(), &options).map(|prepared| Prepared::new(prepared, &body))
        })
    }

    fn call(&self, body: PyBackedBytes, options: &Options) -> Call {
        Call::new(self.engine.call(Bytes::from_owner(body), &options.0))
    }

    fn conversation(&self, id: String, dialect: String) -> Task {
        let engine = self.engine.clone();
        Task::new(move || engine.conversation(&id, parsed(&dialect)?).map(Conversation))
    }

    fn handoff(&self, conversation: String, budget: u64) -> Task {
        let engine = self.engine.clone();
        Task::json(move || engine.handoff(&conversation, budget))
    }

    fn warm_up(&self) -> Task {
        let engine = self.engine.clone();
        Task::json(move || {
            engine.warm_up();
            Ok(())
        })
    }

    fn archive(&self) -> Archive {
        Archive(self.engine.archive())
    }

    fn for_tenant(&self, tenant: &str) -> Self {
        Self { engine: self.engine.for_tenant(tenant), warnings: Vec::new(), ..*self }
    }

    fn for_user(&self, user: &str) -> Self {
        Self { engine: self.engine.for_user(user), warnings: Vec::new(), ..*self }
    }
}

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Options(pub(crate) PrepareOptions);

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (
        *, dialect=None, session=None, user=None, focus=None, up_to=None, upstream=None, pins=Vec::new(), force=false, dry_run=false,
        agent_model=false, for_compaction=false
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        dialect: Option<&str>,
        session: Option<&str>,
        user: Option<&str>,
        focus: Option<&str>,
        up_to: Option<&str>,
        upstream: Option<&str>,
        pins: Vec<usize>,
        force: bool,
        dry_run: bool,
        agent_model: bool,
        for_compaction: bool,
    ) -> PyResult<Self> {
        let mut options = pins.into_iter().fold(PrepareOptions::new(), PrepareOptions::pin);
        options = dialect.map(argument).transpose()?.into_iter().fold(options, PrepareOptions::dialect);
        options = session.into_iter().fold(options, PrepareOptions::session);
        options = user.into_iter().fold(options, PrepareOptions::user);
        options = focus.into_iter().fold(options, PrepareOptions::focus);
        options = up_to.map(argument).transpose()?.iter().fold(options, PrepareOptions::fold_up_to);
        options = upstream.into_iter().fold(options, PrepareOptions::upstream);
        if force {
            options = options.force();
        }
        if dry_run {
            options = options.dry_run();
        }
        if for_compaction {
            options = options.for_compaction();
        }
        if agent_model {
            options = options.agent_model(Arc::new(callbacks::agent_model));
        }
        Ok(Self(options))
    }
}
