//! The index of names: those that are nowhere else in view, under the file or command that they came from.

use foldhash::{HashMap, HashSet};
use memchr::memmem;

use super::{SectionInputs, SectionText};
use crate::checkpoint::ledger::Ledger;
use crate::checkpoint::read::names::find_names;
use crate::checkpoint::write::page::Room;
use crate::text::path::{file_name, split_path};
use crate::units::Tokens;

const PREFACE: &str =
    "Exact names met earlier, by the file, directory or command they came from. Tool output.";

/// Roughly what the whole index would take.
pub(super) fn full_size(inputs: &SectionInputs<'_>) -> Tokens {
    Tokens(inputs.ledger.names.iter().len() as u64 * 5)
}

pub(super) fn write(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    let in_view: HashSet<&str> =
        inputs.texts_in_view().flat_map(find_names).map(|found| found.name).collect();
    let ranked = ranked(inputs, &in_view);
    SectionText::framed(room, "names", PREFACE, |room| {
        let mut section = SectionText::default();
        let names = ranked.iter().map(|ranked| (ranked.source, ranked.name));
        let left_out = section.add_groups(room, names, |source| heading(inputs, &in_view, source));
        section.omit(left_out, "name");
        section
    })
}

/// A path can take more room than its names. A file that another section places, and that has no namesake, goes without.
fn heading(inputs: &SectionInputs<'_>, in_view: &HashSet<&str>, source: &str) -> String {
    let ((parent, name), path) = (split_path(source), inputs.directory.shorten(source));
    let namesakes = || inputs.ledger.files.newest_first().filter(|file| file_name(&file.path) == name);
    let is_unique = || {
        namesakes().map(|file| &file.path).eq([source])
            && !namesakes().any(|file| inputs.tail.uses_a_namesake_of(file))
    };
    let is_placed = || {
        let group = format!("\n{}:", inputs.directory.shorten(parent));
        let mut texts = inputs.written.iter().map(|section| section.page.content().as_bytes());
        texts.any(|text| [&path, &group].iter().any(|it| memmem::find(text, it.as_bytes()).is_some()))
    };
    if in_view.contains(name) && is_unique() && is_placed() { name.to_owned() } else { path }
}

struct RankedName<'a> {
    name: &'a str,
    source: &'a str,
    worth: f64,
}

/// The names that are not in view, the likeliest to be needed first.
fn ranked<'a>(inputs: &SectionInputs<'a>, in_view: &HashSet<&str>) -> Vec<RankedName<'a>> {
    let Ledger { files, names, now, .. } = inputs.ledger;
    let interest_by_path: HashMap<&str, f64> = files
        .newest_first()
        .map(|file| (file.path.as_str(), file.interest(*now) + inputs.tail.interest_in(file)))
        .collect();
    let hidden = names.iter().filter(|(name, _)| !in_view.contains(name));
    let mut ranked: Vec<_> = hidden
        .map(|(name, record)| {
            let interest = interest_by_path.get(&*record.source).copied().unwrap_or(0.0);
            let worth = record.worth(name, *now) * (1.0 + 0.5 * interest.sqrt());
            RankedName { name, source: &record.source, worth }
        })
        .collect();
    ranked.sort_unstable_by(|a, b| b.worth.total_cmp(&a.worth).then_with(|| a.name.cmp(b.name)));
    ranked
}
