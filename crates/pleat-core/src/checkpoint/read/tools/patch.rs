//! Reads a patch: the `*** Begin Patch` form, or a unified diff.

use super::{Action, Hunk, HunkMatch, resolve};

pub(super) fn actions(patch: &str, directory: Option<&str>) -> Vec<Action> {
    let mut actions = Vec::new();
    let mut lines = patch.lines().peekable();
    let is_unified = !patch.contains("*** Begin Patch");
    while let Some(line) = lines.next() {
        let path_after = |prefix| line.strip_prefix(prefix).map(|path| resolve(directory, path.trim()));
        if is_unified
            && let Some(from) = line.strip_prefix("--- ")
            && let Some(to) = lines.next_if(|next| next.starts_with("+++ "))
        {
            actions.push(diff_header(from, &to[4..], directory));
        } else if let Some(path) = path_after("*** Add File:") {
            actions.push(Action::Write { path, text: String::new() });
        } else if let Some(path) = path_after("*** Update File:") {
            if let Some(to) = lines.peek().and_then(|next| next.strip_prefix("*** Move to:")) {
                let to = resolve(directory, to.trim());
                actions.extend([Action::Move { from: path, to: to.clone() }, edit(to)]);
            } else {
                actions.push(edit(path));
            }
        } else if let Some(path) = path_after("*** Delete File:") {
            actions.push(Action::Delete { path });
        } else if let Some(action) = actions.last_mut() {
            extend(action, line);
        }
    }
    for action in &mut actions {
        if let Action::Edit { hunks, .. } = action {
            hunks.retain(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty());
        }
    }
    actions
}

fn diff_header(from: &str, to: &str, directory: Option<&str>) -> Action {
    let path = |side: &str, prefix| {
        let name = side.split('\t').next().unwrap_or(side);
        resolve(directory, name.strip_prefix(prefix).unwrap_or(name))
    };
    match (path(from, "a/"), path(to, "b/")) {
        (path, to) if to == "/dev/null" => Action::Delete { path },
        (from, path) if from == "/dev/null" => Action::Write { path, text: String::new() },
        (_, path) => edit(path),
    }
}

fn edit(path: String) -> Action {
    Action::Edit { path: Some(path), hunks: vec![empty_hunk()] }
}

fn empty_hunk() -> Hunk {
    Hunk { matching: HunkMatch::NextLines, ..Hunk::default() }
}

/// Adds one line of a patch's body to the file that it belongs to.
fn extend(action: &mut Action, line: &str) {
    let (sign, text) = line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { "" }, ""));
    let push = |side: &mut String| side.extend([text, "\n"]);
    match action {
        Action::Write { text: file, .. } if sign == "+" => push(file),
        Action::Edit { hunks, .. } if line.starts_with("@@") => {
            // `@@ fn name` names a line that the hunk comes after: a hunk that changes nothing finds it.
            if let Some(anchor) = line.strip_prefix("@@ ").filter(|anchor| !anchor.starts_with('-')) {
                hunks.push(Hunk { old: format!("{anchor}\n"), new: format!("{anchor}\n"), ..empty_hunk() });
            }
            hunks.push(empty_hunk());
        }
        Action::Edit { hunks, .. } => {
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
