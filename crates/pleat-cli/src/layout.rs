//! Tables and notes, laid out for a terminal.

use pleat_page::Table;

const WIDTH: usize = 100;

/// Words to the left, and figures to the right.
pub(crate) fn table(table: &Table) -> String {
    let rows = || [&table.columns].into_iter().chain(table.rows.iter().map(|row| &row.cells));
    let width = |column| rows().filter_map(|cells| Some(cells.get::<usize>(column)?.chars().count())).max();
    let widths: Vec<_> = (0..table.columns.len()).filter_map(width).collect();
    let line = |cells: &Vec<String>| {
        let padded = cells.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if table.has_words_in(&column) { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        });
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows().map(line).collect::<Vec<_>>().join("\n")
}

/// A list with a dash before each of `notes`.
pub(crate) fn bullets(notes: &[String]) -> String {
    notes.iter().map(|note| wrapped(&format!("- {note}"), "  ")).collect::<Vec<_>>().join("\n")
}

/// `text` in lines that fit a terminal, with `indent` before all but the first.
pub(crate) fn wrapped(text: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= WIDTH => line.extend([" ", word]),
            Some(_) => lines.push([indent, word].concat()),
            None => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

/// Text of a user's, on one line of a table.
pub(crate) fn cell(text: &str, width: usize) -> String {
    pleat_context::internal::first_line(&text.replace(char::is_control, "\u{FFFD}"), width)
}
