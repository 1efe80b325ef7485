//! Tells a call that changes something in the world from one that only looks.

use serde::{Deserialize, Serialize};

use super::syntax::SimpleCommand;
use crate::history::message::Call;

/// What a call does to the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    Looks,
    /// Nothing says. It is listed among the actions, since a forgotten action gets repeated.
    Unknown,
    #[default]
    Changes,
}

const LOOKING_VERBS: &str = "browse calculate cat check compare count describe diff download explain explore fetch find get \
    glob grep head inspect list load locate look lookup ls lsp peek preview query read recall retrieve scan screenshot search \
    select show snapshot think validate verify view wait webfetch websearch";
const CHANGING_VERBS: &str = "add alter append apply approve archive assign book buy cancel charge close commit confirm create \
    delete deploy disable drop edit enable exchange grant insert install invite issue kill mark merge modify move mutation \
    notify patch pay place post publish purchase push put refund register reject release remove rename reply reserve reset \
    restart return revoke save schedule send set start stop store submit subscribe transfer truncate uninstall update upload \
    upsert write";
/// Words that make a name one of a look-up when they end it, as in `order_status`.
const LOOKING_NOUNS: &str = "details history info logs output status";

/// Arguments whose value opens with the verb: an HTTP method, a statement, or a choice among a tool's operations.
const VERB_ARGUMENTS: &[&str] = &["method", "http_method", "action", "operation"];
const STATEMENT_ARGUMENTS: &[&str] = &["sql", "statement", "query"];

const CHANGING_GIT_COMMANDS: &str = "am cherry-pick commit merge pull push rebase reset revert";
/// Programs that work on a service, and whose first words name the operation.
const SERVICE_CLIENTS: &str = "aws az cargo docker flyctl gcloud gh glab helm heroku kubectl npm pnpm pulumi stripe systemctl \
    terraform twine vercel yarn";
const SERVICE_VERBS: &str = "comment destroy patch publish ready reopen review rm rollout scale upgrade";
const SQL_CLIENTS: &str = "duckdb mysql psql sqlite3";

/// The effect of a call to a tool that has no shape. `is_read_only` is what its definition says.
pub(super) fn of_call(call: &Call, is_read_only: Option<bool>) -> Effect {
    let method = || VERB_ARGUMENTS.iter().find_map(|name| of_name(call.argument(name)?));
    // A search for "delete account" is no statement.
    let runs_statements = !words(&call.name).any(|word| ["search", "find", "lookup"].contains(&&*word));
    let statement = || {
        STATEMENT_ARGUMENTS
            .iter()
            .filter(|_| runs_statements)
            .find_map(|name| of_statement(call.argument(name)?))
    };
    let own_name = call.name.rsplit("__").next().unwrap_or_default();
    let is_acting = of_name(own_name).filter(|effect| *effect == Effect::Changes);
    match is_read_only {
        Some(true) => Effect::Looks,
        // A `method` beside a name such as `pay` or `refund` is a way of paying.
        Some(false) => method().or_else(statement).unwrap_or(Effect::Changes),
        None => {
            statement().or(is_acting).or_else(method).or_else(|| of_name(own_name)).unwrap_or(Effect::Unknown)
        }
    }
}

