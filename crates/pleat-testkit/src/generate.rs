//! Whole conversations from a seed, for property tests.

use serde_json::{Value, json};

use crate::random::Random;
use crate::text::path;
use crate::{Dialect, Episode, Provider, Reply, Response, Transcript, chinese, code, log, png, prose};

/// A coding session of `size` model calls, at about 1,000 tokens a call.
///
/// It has typed rules, tool loops, parallel calls, thinking, results of up to 30,000 tokens, images, emoji,
/// Chinese, system messages in mid-history, [`Episode`]s, and unknown item types and fields. Every request in it passes
/// [`check`](crate::check). A smaller size gives the opening of a larger one, so a failing case shrinks well.
pub fn generate(dialect: Dialect, seed: u64, size: usize) -> Scenario {
    let mut random = Random(seed);
    let mut opening = Transcript::new(dialect);
    opening.system(prose(random.next(), random.between(20, 400))).field("x_trace", json!({"seed": seed}));
    opening.tool("bash").tool("read_file").tool("write_file");
    if random.one_in(2) {
        opening.moving_cache_mark();
    }
    let thinks = !random.one_in(3);
    if thinks && dialect == Dialect::Messages {
        opening.field("thinking", json!({"type": "adaptive"}));
    }
    let mut author = Author {
        dialect,
        random,
        thinks,
        turns: 0,
        task: String::new(),
        rules: Vec::new(),
        open: Vec::new(),
    };
    Scenario { opening, steps: (0..size).map(|_| author.step()).collect() }
}

/// A conversation that can be played call by call.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The model, the system prompt and the tools.
    pub opening: Transcript,
    /// One step for each model call.
    pub steps: Vec<Step>,
}

/// What the client adds before one call, and what the model then says.
#[derive(Clone, Debug)]
pub struct Step {
    /// The new items.
    pub inputs: Vec<Input>,
    /// The model's reply.
    pub reply: Reply,
    /// The live request: the user's latest message, whole.
    pub task: String,
    /// The standing rules that the user has typed so far, each a sentence of some message.
    pub rules: Vec<String>,
}

/// Something that the client adds to the history.
#[derive(Clone, Debug)]
pub enum Input {
    /// A user message.
    User(String),
    /// A user message with a PNG of this width and height.
    Image(u32, u32),
    /// The result of the oldest open call.
    Result(String),
    /// A system message.
    System(String),
    /// An item with a type or a field that pleat does not know.
    Unknown(Value),
    /// The items of an [`Episode`].
    Episode(Vec<Value>),
}

impl Scenario {
    /// Plays every step. `send` gets the client's history and returns the provider's answer, by whatever
    /// route; the step's reply is already queued on `provider`. Returns the history after the last reply.
    #[track_caller]
    pub fn play(
        &self,
        provider: &Provider,
        mut send: impl FnMut(&Transcript, &Step) -> Response,
    ) -> Transcript {
        let mut transcript = self.opening.clone();
        for step in &self.steps {
            step.add_inputs(&mut transcript);
            provider.queue_reply(step.reply.clone());
            let response = send(&transcript, step);
            transcript.push_reply(&response);
        }
        transcript
    }

    /// The history as it stands at the last call, with no provider.
    pub fn transcript(&self) -> Transcript {
        let mut transcript = self.opening.clone();
        for (index, step) in self.steps.iter().enumerate() {
            step.add_inputs(&mut transcript);
            if index + 1 < self.steps.len() {
                transcript.reply(step.reply.clone());
            }
        }
        transcript
    }
}

impl Step {
    /// Adds this step's inputs to the history.
    pub fn add_inputs(&self, transcript: &mut Transcript) {
        for input in &self.inputs {
            match input {
                Input::User(text) => transcript.user(text),
                Input::Image(width, height) => transcript.image(png(*width, *height)),
                Input::Result(output) => transcript.result(output),
                Input::System(text) => transcript.system_message(text),
                Input::Unknown(item) => transcript.push_raw(item),
                Input::Episode(items) => transcript.extend(items),
            };
        }
    }
}

struct Author {
    dialect: Dialect,
    random: Random,
    thinks: bool,
    turns: usize,
    task: String,
    rules: Vec<String>,
    /// The tools whose results the next step brings.
    open: Vec<String>,
}

