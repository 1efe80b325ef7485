//! The calls that write a narrative: one through the agent's cached prefix where that fits, and otherwise
//! one for each piece of a transcript.

use std::sync::Arc;

use pleat_core::dialect::head::Head;
use pleat_core::dialect::marks::Mark;
use pleat_core::dialect::{summary_request, ties};
use pleat_core::history::item::Item;
use pleat_core::history::overlay::Overlay;
use pleat_core::plan::ladder::Scene;
use pleat_core::summary::{self, Brief, SummaryFailure, budget};
use pleat_core::wire::refusal::{self, Refusal};
use pleat_core::wire::reply::ReplyReader;
use pleat_core::{Tokens, Usage, history::view, text::count};

use super::agent_request::AgentRequest;
use super::{NarrativeScope, Writer};
use crate::engine::decide::{DecisionInput, HistoryOwner};
use crate::engine::profile::ModelProfile;
use crate::engine::resent::Purpose;
use crate::engine::{Engine, outgoing};
use crate::log::records::{Answer, Narration};
use crate::{AgentModel, SummaryRequest};

/// The output limit, in lengths of the narrative. Models overshoot, and some think first.
const OUTPUT_HEADROOM: u64 = 6;
/// About what the instruction takes, without a transcript.
const INSTRUCTION: Tokens = Tokens(500);
/// The most items that no narrative covers that are looked at. The ledger has them all.
const MOST_UNCOVERED: usize = 400;
/// How often pieces are halved for a summarizer that turns out to have a smaller window.
const MOST_HALVINGS: usize = 4;

pub(super) struct Task {
    writer: Writer,
    agent: AgentRequest,
    window: Tokens,
    length: Tokens,
    focus: Option<String>,
    covers: usize,
    previous: Option<String>,
    source: Source,
}

enum Source {
    View(Box<CachedView>, Arc<dyn AgentModel>),
    Transcript(Vec<Item>),
    /// As much of the transcript as fits in this size.
    Excerpt(Vec<Item>, Tokens),
}

/// A request of the agent's, which the provider has cached.
struct CachedView {
    head: Head,
    items: Vec<Item>,
    /// A later item that has the client's cache mark.
    marked: Option<Item>,
    added_mark: Option<Mark<'static>>,
    /// Whether its checkpoint lacks the previous narrative, which came too late for it.
    lacks_the_narrative: bool,
    /// Folded items that no narrative covers, and the room for them.
    uncovered: (Vec<Item>, Tokens),
    /// What the prompt leaves of the window.
    left: Tokens,
    /// About what its prompt will use.
    usage: Usage,
}

impl Task {
    pub(super) fn new(
        input: &DecisionInput<'_>,
        profile: &ModelProfile,
        scene: &Scene<'_>,
        overlay: &Overlay,
        scope: NarrativeScope,
        writer: Writer,
    ) -> Self {
        let from = scope.previous.as_ref().map_or(0, |previous| previous.covers);
        let agent = AgentRequest::of(input, profile);
        let cached = match &writer {
            Writer::Agent(model) => CachedView::choose(input, profile, scene, overlay, from)
                .map(|(covers, view)| (covers, Source::View(Box::new(view), Arc::clone(model)))),
            Writer::Summarizer(_) => None,
        };
        let (covers, source) = cached.unwrap_or_else(|| {
            let items = (from..scope.up_to).filter_map(|position| match &scope.first_item {
                first if first.is_checkpoint_at(position) => first.news(scene.chain, position),
                _ => scene.chain.uncleared(position),
            });
            let items = items.cloned().collect();
            // The agent's own model is dear, and this call comes on top of the one at the next fold.
            let is_brief = scope.catches_up && matches!(writer, Writer::Agent(_));
            (
                scope.up_to,
                if is_brief {
                    Source::Excerpt(items, room_for_uncovered(scene))
                } else {
                    Source::Transcript(items)
                },
            )
        });
        let (window, length) = (scene.budget.limits.window, scene.budget.summary);
        let previous = scope.previous.map(|previous| previous.text);
        Self { writer, agent, window, length, focus: scope.focus, covers, previous, source }
    }

    /// About what it will cost, in uncached input tokens of the agent's model.
    pub(super) fn estimated_cost(&self, engine: &Engine, agent: &ModelProfile) -> f64 {
        let output = self.brief(engine).after(engine.counter(), self.previous.as_deref()).length;
        let usage = match &self.source {
            Source::View(view, _) => Usage { output, ..view.usage },
            Source::Excerpt(_, size) => {
                Usage { prompt: *size + INSTRUCTION + self.length, output, ..Usage::default() }
            }
            Source::Transcript(items) => {
                let prompt = summary::transcript_size(engine.counter(), items) + INSTRUCTION + self.length;
                let pieces = prompt.0.div_ceil(self.writers_window().0.max(1));
                let head = match self.writer {
                    Writer::Agent(_) => {
                        self.agent.standalone_head(engine.counter(), self.window).0.tokens(engine.counter()).0
                    }
                    Writer::Summarizer(_) => Tokens::ZERO,
                };
                Usage { prompt: prompt + head * pieces, output: output * pieces, ..Usage::default() }
            }
        };
        match &self.writer {
            Writer::Agent(_) => budget::cost(&usage, agent.prices()),
            Writer::Summarizer(summarizer) => {
                let own = summarizer.model().and_then(|model| engine.config().prices_of(model));
                budget::cost_of_summarizer(&usage, own, agent.prices())
            }
        }
    }