/// Whether a shell command changes something that running it again would change again.
pub(super) fn is_action(program: &str, command: &SimpleCommand) -> bool {
    let has = |flags: &[&str]| command.words.iter().any(|word| flags.contains(&word.as_str()));
    let method = || {
        let given =
            command.words.windows(2).find(|pair| ["-X", "--request", "--method"].contains(&&*pair[0]));
        let method = given
            .map(|pair| &*pair[1])
            .or_else(|| command.words.iter().find_map(|word| word.strip_prefix("-X")));
        method.map(|method| of_name(method) == Some(Effect::Changes))
    };
    // The values of `git -C dir` and `kubectl -n name` are no operands.
    let operands: Vec<&str> = (command.words.windows(2))
        .filter(|pair| !pair[1].starts_with('-') && !["-C", "-c", "-n", "-R"].contains(&&*pair[0]))
        .map(|pair| &*pair[1])
        .collect();
    match (program, operands.as_slice()) {
        _ if has(&["--dry-run", "--help"]) => false,
        ("git", ["checkout" | "switch", ..]) => has(&["-b", "-B", "-c"]),
        ("git", ["tag" | "branch", _, ..]) => {
            !has(&["-l", "--list", "--contains", "-r", "-a"]) || has(&["-m"])
        }
        ("git", ["stash", rest @ ..]) => !matches!(rest, ["list" | "show", ..]),
        ("git", [subcommand, ..]) => is_among(subcommand, CHANGING_GIT_COMMANDS),
        ("gh", ["api", "graphql", ..]) => command.words.iter().any(|word| word.contains("mutation")),
        ("gh", ["api", ..]) => method().unwrap_or_else(|| has(&["-f", "-F", "--field", "--input"])),
        ("curl", _) => method()
            .unwrap_or_else(|| !has(&["-G"]) && has(&["-d", "--data", "--data-raw", "--json", "-F", "-T"])),
        _ if is_among(program, SQL_CLIENTS) => command
            .words
            .iter()
            .chain(&command.here_document)
            .any(|text| of_statement(text) == Some(Effect::Changes)),
        (_, ["run" | "exec" | "test" | "start", ..]) => false,
        _ if is_among(program, SERVICE_CLIENTS) => {
            let of_word = |word: &&str| {
                is_among(word, SERVICE_VERBS).then_some(Effect::Changes).or_else(|| of_name(word))
            };
            // In `gh issue list` the verb comes second.
            let nouns = usize::from(["gh", "glab", "aws"].contains(&program));
            operands.iter().skip(nouns).take(3).find_map(of_word) == Some(Effect::Changes)
        }
        _ => false,
    }
}

/// The effect of the first verb in `name`. A name that ends in a verb of looking, as `issue_list` does, looks.
fn of_name(name: &str) -> Option<Effect> {
    let words: Vec<String> = words(name).take(8).collect();
    let is_noun_first = matches!(&*words, [first, .., last] if ["issue", "release", "commit", "refund", "return", "book", "store", "post"].contains(&&**first)
        && (is_among(last, LOOKING_VERBS) || is_among(last, LOOKING_NOUNS)));
    let checks_in = words.windows(2).any(|pair| pair[0] == "check" && ["in", "out"].contains(&&*pair[1]));
    let does_both = words.iter().any(|word| word == "or" || word == "and")
        && words.iter().any(|word| is_among(word, CHANGING_VERBS));
    let of_verb = |word: &String| {
        let looks = is_among(word, LOOKING_VERBS).then_some(Effect::Looks);
        looks.or(is_among(word, CHANGING_VERBS).then_some(Effect::Changes))
    };
    if checks_in || does_both {
        return Some(Effect::Changes);
    }
    let by_noun = words.last().filter(|last| is_among(last, LOOKING_NOUNS)).map(|_| Effect::Looks);
    is_noun_first.then_some(Effect::Looks).or_else(|| words.iter().find_map(of_verb)).or(by_noun)
}

/// The effect of SQL or GraphQL; `None` for any other text.
fn of_statement(text: &str) -> Option<Effect> {
    let text = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("--"))
        .collect::<Vec<_>>()
        .join(" ")
        .to_ascii_lowercase();
    let of_one = |statement: &str| {
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| statement.contains(phrase));
        let changes = match statement.split([' ', '(', '{']).find(|word| !word.is_empty())? {
            "insert" | "merge" | "replace" => has(&[" into "]),
            "update" => has(&[" set "]),
            "delete" => has(&[" from "]),
            "create" | "alter" | "drop" | "truncate" => {
                has(&[" table ", " index ", " view ", " schema ", " database "])
            }
            "grant" | "revoke" => has(&[" on "]),
            "mutation" => has(&["{"]),
            "with" if has(&["insert into ", "delete from ", " set "]) => true,
            "select" | "with" | "show" | "explain" | "describe" | "pragma" | "query" => {
                return Some(Effect::Looks);
            }
            _ => false,
        };
        changes.then_some(Effect::Changes)
    };
    text.split(';').filter_map(of_one).max()
}

/// The words of `get_order`, `get-order` or `getOrder`, in lower case.
fn words(name: &str) -> impl Iterator<Item = String> {
    let parts = name.as_bytes().chunk_by(|a, b| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    });
    parts
        .filter(|part| part[0].is_ascii_alphabetic())
        .map(|part| String::from_utf8_lossy(part).to_ascii_lowercase())
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
