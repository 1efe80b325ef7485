use super::Change::*;
use super::Verdict::*;
use super::*;
use crate::Digest;
use crate::dialect::{Dialect, edit};
use crate::history::chain::{Chain, extend_links};
use crate::history::item::Item;
use crate::history::message::Role;

const LONG_REPLY: &str = "a:The parser drops the last field because the loop stops one short. I will change its bound and add a test for it.";

/// An item of Chat: `u:`, `a:` or `s:` and its text, `c:` and a call's id, or `r:`, an id, `=` and a result.
fn item(written: &str) -> Item {
    let (kind, text) = written.split_once(':').unwrap();
    match kind {
        "u" => edit::user_text(Dialect::Chat, text),
        "a" => edit::text_message(Dialect::Chat, Role::Assistant, text),
        "s" => edit::text_message(Dialect::Chat, Role::System, text),
        "c" => {
            let call = serde_json::json!({"id": format!("call_{text:0>20}"), "function": {"name": "run", "arguments": "{}"}});
            Item::parse(
                Dialect::Chat,
                &serde_json::json!({"role": "assistant", "tool_calls": [call]}).to_string(),
            )
            .unwrap()
        }
        _ => {
            let (id, output) = text.split_once('=').unwrap();
            edit::tool_result(Dialect::Chat, &format!("call_{id:0>20}"), output)
        }
    }
}

/// Plays requests one after the other, and checks what the last changed and what it is to the one before.
#[track_caller]
fn check(requests: &[&[&str]], changes: &[(usize, Change)], verdict: Verdict) {
    let mut requests = requests.iter().map(|request| request.iter().copied().map(item).collect::<Vec<_>>());
    let (first, mut links) = (requests.next().unwrap(), Vec::new());
    extend_links(&mut links, &Digest::of(b"root"), &first);
    let (mut history, mut found) = (EditedHistory::of(Chain::new(&first, &links)), None);
    for request in requests {
        let alignment = Alignment::of(
            &history,
            &request,
            reply_starts(&request).next_back().unwrap(),
            &Default::default(),
        );
        let changes: Vec<_> = alignment.revisions.iter().map(|it| (it.position, it.change)).collect();
        found = Some((changes, alignment.verdict(&history, 1, false)));
        history = alignment.applied_to(&history, &request);
        assert!(
            history.chain().all_sent().map(|(_, item)| item).eq(&request),
            "the history is not what was sent"
        );
    }
    assert_eq!(found.unwrap(), (changes.to_vec(), verdict));
}

#[test]
fn notes_and_clocks_need_no_proof() {
    check(
        &[&["u:Go\n<system-reminder>Plan.</system-reminder>"], &["u:Go", "a:Ok", "u:On"]],
        &[(0, Note)],
        Continues,
    );
    check(
        &[&["u:Go", "s:Keep it light."], &["u:Go", "a:Ok", "u:On", "s:Keep it light."]],
        &[(1, Note)],
        Continues,
    );
    for (then, now) in [
        ("<current-time>minute 1</current-time>", "<current-time>minute 3</current-time>"),
        ("Today's date is Monday, 28 December", "Today's date is Friday, 1 January"),
        ("[2026-12-29T09:59:01Z]", "[2026-12-29T10:00:17Z]"),
    ] {
        check(
            &[&[&format!("u:{then}\nGo")], &[&format!("u:{now}\nGo"), "a:Ok", "u:On"]],
            &[(0, Clock)],
            Continues,
        );
    }
}

#[test]
fn context_that_comes_with_the_newest_message_alone_is_no_redaction() {
    check(
        &[&["u:Context: A.\nWhy?"], &["u:Why?", "a:So.", "u:Context: B.\nHow?"]],
        &[(0, Trimmed)],
        Continues,
    );
    check(
        &[&["u:Why?", "u:Found: A."], &["u:Why?", "a:So.", "u:How?", "u:Found: B."]],
        &[(1, Trimmed)],
        Continues,
    );
}

#[test]
fn a_cleared_result_is_told_from_a_reworded_one() {
    let long = format!("r:1={}", "a line of output\n".repeat(60));
    for (old, new, change) in [
        (long.as_str(), "r:1=[Old tool result content cleared]", Cleared),
        (&long, "r:1=gone", Cleared),
        (&long, &format!("{}… 700 more", &long[..200]), Cleared),
        ("r:1=3 rows", "r:1=[cleared]", Cleared),
        (&long, "r:1=[REDACTED]", Reworded),
        ("r:1=the key is hunter2", "r:1=the key is xxxxxxx", Reworded),
    ] {
        let (before, after) =
            (["u:Go", "c:1", old, "c:2", "r:2=ok"], ["u:Go", "c:1", new, "c:2", "r:2=ok", "a:Done", "u:On"]);
        check(&[&before, &after], &[(2, change)], Continues);
    }
}

#[test]
fn a_window_is_told_from_a_deleted_message() {
    let whole = ["u:Go", "c:1", "r:1=a", "c:2", "r:2=b", "a:Hm", "u:My key is 7", "c:3", "r:3=c"];
    let with =
        |kept: &[usize]| kept.iter().map(|at| whole[*at]).chain(["a:Done", "u:On"]).collect::<Vec<_>>();
    check(&[&whole, &with(&[0, 3, 4, 5, 6, 7, 8])], &[(1, Window), (2, Window)], Continues);
    check(&[&whole, &with(&[0, 1, 2, 3, 4, 7, 8])], &[(5, Reworded), (6, Reworded)], Continues);
}

#[test]
fn text_that_changes_at_every_call_is_no_redaction_from_the_third_time_on() {
    let request = |mood: &str, calls: usize| {
        let exchanges = (0..calls).flat_map(|call| [format!("c:{call}"), format!("r:{call}=ok")]);
        [format!("u:Mood: {mood}\nThe key is 7.")].into_iter().chain(exchanges).collect::<Vec<_>>()
    };
    let mut requests = vec![request("calm", 2), request("wry", 3), request("glad", 4), request("shy", 5)];
    let played = |requests: &[Vec<String>], change| {
        let requests: Vec<Vec<_>> =
            requests.iter().map(|items| items.iter().map(String::as_str).collect()).collect();
        check(&requests.iter().map(Vec::as_slice).collect::<Vec<_>>(), &[(0, change)], Continues);
    };
    played(&requests[..3], Reworded);
    played(&requests, Note);
    requests.push(request("sad", 6));
    requests[4][0] = "u:Mood: sad".to_owned();
    played(&requests, Reworded);
}

#[test]
fn other_words_need_a_distinctive_reply_after_them() {
    let pair = |reply| (["u:I am Ann", reply, "u:Go"], ["u:I am Bob", reply, "u:Go", "a:Ok", "u:On"]);
    let ((ann, bob), (before, after)) = (pair("a:Hello!"), pair(LONG_REPLY));
    check(&[&ann, &bob], &[(0, Reworded)], Unproven);
    check(&[&before, &after], &[(0, Reworded)], Continues);
    check(
        &[&["u:Go", LONG_REPLY, "u:Order 12"], &["u:Go", LONG_REPLY, "u:Order 13", "a:Ok", "u:On"]],
        &[(2, Reworded)],
        Differs,
    );
}

#[test]
fn a_summary_in_place_of_the_old_part_starts_a_child() {
    let before = ["u:Go", "c:1", "r:1=a", "c:2", "r:2=b"];
    let after = ["u:Summary of the conversation so far: much.", "c:2", "r:2=b", "a:Done", "u:On"];
    check(&[&before, &after], &[(0, Reworded), (1, Window), (2, Window)], Summarizes);
}
