//! The steps of an assembly, in order: gather, plan, fit, render.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pleat_core::Digest;
use pleat_core::text::count::{O200k, TokenCounter};

use super::gather::{Offered, Supervised, gather};
use super::{Assembly, AssemblyEvent, Block, Planner, Provider, Skills, Turn, files, planner};

/// Assembles the context for each turn. It starts with no providers and no skills, and is cheap to clone.
#[derive(Clone)]
pub struct Assembler {
    workspace: Option<PathBuf>,
    providers: Vec<Arc<Supervised>>,
    planners: Vec<Arc<dyn Planner>>,
    skills: Option<Arc<Skills>>,
    budget: u64,
    deadline: Duration,
    counter: Option<Arc<dyn TokenCounter>>,
}

/// What the engine knows about the turn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TurnRequest<'a> {
    /// Empty when only the head is wanted.
    pub(crate) prompt: &'a str,
    pub(crate) user: Option<&'a str>,
    pub(crate) session: Option<&'a str>,
    pub(crate) tools: &'a [String],
    /// Fingerprints of the blocks and skills that the model already sees.
    pub(crate) in_view: &'a BTreeSet<String>,
    /// Whether the head is being built now.
    pub(crate) with_standing: bool,
    /// A further cap on the budget, for small windows.
    pub(crate) max_tokens: u64,
}

impl Assembler {
    /// An assembler with a budget of 20,000 tokens and a deadline of 2 seconds.
    pub fn new() -> Self {
        Self {
            workspace: None,
            providers: Vec::new(),
            planners: Vec::new(),
            skills: None,
            budget: 20_000,
            deadline: Duration::from_secs(2),
            counter: None,
        }
    }

    /// Sets the folder that the agent works in.
    #[must_use]
    pub fn workspace(self, folder: impl AsRef<Path>) -> Self {
        Self { workspace: Some(files::absolute(folder.as_ref())), ..self }
    }

    /// Adds a provider. Blocks of one kind are sent in the order of their providers.
    #[must_use]
    pub fn provider(mut self, provider: impl Provider + 'static) -> Self {
        self.providers.push(Arc::new(Supervised::new(provider)));
        self
    }

    /// Adds a planner, to run after those added before it.
    #[must_use]
    pub fn planner(mut self, planner: impl Planner + 'static) -> Self {
        self.planners.push(Arc::new(planner));
        self
    }

    /// Lists these skills in the head, and lets prompts invoke them.
    #[must_use]
    pub fn skills(self, skills: Skills) -> Self {
        Self { skills: Some(Arc::new(skills)), ..self }
    }

    /// Sets the most tokens that one assembly may add, head and suffix together.
    #[must_use]
    pub fn budget(self, tokens: u64) -> Self {
        Self { budget: tokens, ..self }
    }

    /// Sets how long a turn waits for its providers.
    #[must_use]
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Counts tokens with `counter`, in place of the Engine's.
    #[must_use]
    pub fn counter(self, counter: Arc<dyn TokenCounter>) -> Self {
        Self { counter: Some(counter), ..self }
    }

    pub(crate) fn or_counter(self, engines: &Arc<dyn TokenCounter>) -> Self {
        Self { counter: self.counter.or_else(|| Some(Arc::clone(engines))), ..self }
    }

    /// What the first turn of a conversation would get for `prompt`. Nothing is stored.
    pub fn assemble(&self, prompt: &str) -> Assembly {
        self.assemble_with_tools(prompt, &[])
    }

    /// Like [`assemble`](Self::assemble), for an agent whose tools have these names.
    pub fn assemble_with_tools(&self, prompt: &str, tools: &[String]) -> Assembly {
        let in_view = &BTreeSet::new();
        self.assemble_turn(TurnRequest {
            prompt,
            user: None,
            session: None,
            tools,
            in_view,
            with_standing: true,
            max_tokens: u64::MAX,
        })
    }

    pub(crate) fn assemble_turn(&self, request: TurnRequest<'_>) -> Assembly {
        let turn = Arc::new(self.turn(request));
        let mut events =
            vec![AssemblyEvent::AssemblyStarted { providers: self.names(), budget: turn.budget }];

        let mut offered = gather(&self.providers, &turn, &mut events);
        if let Some(skills) = &self.skills {
            let blocks = skills.offer(&turn, request.with_standing, &mut events);
            offered.extend(blocks.into_iter().map(|block| Offered { block, is_shared: true }));
        }
        let shared: Vec<_> =
            offered.iter().filter(|it| it.is_shared).map(|it| it.block.text.clone()).collect();
        let mut blocks: Vec<_> = offered.into_iter().map(|offered| offered.block).collect();
        blocks.retain(|block| request.wants(block));
        planner::run_all(&self.planners, &turn, &mut blocks);
        blocks.retain(|block| request.wants(block));
        events.extend(turn.take_warnings());

        let blocks = planner::fit(blocks, &turn, request.in_view, &mut events);
        // What a planner added or reworded is the caller's own too.
        let has_callers_blocks = blocks.iter().any(|block| !shared.contains(&block.text));
        Assembly::new(blocks, has_callers_blocks, &turn, events)
    }

    /// Whether two callers with the same prompt may be given different blocks.
    pub(crate) fn depends_on_the_caller(&self) -> bool {
        !self.planners.is_empty() || self.providers.iter().any(|each| !each.provider.is_shared())
    }

    /// Names the places that feed this assembler. Budgets and rules are left out: changing them must not
    /// cut a conversation off from the injections that it has already sent.
    pub(crate) fn scope(&self) -> String {
        let workspace = self.workspace.as_deref().map(|folder| folder.to_string_lossy());
        let providers = self.providers.iter().map(|each| (each.provider.name(), each.provider.origin()));
        let skills = self.skills.as_deref().map(Skills::origins);
        let setup = serde_json::json!([workspace, providers.collect::<BTreeSet<_>>(), skills]);
        Digest::of(setup.to_string().as_bytes()).short(26)
    }

    fn turn(&self, request: TurnRequest<'_>) -> Turn {
        Turn {
            prompt: request.prompt.to_owned(),
            user: request.user.map(str::to_owned),
            session: request.session.map(str::to_owned),
            workspace: self.workspace.clone(),
            tools: request.tools.to_vec(),
            budget: self.budget.min(request.max_tokens),
            counter: self.counter.clone().unwrap_or_else(|| Arc::new(O200k)),
            started: Instant::now(),
            deadline: self.deadline,
            warnings: Mutex::default(),
        }
    }

    fn names(&self) -> Vec<String> {
        self.providers.iter().map(|each| each.provider.name().to_owned()).collect()
    }
}

impl TurnRequest<'_> {
    fn wants(&self, block: &Block) -> bool {
        let has_a_place = if block.standing { self.with_standing } else { !self.prompt.is_empty() };
        has_a_place && !block.text.trim().is_empty()
    }
}

impl Default for Assembler {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Assembler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assembler")
            .field("workspace", &self.workspace)
            .field("providers", &self.names())
            .field("skills", &self.skills)
            .field("budget", &self.budget)
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}
