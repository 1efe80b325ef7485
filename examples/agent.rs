//! A coding assistant with tools, skills, memory and recall, for any Chat Completions endpoint.
//!
//! ```sh
//! cargo run --example agent -- http://127.0.0.1:8080/v1 MODEL [WINDOW]
//! ```
//!
//! It answers each line of its input, about the files in the working folder. The key comes from
//! `OPENAI_API_KEY`, notes from `notes/`, and skills from `.agents/skills`. The conversation is kept in
//! `agent.db`, so the next run goes on from this one.

use std::io::{self, BufRead, Write};
use std::path::Path;
use std::sync::Arc;

use pleat_context::assembly::{Assembler, InstructionFiles, MemoryNotes, Skills};
use pleat_context::{
    Conversation, Dialect, Endpoint, Engine, EventKind, NewItem, PrepareOptions, Recovery, store,
};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, model, window @ ..] = &arguments[..] else {
        return Err("usage: agent URL MODEL [WINDOW]".into());
    };
    let window = window.first().map(|tokens| tokens.parse()).transpose()?;
    let endpoint = Endpoint::new(url)?.dialect(Dialect::Chat).key_from_env();
    chat(&endpoint, model, window, &std::env::current_dir()?, io::stdin().lock(), io::stdout())
}

/// Answers each line of `input`, with `folder` as the workspace.
pub(crate) fn chat(
    endpoint: &Endpoint,
    model: &str,
    window: Option<u64>,
    folder: &Path,
    input: impl BufRead,
    mut output: impl Write,
) -> Result<()> {
    let assembler = Assembler::new()
        .workspace(folder)
        .provider(InstructionFiles::new())
        .provider(MemoryNotes::new(folder.join("notes")))
        .skills(Skills::new().root(folder.join(".agents/skills")));
    let builder = Engine::builder()
        .store(store::open(&folder.join("agent.db").to_string_lossy())?)
        .assembler(assembler)
        .on_event(|event| {
            if let EventKind::FoldStarted { .. } = event.kind {
                eprintln!("Compacting context…");
            }
        });
    let engine = if let Some(tokens) = window { builder.window(tokens) } else { builder }.build()?;

    let conversation = engine.conversation("main", Dialect::Chat)?;
    let mut tools = conversation.archive().recall_tools().definitions(Dialect::Chat);
    tools.push(json!({"type": "function", "function": {
        "name": "read_file",
        "description": "Reads a text file of the workspace.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    }}));
    let system = json!({"role": "system", "content": "You help with the code in this workspace."});
    conversation.set_fields(json!({"model": model, "messages": [system], "tools": tools}))?;

    for line in input.lines().map_while(io::Result::ok).filter(|line| !line.trim().is_empty()) {
        conversation.append(NewItem::user(line))?;
        loop {
            let message = next_message(&conversation, endpoint)?;
            let Some(calls) = message["tool_calls"].as_array().filter(|calls| !calls.is_empty()) else {
                writeln!(output, "{}", message["content"].as_str().unwrap_or_default())?;
                break;
            };
            for call in calls {
                let text = |pointer| call.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
                let (name, arguments) = (text("/function/name"), text("/function/arguments"));
                let result = match name {
                    "read_file" => {
                        read_file(folder, arguments).unwrap_or_else(|error| format!("error: {error}"))
                    }
                    _ => conversation
                        .archive()
                        .run_tool(name, arguments)
                        .unwrap_or_else(|| format!("no tool {name}")),
                };
                conversation.append(NewItem::result(text("/id"), result))?;
            }
        }
    }
    Ok(())
}

/// Calls the model, again if pleat can mend a refusal, and appends its message.
fn next_message(conversation: &Conversation, endpoint: &Endpoint) -> Result<Value> {
    // The agent's own model writes the narrative of a fold, reading the history from its cache.
    let options = PrepareOptions::new().agent_model(Arc::new(endpoint.clone()));
    let mut call = conversation.call(&options);
    loop {
        let (status, body) = endpoint.send(call.prepare()?.body)?;
        match (call.answered(status, &body)?, status) {
            (Recovery::Retry, _) => {}
            (_, 200) => return Ok(serde_json::from_str(&conversation.append_reply(&body)?[0].display)?),
            _ => {
                return Err(format!("the model answered {status}: {}", String::from_utf8_lossy(&body)).into());
            }
        }
    }
}

fn read_file(folder: &Path, arguments: &str) -> Result<String> {
    let arguments: Value = serde_json::from_str(arguments)?;
    let path = folder.join(arguments["path"].as_str().ok_or("`path` is missing")?).canonicalize()?;
    if !path.starts_with(folder.canonicalize()?) {
        return Err("that file is outside the workspace".into());
    }
    Ok(std::fs::read_to_string(path)?)
}