impl Author {
    fn step(&mut self) -> Step {
        let open = std::mem::take(&mut self.open);
        let mut inputs: Vec<_> = open.iter().map(|tool| Input::Result(self.output(tool))).collect();
        // Now and then the user speaks in the middle of a tool loop.
        if inputs.is_empty() || self.random.one_in(25) {
            self.user_turn(&mut inputs);
        }
        if self.random.one_in(15) {
            inputs.push(Input::System(format!("Reminder: {}", self.prose(10, 40))));
        }
        let reply = self.reply();
        self.open = reply.calls.iter().map(|call| call.name.clone()).collect();
        Step { inputs, reply, task: self.task.clone(), rules: self.rules.clone() }
    }

    fn user_turn(&mut self, inputs: &mut Vec<Input>) {
        self.turns += 1;
        if self.turns > 1 && self.random.one_in(2) {
            let episode = Episode::ALL[self.random.between(0, Episode::ALL.len() as u64 - 1) as usize];
            inputs.push(Input::Episode(episode.items(
                self.dialect,
                self.turns as u64,
                self.random.between(30, 600),
            )));
        }
        if self.turns > 1 && self.random.one_in(5) {
            inputs.push(Input::Unknown(self.unknown_item()));
        }
        if self.turns > 1 && self.random.one_in(5) {
            inputs
                .push(Input::Image(self.random.between(16, 900) as u32, self.random.between(16, 600) as u32));
        }
        let detail = match self.random.between(0, 5) {
            0 => chinese(self.random.next(), 40),
            1 => "It prints \"naïve café\" 👩‍💻🚀 and a stray \\ after it.".to_owned(),
            _ => self.prose(10, 80),
        };
        self.task = format!("Task {}: fix {}. {}", self.turns, path(&mut self.random), detail.trim_end());
        if self.random.one_in(3) {
            let opening = self.random.pick(&["Never edit", "Always run the tests for", "Do not rename"]);
            let rule = format!("{opening} {}.", path(&mut self.random));
            self.task = format!("{} {rule}", self.task);
            self.rules.push(rule);
        }
        inputs.push(Input::User(self.task.clone()));
    }

    fn unknown_item(&self) -> Value {
        let block = json!({"type": "x_attachment", "name": format!("note-{}", self.turns)});
        match self.dialect {
            Dialect::Responses => block,
            Dialect::Gemini => json!({"role": "user", "parts": [{"x_attachment": {"name": block["name"]}}]}),
            _ => json!({"role": "user", "content": [block], "x_origin": {"pane": self.turns}}),
        }
    }

    fn reply(&mut self) -> Reply {
        let calls = match self.random.between(0, 9) {
            0 | 1 => 0,
            2 | 3 => self.random.between(2, 4),
            _ => 1,
        };
        let mut reply = Reply::default();
        if self.thinks && !self.random.one_in(3) {
            reply.thinking = Some(self.prose(10, 120));
        }
        if calls == 0 || self.random.one_in(3) {
            reply.text = self.prose(10, 100);
        }
        (0..calls).fold(reply, |reply, _| self.add_call(reply))
    }

    fn add_call(&mut self, reply: Reply) -> Reply {
        let path = path(&mut self.random);
        match self.random.between(0, 4) {
            0 => {
                let content = code(self.random.next(), self.random.between(30, 400));
                reply.and_call("write_file", json!({"path": path, "content": content}))
            }
            1 | 2 => reply.and_call("read_file", json!({"path": path})),
            _ => reply.and_call("bash", json!({"command": format!("make check FILE={path}")})),
        }
    }

    fn output(&mut self, tool: &str) -> String {
        let seed = self.random.next();
        match (tool, self.random.between(0, 29)) {
            ("write_file", _) => "The file was written.".to_owned(),
            ("read_file", _) => code(seed, self.random.between(100, 1_500)),
            (_, 0) => log(seed, self.random.between(8_000, 30_000)),
            (_, 1) => String::new(),
            (_, 2 | 3) => chinese(seed, self.random.between(50, 600)),
            (_, 4..=7) => format!("{}error: check failed ❌\nExit code 1", log(seed, 100)),
            _ => log(seed, self.random.between(30, 800)),
        }
    }

    fn prose(&mut self, fewest: u64, most: u64) -> String {
        prose(self.random.next(), self.random.between(fewest, most))
    }
}
