//! The seven promises, over generated conversations that are played call by call and disturbed at random: by restarts,
//! rewinds, a client that edits its history, and a second caller who sends the same text.
//!
//! `PLEAT_SEEDS=0..500` plays other seeds than the suite's own.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use pleat_context::assembly::Assembler;
use pleat_context::{Dialect, PrepareOptions, SummaryFailure};
use pleat_core::Digest;
use pleat_testkit::{
    Edit, Input, Outcome, Request, Rule, Scenario, Service, Step, Transcript, generate, prose,
};

use crate::callers::{CARDS, Records};
use crate::support::{DIALECTS, Narrator, Rig, Sent, provider, story};

const SEEDS: Range<u64> = 0..50;
const CALLS: usize = 40;

#[test]
fn all_hold_in_chat() {
    play_all(Dialect::Chat);
}

#[test]
fn all_hold_in_responses() {
    play_all(Dialect::Responses);
}

#[test]
fn all_hold_in_messages() {
    play_all(Dialect::Messages);
}

#[test]
fn all_hold_in_gemini() {
    play_all(Dialect::Gemini);
}

#[test]
fn conversations_with_one_opening_or_the_same_examples_are_never_joined() {
    for (dialect, seed) in DIALECTS.into_iter().flat_map(|dialect| SEEDS.map(move |seed| (dialect, seed))) {
        let mut dice = Dice(Digest::of_fields(&[dialect.as_str().as_bytes(), &seed.to_le_bytes()]));
        let edits: Vec<_> = Edit::ALL.into_iter().filter(|_| dice.below(3) == 0).collect();
        let mut shared = Transcript::new(dialect);
        for example in 0..dice.below(4) {
            shared
                .user(prose(example, 20))
                .exchange("look", serde_json::json!({}), "found")
                .assistant(prose(example + 9, 60));
        }
        let mut chats = [shared.clone(), shared.clone(), shared];
        let (rig, opens_alike, mut owners) = (Rig::new(100_000), dice.below(2) == 0, BTreeMap::new());
        for caller in (0..12).map(|_| dice.below(3)).collect::<Vec<_>>() {
            let (chat, number) = (&mut chats[caller as usize], owners.len() as u64 + dice.below(1_000));
            let is_first = !chat.items().iter().any(|item| item.contains("Hi"));
            match (is_first, opens_alike) {
                (true, true) => chat.user("Hi"),
                (true, false) => chat.user(format!("Hi, I am customer {caller}.")),
                (false, _) => {
                    chat.assistant("How can I help?").user(format!("Order {caller}-{number}, please."))
                }
            };
            let sent = rig.send(&chat.edited(&edits));
            // Equal requests are one until they part.
            if !(is_first && opens_alike) {
                let owner = *owners.entry(sent.report.conversation).or_insert(caller);
                assert_eq!(owner, caller, "{dialect} seed {seed}: {edits:?}");
            }
        }
    }
}

fn play_all(dialect: Dialect) {
    let given = std::env::var("PLEAT_SEEDS").ok().map(|seeds| {
        let (first, end) = seeds.split_once("..").unwrap();
        first.parse().unwrap()..end.parse().unwrap()
    });
    let fails = |seed: &u64| std::panic::catch_unwind(|| Game::new(dialect, *seed).play()).is_err();
    let failed: Vec<_> = given.unwrap_or(SEEDS).filter(fails).collect();
    assert!(failed.is_empty(), "seeds that failed: {failed:?}");
}

struct Game {
    rig: Rig,
    scenario: Scenario,
    dice: Dice,
    /// What to say of the game when it fails.
    name: String,
    /// Whether the provider counts about as pleat expects before its first report.
    is_foreseeable: bool,
    /// Each call on the current branch: the history that the client had, and what went out.
    line: Vec<(Transcript, Sent)>,
    folds: usize,
    /// What the client does to its history.
    edits: Vec<Edit>,
    /// Present if a second caller sends each request too.
    records: Option<Records>,
    has_sessions: bool,
}

