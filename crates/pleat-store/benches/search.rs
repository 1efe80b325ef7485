//! Measures how often a search finds the right item, and whether other conversations slow it down.
//!
//! It reads request bodies called `NAME.DIALECT.json` from `../shared/corpus/requests`, beside the repository, or
//! from the folder that `PLEAT_BENCH_REQUESTS` names. Queries are drawn from their items by hash, so every run
//! asks the same ones, and hits are judged by plain string comparison, without the store's own idea of a word.
//!
//! Questions are read from the files `*.questions.json` in the folder `exam` beside that one.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs};

use pleat_core::wire::request::Request;
use pleat_core::{Dialect, Digest, Handle, Timestamp};
use pleat_store::{
    ConversationKey, Entry, EntryKind, Hit, SearchQuery, SqliteStore, StateChange, Store, Write,
};
use regex::Regex;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const HITS: usize = 5;
const QUERIES_PER_CONVERSATION: usize = 200;
const LEAST_SHARE: f64 = 0.95;
const LEAST_SHARE_OF_QUESTIONS: f64 = 0.75;
const MOST_SLOWDOWN: f64 = 3.0;
/// The size of each conversation of the stores that are timed.
const TIMED_BYTES: usize = 200_000;
/// A path or file name, a snake_case or camelCase identifier, or an id of letters and digits.
const NAME: &str = r"(?-u)[\w-]+(?:[./][\w-]+)+|\w*(?:[a-z][A-Z]|[[:alnum:]]_[[:alnum:]]|[a-z]\d|\d[a-z])\w*";

#[derive(Clone)]
struct Conversation {
    dialect: Dialect,
    bodies: Vec<String>,
    texts: Vec<String>,
}

/// A search, and the item that it was drawn from.
struct Query {
    text: String,
    /// What an item must hold to be a right answer.
    sought: String,
    source: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Name,
    Line,
    /// A word that the line may lack, and then the line's first four words, backwards.
    Words,
}

