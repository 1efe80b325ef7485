//! What a shell command does to files.

use std::sync::LazyLock;

use regex::Regex;

use super::syntax::{self, SimpleCommand};
use super::{Effect, Hunk, Operation, ReadRange, effect, has_extension, patch, resolve};
use crate::text::pattern::pattern;

const FILE_PRINTERS: &[&str] = &["cat", "nl", "head", "tail", "sed", "awk", "bat"];
const READ_ONLY_PROGRAMS: &[&str] =
    &["cd", "ls", "pwd", "grep", "rg", "find", "fd", "wc", "echo", "tree", "sort", "which"];
const READ_ONLY_GIT_COMMANDS: &[&str] = &["blame", "diff", "grep", "log", "ls-files", "show", "status"];
const FORMATTERS: &[&str] = &["black", "rustfmt", "isort"];

static FIRST_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:([0-9]+)(?:,[0-9$+]+)?p|NR ?>= ?([0-9]+) ?&& ?NR ?<= ?[0-9]+(?: ?\{.*NR.*\})?)$")
});

/// The command itself, then what it does to files.
pub(crate) fn operations(script: &str, workdir: Option<&str>) -> Vec<Operation> {
    let mut commands = syntax::parse(script);
    for SimpleCommand { words, .. } in &mut commands {
        let is_preamble =
            |word: &&String| ["env", "sudo", "then", "do"].contains(&word.as_str()) || word.contains('=');
        words.drain(..words.iter().take_while(is_preamble).count());
    }
    let mut directory = workdir.map(str::to_owned);
    let (mut operations, mut steps) = (Vec::new(), 0);
    for pipeline in commands.chunk_by(|_, next| next.is_piped) {
        if let [SimpleCommand { words, .. }] = pipeline
            && let [cd, to] = words.as_slice()
            && cd == "cd"
        {
            directory = Some(resolve(directory.as_deref(), to)).filter(|path| path.len() < 1_000);
            continue;
        }
        steps += 1;
        operations.extend(reads(pipeline, directory.as_deref()));
        operations.extend(pipeline.iter().flat_map(|command| changes(command, directory.as_deref())));
    }
    for operation in &mut operations {
        if let Operation::Read { range, .. } = operation
            && steps > 1
        {
            *range = None;
        }
    }
    let is_read_only = operations.iter().all(|operation| matches!(operation, Operation::Read { .. }))
        && commands.iter().all(is_read_only);
    let effect = if commands.iter().any(|command| effect::is_action(program(command), command)) {
        Effect::Changes
    } else if is_read_only {
        Effect::Looks
    } else {
        Effect::Unknown
    };
    operations.insert(0, Operation::Run { command: script.to_owned(), effect, has_steps: steps > 1 });
    operations
}

fn program(command: &SimpleCommand) -> &str {
    command.words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
}

fn is_read_only(command: &SimpleCommand) -> bool {
    match program(command) {
        "git" => {
            operands(command).next().is_some_and(|subcommand| READ_ONLY_GIT_COMMANDS.contains(&subcommand))
        }
        name => FILE_PRINTERS.contains(&name) || READ_ONLY_PROGRAMS.contains(&name),
    }
}

fn has_flag(command: &SimpleCommand, flags: &[&str]) -> bool {
    command.words.iter().any(|word| flags.contains(&word.as_str()))
}

/// The arguments that are neither flags nor counts.
fn operands(command: &SimpleCommand) -> impl Iterator<Item = &str> {
    let is_count = |word: &str| word.trim_start_matches('+').bytes().all(|byte| byte.is_ascii_digit());
    command
        .words
        .iter()
        .skip(1)
        .map(String::as_str)
        .filter(move |word| !word.starts_with('-') && !is_count(word))
}

/// The operands that name one file each. The first operand of `sed` and its like is a program.
fn files(command: &SimpleCommand, directory: Option<&str>) -> Vec<String> {
    let scripts = usize::from(["sed", "awk", "perl"].contains(&program(command)));
    let is_plain = |word: &&str| {
        let is_variable = word.starts_with('$') && !word.contains('/');
        !is_variable && !word.contains(['*', '?', '{', '|', '\n', '\\', ';']) && !word.starts_with("s/")
    };
    operands(command).skip(scripts).filter(is_plain).map(|path| resolve(directory, path)).collect()
}

fn edits_in_place(command: &SimpleCommand) -> bool {
    let is_flag =
        |word: &String| word.starts_with("-i") || ["-pi", "-Ei", "--in-place"].contains(&word.as_str());
    ["sed", "perl"].contains(&program(command)) && command.words.iter().any(is_flag)
}