impl Game {
    fn new(dialect: Dialect, seed: u64) -> Self {
        let mut dice = Dice(Digest::of_fields(&[dialect.as_str().as_bytes(), &seed.to_le_bytes()]));
        let window = dice.pick(&[4_000, 5_000, 8_000, 12_000, 16_000, 24_000]) + dice.below(1_000);
        let scale = dice.pick(&[1.0, 1.0, 0.8, 1.3, 1.6]);
        let mut scenario = generate(dialect, seed, CALLS);
        let mut provider = provider(window).scale(scale);
        let is_strict = dice.below(2) == 0;
        if is_strict && dialect == Dialect::Messages {
            scenario.opening.model("claude-unlisted-9");
            provider = provider.enforce(Rule::BoundThinking);
        } else if is_strict && dialect == Dialect::Chat {
            scenario.steps.iter_mut().for_each(keep_to_a_strict_template);
            provider = provider.enforce(Rule::Alternation);
        } else if dialect == Dialect::Gemini {
            vary_as_geminis_clients_do(&mut scenario.opening, &mut dice);
        } else if dice.below(2) == 0 {
            provider = provider.count_output_limit();
        }

        let rig = Rig::of(provider.build(), move |engine| engine.window(window));
        let writer = dice.pick(&["nobody", "the agent", "a flaky summarizer"]);
        let rig = match writer {
            "nobody" => rig,
            "the agent" => rig.narrated_by_the_agent(dialect),
            _ => rig.narrated_by(&Narrator::answering(|call| match call % 3 {
                0 => Err(SummaryFailure::Unavailable("429".to_owned())),
                _ => Ok(story(call)),
            })),
        };
        // Thinking that is bound to its history can be neither edited around nor sent by a second caller.
        let is_bound = is_strict && dialect == Dialect::Messages;
        let may_edit = dice.below(2) == 0 && !is_bound;
        let edits: Vec<_> = Edit::ALL.into_iter().filter(|_| may_edit && dice.below(3) == 0).collect();
        // A client that drops or clears a part of an episode makes its own history invalid.
        if edits.iter().any(|edit| matches!(edit, Edit::Sliding | Edit::Cleared)) {
            scenario
                .steps
                .iter_mut()
                .for_each(|step| step.inputs.retain(|input| !matches!(input, Input::Episode(_))));
        }
        let records = (dice.below(5) == 0 && !is_bound)
            .then(|| Records { is_standing: dice.below(2) == 0, ..Records::default() });
        let has_sessions = dice.below(2) == 0;
        let rig = match records.clone() {
            Some(records) => {
                rig.and(move |engine| engine.assembler(Assembler::new().provider(records.clone())))
            }
            None => rig,
        };
        let name = format!(
            "{dialect} seed {seed}: window {window}, scale {scale}, narrated by {writer}, {edits:?}, two callers {}, sessions {has_sessions}",
            records.is_some()
        );
        let is_foreseeable = scale <= 1.0;
        Self {
            rig,
            scenario,
            dice,
            name,
            is_foreseeable,
            line: Vec::new(),
            folds: 0,
            edits,
            records,
            has_sessions,
        }
    }

    /// Whether content alone must tell two callers apart, so that neither inherits anything.
    fn is_contested(&self) -> bool {
        self.records.is_some() && !self.has_sessions
    }

    fn options_of(&self, caller: usize) -> PrepareOptions {
        self.records.iter().for_each(|records| *records.serving.lock() = caller);
        let options = self.rig.options.clone();
        if self.has_sessions { options.session(&format!("caller {caller}")) } else { options }
    }

    fn play(mut self) {
        println!("{}", self.name);
        let mut chat = self.scenario.opening.clone();
        let mut rewinds = 0;
        while let Some(step) = self.scenario.steps.get(self.line.len()).cloned() {
            step.add_inputs(&mut chat);
            let sent = self.call(&chat, &step);
            self.line.push((chat, sent));
            if self.dice.below(25) == 0 && rewinds < 2 {
                self.check_nothing_is_lost();
                rewinds += 1;
                self.line.truncate(self.line.len().saturating_sub(self.dice.below(8) as usize).max(2));
                // Other input this time, which starts a branch.
                if let Some(step) = self.scenario.steps.get_mut(self.line.len()) {
                    step.inputs.iter_mut().for_each(reword);
                }
            }
            let (history, sent) = self.line.last().unwrap();
            chat = history.clone();
            chat.push_reply(&sent.response);
        }
        self.check_nothing_is_lost();
        assert_eq!(self.rig.provider.refusals(), [""; 0], "{}", self.name);
        assert!(self.folds > 0 || !self.edits.is_empty(), "{}: nothing was folded", self.name);
        self.check_it_is_not_much_worse_than_no_pleat();
    }

