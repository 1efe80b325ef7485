//! Splits a shell script into simple commands. It knows quotes, pipes, redirections and here-documents, and
//! expands nothing.

use std::mem;

/// A program and its arguments.
#[derive(Debug, Default, PartialEq)]
pub(super) struct SimpleCommand {
    pub(super) words: Vec<String>,
    /// Whether its input is the output of the command before.
    pub(super) is_piped: bool,
    /// The file that its standard output goes to.
    pub(super) target: Option<String>,
    pub(super) appends: bool,
    pub(super) here_document: Option<String>,
}

pub(super) fn parse(script: &str) -> Vec<SimpleCommand> {
    let mut parser =
        Parser { rest: script, done: Vec::new(), current: SimpleCommand::default(), awaited: Vec::new() };
    while !parser.rest.is_empty() {
        parser.step();
    }
    parser.end_command(false);
    parser.done
}

struct Parser<'a> {
    rest: &'a str,
    done: Vec<SimpleCommand>,
    current: SimpleCommand,
    /// Here-documents that start on the next line: the command's index, and the delimiter.
    awaited: Vec<(usize, String)>,
}

impl Parser<'_> {
    fn step(&mut self) {
        if self.eat(&[" ", "\t", "\r", "\\\n"]) {
        } else if self.eat(&["\n"]) {
            self.end_command(false);
            self.here_documents();
        } else if self.eat(&["#"]) {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        } else if self.eat(&["2>&", ">&", "2>>", "2>", "&>", "<<<"]) {
            self.word();
        } else if self.eat(&["<<-", "<<"]) {
            let delimiter = self.word();
            self.awaited.push((self.done.len(), delimiter));
        } else if self.eat(&[">"]) {
            self.current.appends = self.eat(&[">"]);
            self.current.target = Some(self.word());
        } else if self.eat(&["&&", "||", ";", "&", "(", ")"]) {
            self.end_command(false);
        } else if self.eat(&["|"]) {
            self.end_command(true);
        } else if !self.eat(&["<"]) {
            let word = self.word();
            self.current.words.push(word);
        }
    }

    fn eat(&mut self, tokens: &[&str]) -> bool {
        let rest = tokens.iter().find_map(|token| self.rest.strip_prefix(token));
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn end_command(&mut self, piped: bool) {
        if !self.current.words.is_empty() {
            self.done.push(mem::take(&mut self.current));
        }
        self.current.is_piped |= piped;
    }

    fn here_documents(&mut self) {
        for (index, delimiter) in mem::take(&mut self.awaited) {
            let mut body = String::new();
            for line in self.rest.split_inclusive('\n') {
                self.rest = &self.rest[line.len()..];
                if line.trim() == delimiter {
                    break;
                }
                body.push_str(line);
            }
            if let Some(command) = self.done.get_mut(index) {
                command.here_document = Some(body);
            }
        }
    }

    /// The next word without its quotes. A `$(…)` stays in it as written.
    fn word(&mut self) -> String {
        let (mut word, mut quote, mut depth) = (String::new(), None, 0_usize);
        let mut chars = self.rest.trim_start_matches([' ', '\t']).chars();
        loop {
            self.rest = chars.as_str();
            let Some(c) = chars.next() else { return word };
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (None, '\\') => word.extend(chars.next()),
                (Some('"'), '\\') if chars.as_str().starts_with(['"', '\\', '$', '`']) => {
                    word.extend(chars.next())
                }
                (Some(_), _) => word.push(c),
                (None, '\'' | '"') => quote = Some(c),
                (None, '(' | ')') if depth > 0 || (c == '(' && word.ends_with('$')) => {
                    depth = if c == '(' { depth + 1 } else { depth - 1 };
                    word.push(c);
                }
                (None, _) if depth == 0 && " \t\r\n;&|<>()".contains(c) => return word,
                (None, _) => word.push(c),
            }
        }
    }
}
