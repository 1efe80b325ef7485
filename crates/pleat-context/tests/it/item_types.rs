//! The item types of today's APIs: media within other items, hosted tools, programs, and state that the server holds.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use pleat_context::{Dialect, Rung, SkipReason, Tokens};
use pleat_testkit::{Episode, Transcript, heavy_png, json, log, prose};
use serde_json::Value;

use crate::support::{Rig, TASK, opening, work};

fn says(blocks: Value) -> Value {
    json!({"role": "assistant", "content": blocks})
}

fn gives(blocks: Value) -> Value {
    json!({"role": "user", "content": blocks})
}

fn call(id: &str, name: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": {}})
}

fn pdf(pages: usize, bytes: usize) -> Value {
    let file = format!("%PDF-1.4\n{}{}", "<< /Type /Page >>\n".repeat(pages), "#".repeat(bytes));
    json!({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": STANDARD.encode(file)}})
}

#[test]
fn media_is_counted_as_media_wherever_it_sits() {
    let image = STANDARD.encode(heavy_png(900, 900));
    let fetch = json!({"type": "server_tool_use", "id": "s", "name": "web_fetch", "input": {}});
    let fetched = json!({"type": "web_fetch_tool_result", "tool_use_id": "s", "content": {"type": "web_fetch_result", "content": pdf(1, 600_000)}});
    let url = format!("data:image/png;base64,{image}");
    let drawn = json!([{"type": "image_url", "image_url": {"url": url}}]);
    let frame = json!({"image_url": url, "timestamp_seconds": 0});
    let cases = [
        (Dialect::Responses, json!({"type": "image_generation_call", "id": "ig", "result": image})),
        (
            Dialect::Responses,
            json!({"type": "video_read_call_output", "execution": "server", "output": {"frames": [frame]}}),
        ),
        (Dialect::Messages, says(json!([fetch, fetched]))),
        (Dialect::Messages, gives(json!([pdf(1, 2_000_000), pdf(1, 2_000_000)]))),
        (
            Dialect::Chat,
            gives(
                json!([{"type": "video_url", "video_url": {"url": format!("data:video/mp4;base64,{image}")}}]),
            ),
        ),
        (
            Dialect::Gemini,
            json!({"role": "model", "parts": [{"inline_data": {"mime_type": "image/png", "data": image}}]}),
        ),
        (Dialect::Chat, json!({"role": "assistant", "content": "Here.", "x_images": drawn})),
    ];
    for (dialect, item) in cases {
        let mut chat = opening(dialect);
        let sent = Rig::new(16_000).send(chat.push_raw(item).user("And now?"));
        assert!(!sent.report.changed, "{dialect}: {:?}", sent.report);
        assert!((1_000..8_000).contains(&sent.report.tokens_after.0), "{dialect}: {:?}", sent.report);
    }
}

#[test]
fn a_pdf_is_sized_by_its_pages() {
    let size = |pages| {
        Rig::new(200_000)
            .send(opening(Dialect::Messages).push_raw(gives(json!([pdf(pages, 0)]))))
            .report
            .tokens_after
    };
    assert!(size(31) - size(1) >= Tokens(30 * 2_500));
}

/// Every place at which the first fold can fall within an episode, with a narrative asked for at each.
#[test]
fn a_fold_at_any_point_of_an_episode_leaves_it_valid() {
    for (dialect, episode) in [Dialect::Messages, Dialect::Responses, Dialect::Gemini]
        .into_iter()
        .flat_map(|dialect| Episode::ALL.map(|it| (dialect, it)))
    {
        let items = episode.items(dialect, 1, 700);
        let is_input = |item: &Value| {
            item["role"] == "user" || matches!(item["type"].as_str(), Some("function_call_output"))
        };
        for len in (1..=items.len()).filter(|len| *len == items.len() || is_input(&items[len - 1])) {
            let (rig, mut chat) = (Rig::new(16_000).narrated_by_the_agent(dialect), opening(dialect));
            work(&mut chat, 8, 500).assistant("Done.").extend(&items[..len]);
            if len == items.len() {
                chat.user("Thanks.");
            }
            rig.send(&chat);
            assert!(rig.force(&chat).shows("Story") || rig.provider.summary_requests().len() == 1);
            // From here on the model would answer by the view, and the script cannot.
            if len < items.len() && episode != Episode::Search {
                rig.send(chat.extend(&items[len..]).user("Thanks."));
            }
            assert_eq!(rig.provider.refusals(), [""; 0], "{dialect} {episode:?} at {len}");
        }
    }
}

#[test]
fn a_citation_of_what_was_folded_loses_its_reference_and_keeps_its_words() {
    let document = |title: &str| json!({"type": "document", "title": title, "source": {"type": "text", "data": "A text."}});
    let cites = |index: usize, title: &str| {
        let citation = json!({"type": "char_location", "document_index": index, "document_title": title});
        says(json!([{"type": "text", "text": "So it says.", "citations": [citation]}]))
    };
    let (rig, mut chat) = (Rig::new(16_000), opening(Dialect::Messages));
    work(chat.push_raw(gives(json!([document("first")]))), 8, 500).assistant("Done.");
    chat.push_raw(gives(json!([document("second")]))).push_raw(cites(1, "second")).user("Thanks.");
    let folded = rig.force(&chat);
    assert!(folded.shows("So it says.") && folded.shows("second") && !folded.shows("first\nA text."));

    // What the model cites from now on, it counts within the view.
    let later = rig.send(chat.push_raw(cites(0, "second")).user("Go on."));
    assert!(later.extends(&folded) && later.raw_items().concat().contains("document_index"));
    rig.assert_all_accepted();
}

#[test]
fn what_a_program_reads_is_neither_counted_nor_shortened() {
    for dialect in [Dialect::Messages, Dialect::Responses] {
        let items = Episode::Program.items(dialect, 1, 30_000);
        let waiting = items.len() - if dialect == Dialect::Messages { 1 } else { 2 };
        let mut chat = Transcript::new(dialect);
        let report = Rig::new(8_000).send(chat.extend(&items[..waiting])).report;
        assert!(!report.changed && report.tokens_before < Tokens(500), "{dialect}: {report:?}");
    }
}

#[test]
fn a_running_call_gets_its_later_result_as_a_result_or_once_folded_as_text() {
    let items = Episode::Running.items(Dialect::Messages, 1, 50);
    let (rig, mut chat) = (Rig::new(8_000), opening(Dialect::Messages));
    rig.work_until_folded(&mut chat, 500);
    let near = rig.send(chat.clone().extend(&items[..5]));
    assert_eq!(near.items.last().unwrap().json, items[4]);

    rig.work_until_folded(chat.extend(&items[..3]), 500);
    let far = rig.send(chat.extend(&items[3..5]));
    assert!(far.outline().ends_with("call result user") && far.last_text().contains("arrived late"));
    rig.assert_all_accepted();
}

#[test]
fn a_hosted_tool_search_is_part_of_its_reply() {
    let (rig, mut chat) = (Rig::new(8_000), opening(Dialect::Responses));
    rig.work_until_folded(&mut chat, 500);
    let sent = rig.send(chat.extend(&Episode::LoadedTool.items(Dialect::Responses, 1, 50)[..5]));
    assert!(
        sent.outline().ends_with("tool_search_call tool_search_output call result"),
        "{}",
        sent.outline()
    );
    rig.assert_all_accepted();
}

#[test]
fn tool_references_and_the_state_of_a_browser_take_no_stub() {
    let state =
        json!({"type": "browser_state", "tabs": [{"tab_id": "1", "title": prose(1, 200), "active": true}]});
    let browsed = |id: &str, content: Value| {
        gives(
            json!([{"type": "tool_result", "tool_use_id": id, "toolset_name": "browser", "content": content}]),
        )
    };
    let (rig, mut chat) = (Rig::new(100_000), Transcript::new(Dialect::Messages));
    chat.extend(&Episode::LoadedTool.items(Dialect::Messages, 1, 0)).user(TASK);
    chat.push_raw(says(json!([call("t", "list_tabs")]))).push_raw(browsed("t", json!([state])));
    let page = json!([{"type": "text", "text": log(1, 500)}, state]);
    chat.push_raw(says(json!([call("p", "read_page")]))).push_raw(browsed("p", page));

    let sent = rig.send(work(&mut chat, 30, 2_500));
    assert_eq!(sent.report.rungs, [Rung::Prune]);
    assert_eq!(sent.raw_items()[..8], chat.items()[..8]);
    assert!(
        sent.items[8].text.contains("left out") && sent.items[8].json["content"][0]["content"][1] == state
    );
    assert_eq!(sent.report.fold.as_ref().unwrap().results_pruned, sent.text().matches("left out").count());
    rig.assert_all_accepted();
}

#[test]
fn updates_that_add_up_all_cross_a_fold_and_never_stand_side_by_side() {
    let add = |name: &str| json!({"type": "configuration_update", "tools": {"add": [{"type": "function", "name": name}]}});
    let effort = |level: &str| json!({"type": "configuration_update", "reasoning": {"effort": level}});
    let (rig, mut chat) = (Rig::new(8_000), opening(Dialect::Responses));
    for update in [add("deploy"), effort("low"), add("roll_back"), effort("high")] {
        work(&mut chat, 1, 50).push_raw(update);
    }
    for _ in 0..2 {
        let sent = rig.work_until_folded(&mut chat, 900);
        let updates = sent.items.iter().filter(|item| item.kind() == "configuration_update");
        assert!(updates.map(|item| item.json.clone()).eq([add("deploy"), add("roll_back"), effort("high")]));
    }
    rig.assert_all_accepted();
}

#[test]
fn a_signed_compaction_block_stays_first_and_whole() {
    let addition = json!({"type": "tool_addition", "tool": {"type": "tool_reference", "name": "deploy"}});
    let block = says(
        json!([{"type": "compaction", "content": prose(1, 2_000), "signature": "s", "tool_changes": [addition]}]),
    );
    let (rig, mut chat) = (Rig::new(16_000), Transcript::new(Dialect::Messages));
    chat.push_raw(&block).user(TASK);
    for _ in 0..2 {
        let sent = rig.work_until_folded(&mut chat, 900);
        assert!(sent.items[0].json == block && sent.items[1].text.contains(TASK));
        assert_eq!(sent.text().matches(&prose(1, 2_000)[..200]).count(), 1);
    }
    rig.assert_all_accepted();
}

#[test]
fn a_paused_reply_is_taken_up_with_the_view_that_was_paused() {
    let (rig, mut chat) = (Rig::new(16_000), opening(Dialect::Messages));
    let paused = rig.work_until_folded(chat.field("resumption", json!({"type": "enabled"})), 900);
    chat.field("resumption", json!({"type": "enabled", "token": paused.resumption_token()}));
    let resumed = rig.force(chat.assistant(prose(1, 15_000 - paused.tokens)));
    assert!(resumed.extends(&paused) && resumed.report.skip == Some(SkipReason::Resumption));

    let next = rig.send(chat.field("resumption", json!({"type": "enabled"})).user("Go on."));
    assert!(next.report.fold.is_some());
    rig.assert_all_accepted();
}