    fn writers_window(&self) -> Tokens {
        match &self.writer {
            Writer::Summarizer(summarizer) => summarizer.window().unwrap_or(self.window),
            Writer::Agent(_) => self.window,
        }
    }

    fn brief<'a>(&'a self, engine: &'a Engine) -> Brief<'a> {
        Brief {
            prompt: engine.config().summary_prompt(),
            focus: self.focus.as_deref(),
            length: self.length,
            is_addition: false,
        }
    }

    pub(super) fn run(&self, engine: &Engine) -> Narration {
        let (counter, previous) = (engine.counter(), self.previous.as_deref());
        let brief = self.brief(engine).after(counter, previous);
        let mut usage = Vec::new();
        let outcome = match &self.source {
            Source::View(view, model) => {
                let output = self.agent.output_limit(self.length * OUTPUT_HEADROOM, view.left);
                let reply =
                    self.ask_agent(&**model, view.request(engine, &brief, previous, output), &mut usage);
                reply.map(|reply| brief.narrative(previous, reply))
            }
            Source::Excerpt(items, size) => {
                let messages: Vec<_> = items.iter().map(Item::message).collect();
                let excerpt =
                    |piece: Tokens| Vec::from_iter(summary::excerpt(counter, &messages, piece.min(*size)));
                self.in_pieces(engine, excerpt, &mut usage)
            }
            Source::Transcript(items) => {
                let pieces = |piece| summary::transcripts(counter, items.iter().map(Item::message), piece);
                self.in_pieces(engine, pieces, &mut usage)
            }
        };
        let model = match &self.writer {
            Writer::Summarizer(summarizer) => summarizer.model().map(str::to_owned),
            Writer::Agent(_) => Some(self.agent.fields.model.clone()),
        };
        Narration { outcome, covers: self.covers, at: engine.now(), model, usage }
    }

    /// Goes through the transcripts that `pieces` makes for a given size, each with the narrative so far.
    fn in_pieces(
        &self,
        engine: &Engine,
        pieces: impl Fn(Tokens) -> Vec<String>,
        usage: &mut Vec<Usage>,
    ) -> Result<String, SummaryFailure> {
        let mut window = self.writers_window();
        let mut pass = |window: Tokens| {
            let counter = engine.counter();
            let (head, window) = match self.writer {
                Writer::Agent(_) => self.agent.standalone_head(counter, window),
                Writer::Summarizer(_) => (self.agent.head.clone(), window),
            };
            let brief = self.brief(engine).within(window);
            let output = (brief.length * OUTPUT_HEADROOM).min(window / 5).max(brief.length);
            let piece =
                (summary::chunk_size(counter, &brief, window) - (output - brief.length)).max(window / 8);
            let mut story = self.previous.clone();
            for transcript in pieces(piece) {
                let brief = brief.after(counter, story.as_deref());
                let prompt = summary::chunk_prompt(&brief, story.as_deref(), &transcript);
                let reply = match &self.writer {
                    Writer::Agent(model) => {
                        let left =
                            (window - summary::with_margin(count::tokens(counter, &prompt))).max(output);
                        let output = self.agent.output_limit(output, left);
                        let body =
                            summary_request::build(&head.envelope, head.items.clone(), None, &prompt, output);
                        self.ask_agent(&**model, body.into_bytes(), usage)?
                    }
                    Writer::Summarizer(summarizer) => {
                        let answer = summarizer.summarize(&SummaryRequest { prompt, max_output: output })?;
                        usage.extend(answer.usage);
                        summary::accept_text(&answer.text)?
                    }
                };
                story = Some(brief.narrative(story.as_deref(), reply));
            }
            story.ok_or(SummaryFailure::Empty)
        };
        for _ in 0..MOST_HALVINGS {
            let outcome = pass(window);
            let Err(SummaryFailure::Unavailable(message)) = &outcome else { return outcome };
            let Refusal::Overflow { limit, .. } = refusal::classify(None, message.as_bytes()) else {
                return outcome;
            };
            window = limit.filter(|limit| *limit < window).unwrap_or(window / 2);
        }
        pass(window)
    }

