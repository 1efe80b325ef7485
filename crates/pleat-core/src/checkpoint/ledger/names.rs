//! The index of names: paths, symbols and ids, under the file or command that they came from.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{Step, recency_weight};
use crate::checkpoint::abridged::one_line;
use crate::checkpoint::read::names::{find_names, is_id};

/// About twice what the largest index shows.
const MAX_NAMES: usize = 3_000;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "StoredNames")]
pub(crate) struct Names {
    entries: HashMap<String, NameRecord>,
}

#[derive(Clone, Debug)]
pub(crate) struct NameRecord {
    /// The file, directory or command under which the name is shown.
    pub(crate) source: Arc<str>,
    /// How well the source explains the name. A source of higher rank replaces it.
    source_rank: u8,
    last: Step,
    /// In how many steps it occurred, and in how many the agent itself wrote it in a call.
    seen: u16,
    used: u16,
}

/// For each source, its names with their `source_rank`, `last`, `seen` and `used`.
type StoredNames = BTreeMap<String, Vec<(String, u8, Step, u16, u16)>>;

/// Where a text came from.
#[derive(Clone, Debug)]
pub(crate) struct NameSource {
    label: Arc<str>,
    rank: u8,
}

// The ranks of sources, from the lowest up. The numbers are stored.
const MENTIONED: u8 = 0;
const PRINTED: u8 = 1;
const IN_FILE: u8 = 2;
const IN_DIRECTORY: u8 = 3;
const DEFINED: u8 = 4;

impl NameSource {
    pub(crate) fn conversation() -> Self {
        Self { label: "(in conversation)".into(), rank: MENTIONED }
    }

    pub(crate) fn tool(name: &str) -> Self {
        Self { label: one_line(name, 60).into(), rank: PRINTED }
    }

    /// The script's first program and its subcommand, so that all runs of `git log` share a heading.
    pub(crate) fn command(script: &str) -> Self {
        let mut steps = script.split(['\n', '&', ';']).map(str::trim);
        let first = steps.find(|step| !step.is_empty() && !step.starts_with("cd ") && !step.starts_with('#'));
        let mut words = first
            .unwrap_or(script)
            .split_whitespace()
            .skip_while(|word| *word == "env" || word.contains('='));
        let program = words.next().unwrap_or_default();
        let subcommand = words.next().filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
        Self::tool(&format!("$ {program} {}", subcommand.unwrap_or_default()))
    }

    pub(crate) fn file(path: &str) -> Self {
        Self { label: path[..path.floor_char_boundary(300)].into(), rank: IN_FILE }
    }
}

impl Names {
    /// Notes the names in `text`; `is_used` says that the agent wrote it in a call.
    pub(crate) fn note(&mut self, text: &str, source: &NameSource, is_used: bool, now: Step) {
        for found in find_names(text).filter(|found| is_used || !found.is_common_knowledge()) {
            let (label, source_rank) = match found.directory().filter(|_| source.rank != IN_FILE) {
                Some(directory) => (Some(directory), IN_DIRECTORY),
                None if source.rank == IN_FILE && found.is_definition() => (None, DEFINED),
                None => (None, source.rank),
            };
            let label = || label.map_or_else(|| source.label.clone(), Arc::from);
            let Some(entry) = self.entries.get_mut(found.name) else {
                let entry =
                    NameRecord { source: label(), source_rank, last: now, seen: 1, used: is_used.into() };
                self.entries.insert(found.name.to_owned(), entry);
                if self.entries.len() > 3 * MAX_NAMES {
                    self.trim(now);
                }
                continue;
            };
            if source_rank > entry.source_rank
                || (source_rank == entry.source_rank && source_rank >= IN_FILE && entry.last != now)
            {
                (entry.source, entry.source_rank) = (label(), source_rank);
            }
            if entry.last != now {
                entry.seen = entry.seen.saturating_add(1);
                entry.used = entry.used.saturating_add(is_used.into());
                entry.last = now;
            }
        }
    }

    /// Files the names of a moved file under its new path.
    pub(crate) fn move_source(&mut self, from: &str, to: &str) {
        let label = NameSource::file(to).label;
        self.entries
            .values_mut()
            .filter(|entry| *entry.source == *from)
            .for_each(|entry| entry.source = label.clone());
    }

    pub(crate) fn trim(&mut self, now: Step) {
        if self.entries.len() > MAX_NAMES {
            let mut all: Vec<_> =
                self.entries.drain().map(|(name, entry)| (entry.worth(&name, now), name, entry)).collect();
            all.select_nth_unstable_by(MAX_NAMES, |a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
            self.entries.extend(all.into_iter().take(MAX_NAMES).map(|(_, name, entry)| (name, entry)));
        }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &NameRecord)> {
        self.entries.iter().map(|(name, record)| (name.as_str(), record))
    }
}

impl NameRecord {
    /// How likely the name is to be needed again, for the room that it takes.
    pub(crate) fn worth(&self, name: &str, now: Step) -> f64 {
        let source_weight = match self.source_rank {
            DEFINED => 1.5,
            IN_DIRECTORY => 0.6,
            PRINTED => 0.7,
            _ => 1.0,
        };
        let frequency = f64::from(self.seen).powf(0.7) * (1.0 + 2.0 * f64::from(self.used).sqrt());
        let length = name.len() as f64 * if is_id(name.as_bytes()) { 2.0 } else { 1.0 };
        source_weight * frequency * recency_weight(now, self.last, 50.0) / (8.0 + length)
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sources: HashMap<&str, Vec<_>> = HashMap::default();
        for (name, NameRecord { source, source_rank, last, seen, used }) in &self.entries {
            sources.entry(source).or_default().push((name, source_rank, last, seen, used));
        }
        sources.values_mut().for_each(|names| names.sort_unstable());
        sources.into_iter().collect::<BTreeMap<_, _>>().serialize(serializer)
    }
}

impl From<StoredNames> for Names {
    fn from(stored: StoredNames) -> Self {
        let mut entries = HashMap::with_capacity_and_hasher(
            2 * stored.values().map(Vec::len).sum::<usize>(),
            Default::default(),
        );
        for (source, names) in stored {
            let source: Arc<str> = source.into();
            for (name, source_rank, last, seen, used) in names {
                entries.insert(name, NameRecord { source: source.clone(), source_rank, last, seen, used });
            }
        }
        Self { entries }
    }
}