fn main() -> Result<ExitCode> {
    let usual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/corpus/requests");
    let folder = PathBuf::from(env::var_os("PLEAT_BENCH_REQUESTS").unwrap_or_else(|| usual.into()));
    if !folder.is_dir() {
        println!("left out: there are no requests at {}", folder.display());
        return Ok(ExitCode::SUCCESS);
    }
    let mut paths = fs::read_dir(&folder)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let corpus = paths.into_iter().map(read_conversation).collect::<Result<Vec<_>>>()?;
    let exam = folder.with_file_name("exam");
    let met = [answers_questions(&exam)?, finds_the_right_item(&corpus)?, is_not_slowed_by_others(&corpus)?];
    Ok(if met == [true; 3] { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A hit answers a question if it holds one of the phrases that the question lists as evidence.
fn answers_questions(folder: &Path) -> Result<bool> {
    let (store, mut exams) = (SqliteStore::in_memory()?, Vec::new());
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    for file in files.filter(|file| file.to_string_lossy().ends_with(".questions.json")) {
        let exam: serde_json::Value = serde_json::from_slice(&fs::read(file)?)?;
        let conversation = read_conversation(folder.join(exam["request"].as_str().ok_or("no request")?))?;
        add(&store, exams.len(), &conversation)?;
        exams.push((exam, conversation));
    }
    if exams.is_empty() {
        println!("left out: there are no questions at {}", folder.display());
        return Ok(true);
    }
    let [mut in_its_own, mut in_all] = [Share::default(); 2];
    for (number, (exam, conversation)) in exams.iter().enumerate() {
        for question in exam["questions"].as_array().into_iter().flatten() {
            let text = question["question"].as_str().ok_or("no question")?;
            let evidence =
                || question["evidence"].as_array().into_iter().flatten().filter_map(|it| it.as_str());
            let items = conversation.texts.iter().enumerate();
            let answers = items.filter(|(_, text)| evidence().any(|phrase| text.contains(phrase)));
            let answers: Vec<_> = answers.map(|(item, _)| handle(number, item)).collect();
            let is_answered = |hits: Vec<Hit>| hits.iter().any(|hit| answers.contains(&hit.entry.handle));
            in_its_own.count(is_answered(search(&store, number, text)?));
            in_all.count(is_answered(store.search(&SearchQuery {
                tenant: "",
                conversations: None,
                text,
                limit: HITS,
            })?));
        }
    }
    println!("Questions with an answer among the first {HITS} hits");
    println!("  in their own conversation: {in_its_own}\n  in all {}: {in_all}", exams.len());
    Ok(in_its_own.value() >= LEAST_SHARE_OF_QUESTIONS)
}

fn finds_the_right_item(corpus: &[Conversation]) -> Result<bool> {
    let store = SqliteStore::in_memory()?;
    for (number, conversation) in corpus.iter().enumerate() {
        add(&store, number, conversation)?;
    }
    println!("{} conversations; among the first {HITS} hits is", corpus.len());
    let (name, mut met) = (Regex::new(NAME)?, true);
    for kind in [Kind::Name, Kind::Line, Kind::Words] {
        let [mut any, mut own_if_rare, mut own] = [Share::default(); 3];
        for (number, conversation) in corpus.iter().enumerate() {
            for query in queries(conversation, kind, &name) {
                let holders =
                    conversation.texts.iter().enumerate().filter(|(_, text)| text.contains(&query.sought));
                let holders: Vec<_> = holders.map(|(item, _)| item).collect();
                let hits = search(&store, number, &query.text)?;
                let is_hit = |&item: &usize| hits.iter().any(|hit| hit.entry.handle == handle(number, item));
                any.count(holders.iter().any(is_hit));
                own.count(is_hit(&query.source));
                if holders.len() <= HITS {
                    own_if_rare.count(is_hit(&query.source));
                }
            }
        }
        println!("{kind:?}\n  an item that holds it: {any}");
        println!("  its own item, where at most {HITS} hold it: {own_if_rare}");
        println!("  its own item, however many hold it: {own}");
        met &= kind == Kind::Words || (any.value() >= LEAST_SHARE && own_if_rare.value() >= LEAST_SHARE);
    }
    Ok(met)
}

fn is_not_slowed_by_others(corpus: &[Conversation]) -> Result<bool> {
    let mut model = corpus.iter().max_by_key(|c| c.bodies.len()).ok_or("there are no requests")?.clone();
    let mut bytes = 0;
    model.bodies.retain(|body| {
        bytes += body.len();
        bytes <= TIMED_BYTES
    });
    model.texts.truncate(model.bodies.len());
    let folder = tempfile::tempdir()?;
    let mut stores = Vec::new();
    for size in [10, 1000] {
        let store = SqliteStore::open(&folder.path().join(size.to_string()))?;
        for number in 0..size {
            add(&store, number, &model)?;
            search(&store, number, "the")?;
        }
        stores.push((store, size, Duration::ZERO));
    }
    let name = Regex::new(NAME)?;
    let queries = [Kind::Name, Kind::Line].map(|kind| queries(&model, kind, &name));
    let searches = 2000;
    // In turns, so that other work on the machine slows both stores alike.
    for (turn, query) in queries.iter().flatten().cycle().take(searches).enumerate() {
        for (store, size, time) in &mut stores {
            let start = Instant::now();
            search(store, turn * 37 % *size, &query.text)?;
            *time += start.elapsed();
        }
    }
    let [small, large] = [0, 1].map(|n| stores[n].2.as_secs_f64() * 1000.0 / searches as f64);
    let items = model.bodies.len();
    println!("a search in {items} items: {small:.2} ms among 10 conversations, {large:.2} ms among 1,000");
    println!("ratio {:.2} (target: at most {MOST_SLOWDOWN})", large / small);
    Ok(large / small <= MOST_SLOWDOWN)
}

/// Each query picks an item, and then one of its names or lines.
fn queries(conversation: &Conversation, kind: Kind, name: &Regex) -> Vec<Query> {
    let pick = |turn: usize, what: &str, among: usize| {
        let [a, b, c, d, ..] = Digest::of(format!("{kind:?} {turn} {what}").as_bytes()).0;
        u32::from_le_bytes([a, b, c, d]) as usize % among.max(1)
    };
    let draw = |turn| {
        let source = pick(turn, "item", conversation.texts.len());
        let text = conversation.texts.get(source)?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let choices: Vec<_> = match kind {
            Kind::Name => name.find_iter(text).map(|found| found.as_str()).collect(),
            Kind::Line => lines.collect(),
            Kind::Words => lines.filter(|line| first_words(line).len() == 4).collect(),
        };
        let sought = *choices.get(pick(turn, "choice", choices.len()))?;
        let text = match kind {
            Kind::Words => first_words(sought).iter().rfold("where".to_owned(), |all, word| all + " " + word),
            _ => sought.to_owned(),
        };
        Some(Query { text, sought: sought.to_owned(), source })
    };
    let mut queries: Vec<_> = (0..QUERIES_PER_CONVERSATION).filter_map(draw).collect();
    queries.sort_by(|a, b| a.text.cmp(&b.text));
    queries.dedup_by(|a, b| a.text == b.text);
    queries
}

fn first_words(line: &str) -> Vec<&str> {
    line.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3).take(4).collect()
}

fn read_conversation(path: PathBuf) -> Result<Conversation> {
    let dialect = path.with_extension("").extension().unwrap_or_default().to_string_lossy().parse()?;
    let request = Request::parse(dialect, &fs::read(&path)?)?;
    let (bodies, texts) =
        request.items().iter().map(|item| (item.raw().to_owned(), item.message().text())).unzip();
    Ok(Conversation { dialect, bodies, texts })
}

/// Each item gets a field of its own, so that copies of a conversation share their words but no blob.
fn add(store: &SqliteStore, number: usize, conversation: &Conversation) -> Result<()> {
    let mut write =
        Write::to(ConversationKey { tenant: String::new(), id: number.to_string() }, Timestamp(0));
    write.state =
        Some(StateChange { expected_revision: 0, dialect: conversation.dialect, state: Vec::new() });
    write.entries.extend(conversation.bodies.iter().enumerate().map(|(item, body)| Entry {
        handle: handle(number, item),
        kind: EntryKind::Item,
        parent: None,
        body: body.replacen('{', &format!("{{\"copy\":{number},"), 1).into(),
        sent: None,
        meta: Vec::new(),
    }));
    Ok(store.commit(&[write])?)
}

fn handle(conversation: usize, item: usize) -> Handle {
    Handle::of_item(&Digest::of(format!("{conversation} {item}").as_bytes()))
}

fn search(store: &SqliteStore, conversation: usize, text: &str) -> Result<Vec<Hit>> {
    let conversations = [conversation.to_string()];
    Ok(store.search(&SearchQuery { tenant: "", conversations: Some(&conversations), text, limit: HITS })?)
}

#[derive(Clone, Copy, Default)]
struct Share {
    right: u32,
    asked: u32,
}

impl Share {
    fn count(&mut self, right: bool) {
        self.right += u32::from(right);
        self.asked += 1;
    }

    fn value(self) -> f64 {
        f64::from(self.right) / f64::from(self.asked)
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.1}% of {}", self.value() * 100.0, self.asked)
    }
}
