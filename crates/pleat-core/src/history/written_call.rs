//! Calls that an agent writes as text, because its client gives the model no tools: a fenced shell command, or the
//! XML of Cline and Roo.

use super::message::{Call, Message, Role};

/// The name given to a command in fenced text.
const FENCED_COMMAND: &str = "shell";

const XML_TOOLS: &[&str] = &[
    "access_mcp_resource",
    "apply_diff",
    "ask_followup_question",
    "attempt_completion",
    "browser_action",
    "codebase_search",
    "execute_command",
    "insert_content",
    "list_code_definition_names",
    "list_files",
    "new_task",
    "plan_mode_respond",
    "read_file",
    "replace_in_file",
    "search_and_replace",
    "search_files",
    "switch_mode",
    "update_todo_list",
    "use_mcp_tool",
    "use_skill",
    "web_fetch",
    "write_to_file",
];

/// The call that `message` makes in its text. A fenced command may be a mere suggestion, so it is a call only if
/// its output follows.
pub(crate) fn in_message(message: &Message) -> Option<Call> {
    if message.role != Role::Assistant || message.calls().next().is_some() {
        return None;
    }
    let command = || {
        let command = message.texts().filter_map(last_fenced_command).last()?;
        let arguments = vec![("command".to_owned(), command.to_owned())];
        Some(Call { id: String::new(), name: FENCED_COMMAND.to_owned(), arguments })
    };
    message.texts().find_map(split_xml).map(|(_, call)| call).or_else(command)
}

/// The text before the XML call that ends `text`, and that call.
pub(crate) fn split_xml(text: &str) -> Option<(&str, Call)> {
    let (rest, name) = text.trim_end().strip_suffix('>')?.rsplit_once("</")?;
    let (before, body) = rest.split_once(&format!("<{}>", XML_TOOLS.iter().find(|tool| **tool == name)?))?;
    Some((before, Call { id: String::new(), name: name.to_owned(), arguments: xml_arguments(body) }))
}

/// The elements of `body`. Their text is not escaped, so each runs to the last tag that could close it.
fn xml_arguments(mut body: &str) -> Vec<(String, String)> {
    let mut arguments = Vec::new();
    while let Some((name, rest)) = body.trim_start().strip_prefix('<').and_then(|rest| rest.split_once('>'))
        && let Some((value, after)) = rest.rsplit_once(&format!("</{name}>"))
    {
        body = after;
        // Roo nests a file's arguments in these two.
        if ["args", "file"].contains(&name) && arguments.is_empty() {
            body = value;
        } else {
            arguments.push((name.to_owned(), value.strip_prefix('\n').unwrap_or(value).to_owned()));
        }
    }
    arguments
}

fn last_fenced_command(text: &str) -> Option<&str> {
    let is_shell = |info: &str| ["", "bash", "sh", "shell"].contains(&info) || info.ends_with("bash_command");
    let (mut open, mut last, mut at) = (None::<(usize, bool)>, None, 0);
    for line in text.split_inclusive('\n') {
        if let Some(info) = line.strip_prefix("```") {
            match open.take() {
                Some((start, true)) => last = Some(text[start..at].trim_end_matches(['\r', '\n'])),
                Some(_) => {}
                None => open = Some((at + line.len(), is_shell(info.trim()))),
            }
        }
        at += line.len();
    }
    last
}