    fn ask_agent(
        &self,
        agent: &dyn AgentModel,
        body: Vec<u8>,
        usage: &mut Vec<Usage>,
    ) -> Result<String, SummaryFailure> {
        let mut reader = ReplyReader::new(self.agent.head.envelope.dialect(), false).keeping_text();
        reader.feed(&agent.call(body)?);
        let reply = reader.finish();
        usage.extend(reply.usage);
        summary::accept(reply)
    }
}

/// The room for a transcript of what left the view with no narrative, by pleat's count.
fn room_for_uncovered(scene: &Scene<'_>) -> Tokens {
    scene.gauge.allowance(scene.budget.room / 12)
}

impl CachedView {
    /// The view to ask with, and how many items it covers.
    fn choose(
        input: &DecisionInput<'_>,
        profile: &ModelProfile,
        scene: &Scene<'_>,
        overlay: &Overlay,
        covered: usize,
    ) -> Option<(usize, Self)> {
        let base = input.base.filter(|base| matches!(base.answer, Some(Answer::Accepted { .. })))?;
        // Uncached, the view costs more than a transcript, which is clipped.
        if profile.has_gone_cold(base, input.fields, input.engine.now()) {
            return None;
        }
        let can_send_new_items = match input.options.purpose() {
            Some(Purpose::Fold { can_continue: false }) => return None,
            Some(_) => false,
            // In the background the current request is on its way too, and its new items would be paid for twice.
            None => !input.engine.summarizes_in_background(),
        };
        let current = can_send_new_items.then_some((scene.chain.len(), overlay));
        // Where the client has edited the history, the decisions of the base may stand in for text that is gone.
        let is_edited = matches!(input.owner, HistoryOwner::Client(client) if client.revisions.is_some());
        let earlier = if is_edited { overlay } else { &base.in_force.overlay };
        let mut views = current
            .into_iter()
            .chain([(base.state.len, earlier)])
            .filter(|(len, it)| it.first_apart() <= *len);
        views.find_map(|(len, overlay)| {
            Some((len, Self::of(input, scene, len, overlay, covered).filter(|_| len > covered)?))
        })
    }

    /// The first `len` items under `overlay`, if an instruction may follow them, and there is room for it and the narrative.
    fn of(
        input: &DecisionInput<'_>,
        scene: &Scene<'_>,
        len: usize,
        overlay: &Overlay,
        covered: usize,
    ) -> Option<Self> {
        let (chain, budget) = (scene.chain.prefix(len), &scene.budget);
        let size = Scene { chain, ..*scene }.size(overlay);
        let shown = overlay.fold.as_ref().and_then(|fold| fold.narrative.as_ref());
        let lacks_the_narrative = covered > shown.map_or(0, |narrative| narrative.covers);
        let instruction = INSTRUCTION + budget.summary * u64::from(lacks_the_narrative);
        let left = budget.limits.window - size.tokens - scene.gauge.piece(instruction);
        if left < budget.summary.scaled(1.25)
            || !budget.fits_the_wire(size)
            || ties::awaits_server_tool(chain.items())
        {
            return None;
        }
        let uncovered = covered.max(overlay.cut().saturating_sub(MOST_UNCOVERED))..overlay.cut();
        let uncovered: Vec<_> = uncovered.filter_map(|position| chain.uncleared(position)).cloned().collect();
        let room = scene.gauge.allowance(left - budget.summary * 2).min(room_for_uncovered(scene));
        let taken = if uncovered.is_empty() { Tokens::ZERO } else { scene.gauge.piece(room) };
        let head = outgoing::head(input.head, overlay).into_owned();
        let items = head
            .items
            .iter()
            .chain(view::slots(chain, overlay).into_iter().map(|slot| slot.item))
            .cloned()
            .collect();
        let marked = scene.chain.items()[len..].iter().rfind(|item| item.has_mark()).cloned();
        // A provider that reports no use of its cache is not taken to have one.
        let reported = input.base.and_then(|base| base.answer?.usage());
        let cached_share = if reported.is_some_and(|usage| !usage.uses_cache()) { 0.0 } else { 1.0 };
        let added_mark = outgoing::added_mark(input, overlay);
        Some(Self {
            head,
            items,
            marked,
            added_mark,
            lacks_the_narrative,
            uncovered: (uncovered, room),
            usage: Usage {
                prompt: size.tokens + taken,
                cache_read: size.tokens.scaled(cached_share),
                ..Usage::default()
            },
            left: left - taken,
        })
    }

    fn request(&self, engine: &Engine, brief: &Brief<'_>, previous: Option<&str>, output: Tokens) -> Vec<u8> {
        let (uncovered, room) = &self.uncovered;
        let uncovered: Vec<_> = uncovered.iter().map(Item::message).collect();
        let instruction = summary::instruction(
            engine.counter(),
            brief,
            previous.filter(|_| self.lacks_the_narrative),
            &uncovered,
            *room,
        );
        let mark = view::first_mark(self.marked.as_slice()).or(self.added_mark);
        summary_request::build(&self.head.envelope, self.items.clone(), mark, &instruction, output)
            .into_bytes()
    }
}