fn reads(pipeline: &[SimpleCommand], directory: Option<&str>) -> Vec<Operation> {
    let prints_file =
        |command: &&SimpleCommand| FILE_PRINTERS.contains(&program(command)) && !edits_in_place(command);
    let Some(first) = pipeline.first().filter(prints_file) else { return Vec::new() };
    let paths = files(first, directory);
    let whole = ReadRange { first_line: Some(1), is_whole: true, may_be_numbered: false };
    let range = pipeline.iter().try_fold(whole, narrow).filter(|_| paths.len() == 1);
    paths.into_iter().map(|path| Operation::Read { path, range }).collect()
}

/// What is left of `range` after `command`; nothing if the output is no longer a stretch of the file.
fn narrow(range: ReadRange, command: &SimpleCommand) -> Option<ReadRange> {
    let from = |line: Option<usize>| ReadRange {
        first_line: line.zip(range.first_line).map(|(line, first)| first.saturating_add(line.max(1) - 1)),
        is_whole: false,
        ..range
    };
    match program(command) {
        _ if command.target.is_some() || has_flag(command, &["-c", "-A", "-e", "-v", "-et"]) => None,
        "nl" => Some(ReadRange { may_be_numbered: true, ..range }),
        "cat" | "bat" => Some(ReadRange { may_be_numbered: has_flag(command, &["-n"]), ..range }),
        "head" => Some(from(Some(1))),
        "tail" => Some(from(command.words.iter().find_map(|word| word.strip_prefix('+')?.parse().ok()))),
        "sed" | "awk" => {
            let script = operands(command).next()?;
            let (_, [line]) = FIRST_LINE.captures(script)?.extract();
            let may_be_numbered = range.may_be_numbered || script.contains('{');
            Some(ReadRange { may_be_numbered, ..from(line.parse().ok()) })
        }
        _ => None,
    }
}

fn changes(command: &SimpleCommand, directory: Option<&str>) -> Vec<Operation> {
    let changed = |path| Operation::Edit { path: Some(path), hunks: Vec::new() };
    let mut paths = files(command, directory);
    let mut name = program(command);
    if name == "git" && !paths.is_empty() {
        name = operands(command).next().unwrap_or_default();
        paths.remove(0);
    }
    let target = command.target.as_deref().filter(|path| !path.starts_with("/dev/") && !path.is_empty());
    if let Some(path) = target.map(|path| resolve(directory, path)) {
        return vec![written(command, path, command.appends)];
    }
    let is_into_directory = command.words.last().is_some_and(|word| word.ends_with('/')) || paths.len() > 2;
    let destination = |from: &str, to: &str| match from.rsplit('/').next() {
        Some(name) if is_into_directory || (has_extension(from) && !has_extension(to)) => {
            resolve(Some(to), name)
        }
        _ => to.to_owned(),
    };
    let is_formatter = FORMATTERS.contains(&name)
        || has_flag(command, &["--write", "--fix"])
        || (["gofmt", "goimports"].contains(&name) && has_flag(command, &["-w"]));
    match (name, paths.as_slice()) {
        ("apply_patch" | "applypatch" | "apply" | "patch", _) => {
            let text = command.here_document.as_ref().or(command.words.last());
            text.map_or_else(Vec::new, |text| patch::operations(text, directory))
        }
        ("tee", [path]) => vec![written(command, path.clone(), has_flag(command, &["-a"]))],
        ("rm", _) => paths.into_iter().map(|path| Operation::Delete { path }).collect(),
        ("mv", [sources @ .., to]) => sources
            .iter()
            .map(|from| Operation::Move { from: from.clone(), to: destination(from, to) })
            .collect(),
        ("cp", [sources @ .., to]) => sources
            .iter()
            .filter(|from| has_extension(from))
            .map(|from| changed(destination(from, to)))
            .collect(),
        _ if edits_in_place(command) || is_formatter || ["checkout", "restore"].contains(&name) => {
            paths.into_iter().filter(|path| has_extension(path)).map(changed).collect()
        }
        _ => Vec::new(),
    }
}

fn written(command: &SimpleCommand, path: String, appends: bool) -> Operation {
    match command.here_document.clone().filter(|_| ["cat", "tee"].contains(&program(command))) {
        Some(new) if appends => {
            Operation::Edit { path: Some(path), hunks: vec![Hunk { new, ..Hunk::default() }] }
        }
        Some(text) => Operation::Write { path, text },
        None => Operation::Edit { path: Some(path), hunks: Vec::new() },
    }
}
