//! The index of names: those that are nowhere else in view, under the file or command that they came from.

use foldhash::{HashMap, HashSet};

use super::{SectionInputs, SectionText};
use crate::checkpoint::ledger::Ledger;
use crate::checkpoint::read::names::find_names;
use crate::checkpoint::write::page::{Page, Room};
use crate::units::Tokens;

const PREFACE: &str =
    "Exact names met earlier, by the file, directory or command they came from. Tool output.";

/// Roughly what the whole index would take.
pub(super) fn full_size(inputs: &SectionInputs<'_>) -> Tokens {
    Tokens(inputs.ledger.names.iter().len() as u64 * 5)
}

pub(super) fn write(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    let ranked = ranked(inputs);
    SectionText::framed(room, "names", PREFACE, |room| {
        let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
        let mut group_of_source: HashMap<&str, usize> = HashMap::default();
        let mut shown = 0;
        for &RankedName { name, source, .. } in &ranked {
            let is_new_source = !group_of_source.contains_key(source);
            let heading = is_new_source.then(|| format!("{}:", inputs.directory.shorten(source)));
            let heading_cost = heading.as_ref().map_or(Tokens::ZERO, |line| room.cost(&Page::of_line(line)));
            if !room.spend(heading_cost + room.cost_of_text(&format!(" {name}"))) {
                break;
            }
            let group = *group_of_source.entry(source).or_insert(groups.len());
            groups.extend(heading.map(|heading| (heading, Vec::new())));
            groups[group].1.push(name);
            shown += 1;
        }
        let mut section = SectionText::default();
        for (heading, names) in groups {
            section.add(&Page::of_line(&format!("{heading} {}", names.join(" "))));
        }
        section.omit(ranked.len() - shown, "name");
        section
    })
}

struct RankedName<'a> {
    name: &'a str,
    source: &'a str,
    worth: f64,
}

/// The names that are not in view, the likeliest to be needed first.
fn ranked<'a>(inputs: &SectionInputs<'a>) -> Vec<RankedName<'a>> {
    let Ledger { files, names, now, .. } = inputs.ledger;
    let in_view: HashSet<&str> =
        inputs.texts_in_view().flat_map(find_names).map(|found| found.name).collect();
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
