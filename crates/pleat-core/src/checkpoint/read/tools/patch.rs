//! Reads a patch: the `*** Begin Patch` form, a unified diff, or blocks of text to search and replace.

use super::{Hunk, HunkMatch, Operation, resolve};

pub(super) fn operations(patch: &str, directory: Option<&str>) -> Vec<Operation> {
    let mut operations = Vec::new();
    let mut lines = patch.lines().peekable();
    let is_unified = !patch.contains("*** Begin Patch");
    while let Some(line) = lines.next() {
        let path_after = |prefix| line.strip_prefix(prefix).map(|path| resolve(directory, path.trim()));
        if is_unified
            && let Some(from) = line.strip_prefix("--- ")
            && let Some(to) = lines.next_if(|next| next.starts_with("+++ "))
        {
            operations.push(diff_header(from, &to[4..], directory));
        } else if let Some(path) = path_after("*** Add File:") {
            operations.push(Operation::Write { path, text: String::new() });
        } else if let Some(path) = path_after("*** Update File:") {
            if let Some(to) = lines.peek().and_then(|next| next.strip_prefix("*** Move to:")) {
                let to = resolve(directory, to.trim());
                operations.extend([Operation::Move { from: path, to: to.clone() }, edit(to)]);
            } else {
                operations.push(edit(path));
            }
        } else if let Some(path) = path_after("*** Delete File:") {
            operations.push(Operation::Delete { path });
        } else if let Some(operation) = operations.last_mut() {
            extend(operation, line);
        }
    }
    for operation in &mut operations {
        if let Operation::Edit { hunks, .. } = operation {
            hunks.retain(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty());
        }
    }
    operations
}

/// The hunks of a text of `SEARCH` and `REPLACE` blocks.
pub(super) fn search_and_replace(diff: &str) -> Vec<Hunk> {
    let (mut hunks, mut open) = (Vec::new(), None::<(Hunk, bool)>);
    for line in diff.lines() {
        let marker = line.trim_start_matches(['<', '>', '-', '+']);
        match (&mut open, marker) {
            (_, " SEARCH") if marker != line => open = Some((empty_hunk(), false)),
            (_, " REPLACE") if marker != line => hunks.extend(open.take().map(|(hunk, _)| hunk)),
            (Some((_, is_new)), "=======") => *is_new = true,
            (Some((hunk, false)), _)
                if hunk.old.is_empty() && (line == "-------" || line.starts_with(":start_line:")) => {}
            (Some((hunk, is_new)), _) => {
                if *is_new { &mut hunk.new } else { &mut hunk.old }.extend([line, "\n"])
            }
            (None, _) => {}
        }
    }
    hunks
}

fn diff_header(from: &str, to: &str, directory: Option<&str>) -> Operation {
    let path = |side: &str, prefix| {
        let name = side.split('\t').next().unwrap_or(side);
        resolve(directory, name.strip_prefix(prefix).unwrap_or(name))
    };
    match (path(from, "a/"), path(to, "b/")) {
        (path, to) if to == "/dev/null" => Operation::Delete { path },
        (from, path) if from == "/dev/null" => Operation::Write { path, text: String::new() },
        (_, path) => edit(path),
    }
}

fn edit(path: String) -> Operation {
    Operation::Edit { path: Some(path), hunks: vec![empty_hunk()] }
}

fn empty_hunk() -> Hunk {
    Hunk { matching: HunkMatch::NextLines, ..Hunk::default() }
}

/// Adds one line of a patch's body to the file that it belongs to.
fn extend(operation: &mut Operation, line: &str) {
    let (sign, text) = line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { "" }, ""));
    let push = |side: &mut String| side.extend([text, "\n"]);
    match operation {
        Operation::Write { text: file, .. } if sign == "+" => push(file),
        Operation::Edit { hunks, .. } if line.starts_with("@@") => {
            // `@@ fn name` names a line that the hunk comes after: a hunk that changes nothing finds it.
            if let Some(anchor) = line.strip_prefix("@@ ").filter(|anchor| !anchor.starts_with('-')) {
                hunks.push(Hunk { old: format!("{anchor}\n"), new: format!("{anchor}\n"), ..empty_hunk() });
            }
            hunks.push(empty_hunk());
        }
        Operation::Edit { hunks, .. } => {
            let Some(hunk) = hunks.last_mut() else { return };
            if sign == " " || sign == "-" {
                push(&mut hunk.old);
            }
            if sign == " " || sign == "+" {
                push(&mut hunk.new);
            }
        }
        _ => {}
    }
}