    fn call(&mut self, chat: &Transcript, step: &Step) -> Sent {
        match self.dice.below(12) {
            0 => self.rig.restart(),
            1 => self.rig.wait(self.dice.below(900)),
            _ => {}
        }
        let (chat, place) = (&chat.edited(&self.edits), format!("{}, call {}", self.name, self.line.len()));
        if self.records.is_some() {
            let others = self.rig.send_with(chat, &self.options_of(1));
            assert!(!others.shows(CARDS[0]), "{place}: a block crossed over");
        }
        self.rig.provider.queue_reply(step.reply.clone());
        let before = self.rig.provider.agent_requests().len();
        let options = self.options_of(0);
        let sent =
            self.rig.send_with(chat, &if self.dice.below(20) == 0 { options.force() } else { options });
        assert!(!sent.shows(CARDS[1]), "{place}: a block crossed over");

        let attempts = &self.rig.provider.agent_requests()[before..];
        let overflowed = attempts.iter().any(|attempt| attempt.outcome == Outcome::Overflowed);
        let is_calibrated = self.line.iter().any(|(_, earlier)| earlier.tokens > 2_000);
        assert!(!overflowed || !(self.is_foreseeable || is_calibrated), "{place}: {attempts:#?}");

        self.folds += usize::from(sent.report.fold.is_some());
        let is_stable = sent.report.fold.is_none() && !overflowed && !self.is_contested();
        if let Some((earlier, previous)) = self.line.last().filter(|_| is_stable)
            && pleat_testkit::extends(chat.dialect(), &earlier.edited(&self.edits).body(), &chat.body())
        {
            assert!(sent.extends(previous), "{place}: a break with no fold: {:?}", sent.report);
        }
        assert_eq!(sent.report.changed, sent.body != chat.body(), "{place}");
        // What the client has dropped is not pleat's to show.
        let is_sent = |text: &str| {
            self.edits.is_empty() || Request::parse(chat.dialect(), &chat.body()).unwrap().shows(text)
        };
        assert!(sent.shows(&step.task) || !is_sent(&step.task), "{place}: the live request is not in view");
        // The smallest windows cannot hold every rule. Then rules are the last to go, and are counted.
        let is_full_of_rules = sent.report.window.0 < 6_000
            && !sent.shows("<working-state")
            && sent.text().lines().any(|line| line.starts_with("Left out") && line.contains("user message"));
        for rule in step.rules.iter().filter(|rule| !is_full_of_rules && is_sent(rule)) {
            assert!(sent.shows(rule), "{place}: {rule:?} is not in view:\n{}", sent.text());
        }
        sent
    }

    fn check_it_is_not_much_worse_than_no_pleat(&self) {
        let conversations: BTreeSet<_> =
            self.line.iter().map(|(_, sent)| &sent.report.conversation).collect();
        assert!(conversations.len() == 1 || self.is_contested(), "{}: {conversations:?}", self.name);
        let folds = self.line.iter().filter_map(|(_, sent)| sent.report.fold.as_ref());
        assert!(
            folds.clone().all(|fold| fold.reason != pleat_context::FoldReason::ClientEdit),
            "{}: a needless rewrite",
            self.name
        );
        let summaries = self.rig.provider.summary_requests().len();
        assert!(
            self.records.is_some() || summaries <= 2 * self.folds,
            "{}: {summaries} summaries",
            self.name
        );
    }

    fn check_nothing_is_lost(&self) {
        let (chat, sent) = self.line.last().unwrap();
        let archive = self.rig.engine.archive();
        let export = archive.export(sent.report.conversation.as_ref().unwrap()).unwrap();
        let [export, original] =
            [export.into_bytes(), chat.body()].map(|body| Request::parse(chat.dialect(), &body).unwrap());
        if self.edits.is_empty() {
            assert!(
                export.extends(&original) && original.extends(&export),
                "{}: the export differs",
                self.name
            );
        } else if !self.is_contested() {
            let inputs = self.scenario.steps[..self.line.len()].iter().flat_map(|step| &step.inputs);
            let export = export.text();
            for input in inputs {
                let (Input::User(text) | Input::Result(text)) = input else { continue };
                assert!(export.contains(text.trim()), "{}: the export lacks {text:.80}", self.name);
            }
        }

        let text = sent.text();
        for (start, _) in text.match_indices("pleat:") {
            let name = text[start + 6..].split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap();
            archive.json(&format!("pleat:{name}").parse().unwrap()).unwrap();
        }
    }
}

/// A strict template takes one user message a turn, and no later system message.
fn keep_to_a_strict_template(step: &mut Step) {
    step.inputs.retain(|input| matches!(input, Input::User(_) | Input::Result(_)));
}

/// Calls with ids or without, either spelling, and the wrapper of a login.
fn vary_as_geminis_clients_do(chat: &mut Transcript, dice: &mut Dice) {
    chat.model(dice.pick(&["fake-model", "fake-model", "gemini-3-unlisted"]));
    match dice.below(4) {
        0 => chat.in_snake_case(),
        1 => chat.through(Service::CodeAssist),
        _ => chat,
    };
}

fn reword(input: &mut Input) {
    if let Input::User(text) | Input::Result(text) = input {
        text.push_str("\nOnce more.");
    }
}

struct Dice(Digest);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = Digest::of(&self.0.0);
        u64::from_le_bytes(*self.0.0.first_chunk().unwrap()) % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}
