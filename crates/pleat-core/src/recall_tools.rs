//! Finds pleat's recall tools in a request, under whatever names the client gave them.

use std::sync::LazyLock;

use regex::Regex;

use crate::checkpoint::Recall;
use crate::dialect::head::Head;
use crate::history::item::Item;
use crate::history::message::Call;
use crate::text::pattern::pattern;

const SERVER: &str = "mcp__pleat";

/// `pleat_read`, `mcp__pleat__read`, `mcp__pleat.read`: a server called pleat, and one of its tools.
static TOOL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[_.-])pleat[_.-]+(search|read|grep|tail)$"));
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"tools\.mcp__pleat__(?:search|read|grep|tail)\("));
static COMMAND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\S*/)?pleat (?:search|read|grep|tail) [^|;&\n]*$"));

/// The recall tools that a request offers its model, in its `head` or in the `opening` items of its chain.
pub fn offered(head: &Head, opening: &[Item]) -> Option<Recall> {
    let tools = head.tool_names();
    let preamble =
        [head.envelope.json().raw()].into_iter().chain(head.items.iter().chain(opening).map(Item::raw));
    let preamble: Vec<_> = preamble.filter(|raw| raw.contains(SERVER)).collect();
    let named = |verb: &str| {
        let listed = tools.iter().find(|name| name.ends_with(verb) && TOOL.is_match(name));
        listed.cloned().or_else(|| announced(verb, &preamble, &tools))
    };
    Some(Recall::Tools { read: named("read")?, search: named("search"), grep: named("grep") })
}

/// The name of a tool that is not among the `tools`, but that the client announces in the raw JSON of its
/// `preamble`. A mere mention, as in a project's instructions, offers nothing.
fn announced(verb: &str, preamble: &[&str], tools: &[String]) -> Option<String> {
    let says = |text: String| preamble.iter().any(|raw| raw.contains(&text));
    let name = format!("{SERVER}__{verb}");
    // Claude Code lists its deferred tools one a line.
    if says(format!(r"\n{name}\n")) || says(format!(r#"\n{name}""#)) {
        return Some(name);
    }
    // Codex declares the tools that a script may call, and of a deferred server gives the name alone.
    let is_deferred = says(format!(r"\n- {SERVER}:"));
    let runs_scripts = tools.iter().any(|tool| tool.rsplit('.').next() == Some("exec"));
    if says(format!("tools: {{ {name}(")) || (is_deferred && runs_scripts) {
        return Some(format!("tools.{name}"));
    }
    is_deferred.then(|| format!("{SERVER}.{verb}"))
}

/// Whether `call` asks for a page of recall.
pub(crate) fn is_recall(call: &Call) -> bool {
    let asks = |value: &str| SCRIPT.is_match(value) || (COMMAND.is_match(value) && !value.contains("--all"));
    TOOL.is_match(&call.name) || call.arguments.iter().any(|(_, value)| asks(value))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::Dialect;
    use crate::history::message::Part;
    use crate::wire::request::Envelope;

    fn read_tool(fields: Value) -> Option<String> {
        let envelope = Envelope::from_fields(Dialect::Responses, fields.to_string().as_bytes()).unwrap();
        match offered(&Head { envelope, items: Vec::new() }, &[])? {
            Recall::Tools { read, .. } => Some(read),
            _ => None,
        }
    }

    fn recalls(call: Value) -> bool {
        let item = Item::parse(Dialect::Responses, &call.to_string()).unwrap();
        item.message().parts.iter().any(|part| matches!(part, Part::Call(call) if is_recall(call)))
    }

    #[test]
    fn a_tool_is_named_as_the_client_exposes_it() {
        let declared = "declare const tools: { mcp__pleat__read(args: { handle: string; }) };";
        let deferred = "Deferred tool namespaces:\n- mcp__pleat: Opens what was folded away.";
        let exec = json!([{"name": "functions", "tools": [{"name": "exec"}]}]);
        for (fields, name) in [
            (json!({"tools": [{"name": "pleat_read"}]}), "pleat_read"),
            (json!({"tools": [{"name": "mcp__pleat__read"}]}), "mcp__pleat__read"),
            (json!({"tools": [{"name": "mcp__pleat", "tools": [{"name": "read"}]}]}), "mcp__pleat.read"),
            (json!({"instructions": "Deferred:\nmcp__pleat__read\nWebFetch"}), "mcp__pleat__read"),
            (json!({"instructions": "Deferred:\nmcp__pleat__read"}), "mcp__pleat__read"),
            (json!({"tools": [{"name": "exec", "description": declared}]}), "tools.mcp__pleat__read"),
            (json!({"instructions": deferred, "tools": exec}), "tools.mcp__pleat__read"),
            (json!({"instructions": deferred}), "mcp__pleat.read"),
        ] {
            assert_eq!(read_tool(fields).as_deref(), Some(name));
        }
    }

    #[test]
    fn a_likeness_or_a_mention_offers_nothing() {
        assert_eq!(read_tool(json!({"tools": [{"name": "read"}, {"name": "compleat_read"}]})), None);
        assert_eq!(read_tool(json!({"instructions": "If you have mcp__pleat__read, use it."})), None);
    }

    #[test]
    fn a_call_is_known_in_a_namespace_and_in_a_script() {
        let read = |namespace| json!({"type": "function_call", "call_id": "c", "namespace": namespace, "name": "read"});
        let script =
            |input| json!({"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": input});
        assert!(recalls(read("mcp__pleat")));
        assert!(!recalls(read("mcp__files")));
        assert!(recalls(script("text(await tools.mcp__pleat__read({handle}))")));
        assert!(!recalls(script("tools.exec_command({cmd: 'grep -r mcp__pleat__read .'})")));
    }
}
