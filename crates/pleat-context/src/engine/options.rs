//! What a caller can say about one request.

use std::fmt;
use std::sync::Arc;

use pleat_core::dialect::api::{self, UrlFields};
use pleat_core::{Dialect, Handle, Timestamp, Tokens};

use super::Handoff;
use super::receipt::Refused;
use super::resent::{Holding, Purpose};
use crate::AgentModel;

/// Options for one request.
#[derive(Clone, Default)]
#[must_use]
pub struct PrepareOptions {
    pub(crate) dialect: Option<Dialect>,
    pub(crate) url_fields: UrlFields,
    pub(crate) session: Option<String>,
    pub(crate) parent_session: Option<String>,
    pub(crate) client: Option<String>,
    pub(crate) project: Option<String>,
    pub(crate) default_project: Option<String>,
    pub(crate) handoff: Option<Arc<Handoff>>,
    pub(crate) times: Arc<[Timestamp]>,
    pub(crate) user: Option<String>,
    pub(crate) scope: String,
    pub(crate) model: Option<String>,
    pub(crate) force: bool,
    pub(crate) focus: Option<String>,
    pub(crate) keep_from: Option<Handle>,
    pub(crate) pins: Vec<usize>,
    pub(crate) dry_run: bool,
    pub(crate) shadow: bool,
    pub(crate) record_only: bool,
    pub(crate) for_compaction: bool,
    pub(crate) upstream: String,
    pub(crate) server_window: Option<Tokens>,
    pub(crate) agent_model: Option<Arc<dyn AgentModel>>,
    pub(crate) before_waiting: Option<Arc<dyn Fn() + Send + Sync>>,
    /// The refusal of the previous attempt of a [`Call`](crate::Call).
    pub(crate) refused: Option<Refused>,
    /// Present if the client sends its requests by itself, and has a plugin.
    pub(crate) holding: Option<Holding>,
}

impl PrepareOptions {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The body's dialect. Naming it saves the pass over the body that detects it.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// The path that the body is posted to. It tells the dialect, and for Gemini, Vertex AI and
    /// Bedrock the model, which their bodies do not name. A path that pleat does not know changes nothing.
    pub fn path(self, path: &str) -> Self {
        let Some((dialect, route)) = path.split('?').next().and_then(api::route) else { return self };
        Self { dialect: Some(dialect), url_fields: route.url_fields, ..self }
    }

    /// The client's session id. A conversation is known by its content. This tells identical ones apart, keeps the
    /// blocks of your own providers to one session, and links a history to the one that the client has summarized.
    pub fn session(self, id: &str) -> Self {
        Self { session: Some(id.to_owned()), ..self }
    }

    /// Says that the request is a subagent's, which the agent of `session` started. It is listed under that one.
    pub fn subagent_of(self, session: &str) -> Self {
        Self { parent_session: Some(session.to_owned()), ..self }
    }

    /// The name of the program that sends the request. Without one, known clients are told by their system prompt.
    pub fn client(self, name: &str) -> Self {
        Self { client: Some(name.to_owned()), ..self }
    }

    /// The folder that the agent works in. Without one, it is read from the request, where clients state it.
    pub fn project(self, folder: &str) -> Self {
        Self { project: Some(folder.to_owned()), ..self }
    }

    /// The project of a request that states none.
    #[doc(hidden)]
    pub fn default_project(self, folder: &str) -> Self {
        Self { default_project: Some(folder.to_owned()), ..self }
    }

    /// A brief for the request, if that opens an agent's conversation.
    #[doc(hidden)]
    pub fn handoff(self, handoff: Arc<Handoff>) -> Self {
        Self { handoff: Some(handoff), ..self }
    }

    /// When each element of the history array was written, for a history that is not happening now.
    #[doc(hidden)]
    pub fn written_at(self, times: &[Timestamp]) -> Self {
        Self { times: times.into(), ..self }
    }

    /// The user that the request is for, as with [`Engine::for_user`](crate::Engine::for_user).
    pub fn user(self, name: &str) -> Self {
        Self { user: Some(name.to_owned()), ..self }
    }

    /// Requests of different scopes never share decisions, however alike they are.
    pub fn scope(self, scope: &str) -> Self {
        Self { scope: scope.to_owned(), ..self }
    }

    /// The model whose window and prices apply, in place of the one that the body names.
    pub fn model(self, name: &str) -> Self {
        Self { model: Some(name.to_owned()), ..self }
    }

    /// Folds now, whatever the request's size.
    pub fn force(self) -> Self {
        Self { force: true, ..self }
    }

    /// What the narrative of a fold made for this request should dwell on.
    pub fn focus(self, hint: &str) -> Self {
        Self { focus: Some(hint.to_owned()), ..self }
    }

    /// Folds now, up to `item`: it stays in view, with all that follows and all that it needs before it.
    pub fn fold_up_to(self, item: &Handle) -> Self {
        Self { keep_from: Some(item.clone()), force: true, ..self }
    }

    /// Keeps the item at `index` of the history array whole, through this fold and all later ones.
    pub fn pin(mut self, index: usize) -> Self {
        self.pins.push(index);
        self
    }

    /// Shows what would be sent, and stores nothing, asks no summarizer and emits no event.
    pub fn dry_run(self) -> Self {
        Self { dry_run: true, ..self }
    }

    /// Records what would be done, in a scope of its own, and returns the body as it came.
    pub fn shadow(self) -> Self {
        Self { shadow: true, ..self }
    }

    /// The request goes to a route that compacts it, such as `/responses/compact`. It gets the view, which is folded
    /// further only if it does not fit, and the agent's model is asked for no narrative there.
    pub fn for_compaction(self) -> Self {
        Self { for_compaction: true, ..self }
    }

    /// Stores the history of a request that will not be sent, and decides nothing about it.
    #[doc(hidden)]
    pub fn record_only(self) -> Self {
        Self { record_only: true, ..self }
    }

    /// Calls `notify` before the request waits for a narrative, so that its caller can let other work run.
    #[doc(hidden)]
    pub fn before_waiting(self, notify: impl Fn() + Send + Sync + 'static) -> Self {
        Self { before_waiting: Some(Arc::new(notify)), ..self }
    }

    /// Names the server. What is learned about a model on one server says nothing about it on another.
    pub fn upstream(self, name: &str) -> Self {
        Self { upstream: name.to_owned(), ..self }
    }

    /// The window that a local server states. Its tokens are taken to have no price.
    pub fn server_window(self, window: Tokens) -> Self {
        Self { server_window: Some(window), ..self }
    }

    /// Lets the agent's own model write the narrative, where the Engine has no summarizer.
    pub fn agent_model(self, model: Arc<dyn AgentModel>) -> Self {
        Self { agent_model: Some(model), ..self }
    }

    /// Why a plugin asks, if one does.
    pub(crate) fn purpose(&self) -> Option<Purpose> {
        self.holding.as_ref().map(|holding| holding.purpose)
    }
}

impl fmt::Debug for PrepareOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dialect, scope, force, dry_run, .. } = self;
        let mut options = f.debug_struct("PrepareOptions");
        options
            .field("dialect", dialect)
            .field("scope", scope)
            .field("force", force)
            .field("dry_run", dry_run);
        options.finish_non_exhaustive()
    }
}
