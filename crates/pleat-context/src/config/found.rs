//! What a `pleat.toml` may do if it was merely found in the working folder, which may be a stranger's repository.
//!
//! It may tune how conversations are folded, and offer the model text from its own folder, as any file of a
//! repository can. A key that is not listed here is refused, so a new key is safe until someone has considered it.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::Fault;

/// Allowed at the top of the file and in a model's table.
const FOLDING_KEYS: &[&str] = &[
    "window",
    "auto",
    "policy",
    "trigger_share",
    "trigger_cap",
    "fold_target",
    "tail",
    "summary_size",
    "result_cap",
    "protect_results",
    "protect_first",
    "protect_last",
    "exempt_tools",
    "max_request_bytes",
    "server_compaction",
    "on_summary_failure",
    "prices",
    "client_threshold",
    "binds_thinking",
];

/// Fails at the first key that only a trusted file may set. `table` is known to be a valid config.
pub(super) fn check_keys(table: &DeTable<'_>) -> Result<(), Fault> {
    check_keys_under(&[], table)
}

fn check_keys_under(parents: &[&str], table: &DeTable<'_>) -> Result<(), Fault> {
    table.iter().try_for_each(|(key, value)| {
        let path = [parents, &[key.get_ref()]].concat();
        match value.get_ref() {
            value if is_allowed(&path, value) => Ok(()),
            DeValue::Table(table) => check_keys_under(&path, table),
            _ => Err(Fault::untrusted(key.span(), format_args!("may not set `{}`", path.join(".")))),
        }
    })
}

/// Some keys that are left out look harmless and are not:
///
/// - `store`, even inside the folder: a repository could bring folds and tokens of its own making, and would
///   carry the user's conversations away with the next push.
/// - `summary_budget`, `summarizer.model` and `summarizer.window` decide what narratives cost, and
///   `summarizer.dialect` which provider's key is sent.
/// - `recall_project` would show a model what the user said in other conversations.
/// - `tokenizer` could count so high that every request is folded.
/// - `speakers` could have a tool's output taken for the user's words, or the user's words for a passing notice.
/// - `confirmations` would replace the user's safeguard.
fn is_allowed(key: &[&str], value: &DeValue<'_>) -> bool {
    match key {
        ["memory"]
        | ["tools", _]
        | ["skills", "roots" | "rules" | "index_budget"]
        | ["summarizer", "prompt" | "prompt_file" | "wait" | "timeout"] => true,
        ["summarizer", "url"] => value.as_str() == Some("none"),
        [name] | ["models", _, name] => FOLDING_KEYS.contains(name),
        _ => false,
    }
}

/// Puts the user's skill rules after those of the `found` file. A list would otherwise be replaced, and a skill
/// that the user disabled would come back.
pub(super) fn append_skill_rules<'a>(found: &mut DeTable<'a>, users: &DeTable<'a>) {
    if let Some(users) = users.get("skills").and_then(|skills| skills.get_ref().get("rules"))
        && let Some(DeValue::Table(skills)) = found.get_mut("skills").map(Spanned::get_mut)
        && let Some(DeValue::Array(rules)) = skills.get_mut("rules").map(Spanned::get_mut)
    {
        users.get_ref().as_array().into_iter().flatten().for_each(|rule| rules.push(rule.clone()));
    }
}
