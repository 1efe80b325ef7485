use super::*;
use crate::history::chain::extend_links;
use crate::history::item::Item;
use crate::{Dialect, Digest};

fn item(word: &str) -> Item {
    let (kind, id) = word.split_once(':').unwrap_or((word, ""));
    let (dialect, raw) = match kind {
        "call" => (Dialect::Responses, format!(r#"{{"type":"function_call","call_id":"{id}"}}"#)),
        "result" => (Dialect::Responses, format!(r#"{{"type":"function_call_output","call_id":"{id}"}}"#)),
        "reasoning" => (Dialect::Responses, r#"{"type":"reasoning"}"#.to_owned()),
        "program" => (Dialect::Responses, r#"{"type":"program","call_id":"p"}"#.to_owned()),
        "its_call" => (
            Dialect::Responses,
            format!(r#"{{"type":"function_call","call_id":"{id}","caller":{{"caller_id":"p"}}}}"#),
        ),
        "search" => (Dialect::Responses, r#"{"type":"tool_search_call","execution":"server"}"#.to_owned()),
        "found" => {
            (Dialect::Responses, r#"{"type":"tool_search_output","id":"t","call_id":null}"#.to_owned())
        }
        "fetch" | "fetched" => {
            let block = match kind {
                "fetch" => r#"{"type":"server_tool_use","id":"s"}"#,
                _ => r#"{"type":"web_fetch_tool_result","tool_use_id":"s"}"#,
            };
            (Dialect::Messages, format!(r#"{{"role":"assistant","content":[{block}]}}"#))
        }
        role => (Dialect::Responses, format!(r#"{{"role":"{role}","content":"text"}}"#)),
    };
    Item::parse(dialect, &raw).unwrap()
}

/// `case` is a history with a `|` at each legal cut.
#[track_caller]
fn check(case: &str) {
    let words: Vec<_> = case.split(' ').filter(|word| *word != "|").collect();
    let items: Vec<_> = words.iter().map(|word| item(word)).collect();
    let mut links = Vec::new();
    extend_links(&mut links, &Digest::of(b"root"), &items);

    let mut marked = words;
    for cut in Cuts::new(Chain::new(&items, &links), 0, &Default::default()).back_from(usize::MAX) {
        marked.insert(cut.position(), "|");
    }
    assert_eq!(marked.join(" "), case);
}

#[test]
fn a_parallel_batch_stays_whole() {
    check("user | call:a call:b result:a result:b | assistant | user");
    check("user | call:a call:b result:a call:c result:b result:c | assistant");
}

#[test]
fn a_message_typed_while_a_tool_ran_is_no_place_to_cut() {
    check("user | call:a user result:a | assistant");
}

#[test]
fn reasoning_stays_with_what_follows_it() {
    check("user | reasoning assistant call:a result:a | reasoning assistant | user");
}

#[test]
fn a_call_that_got_no_result_blocks_nothing() {
    check("user | call:a | user | call:a result:a | assistant");
}

#[test]
fn a_system_message_stays_with_the_turn_before_it() {
    check("user system | assistant | user");
}

#[test]
fn a_server_tool_stays_with_its_result() {
    check("user | fetch call:a result:a fetched | user");
    check("user | reasoning search found call:a result:a | assistant");
}

#[test]
fn a_running_program_stays_with_its_calls() {
    check("user | program its_call:a result:a its_call:b result:b");
}
