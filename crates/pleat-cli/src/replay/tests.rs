use pleat_context::Dialect;
use pleat_testkit::{Transcript, json, log, prose};

use super::*;

const PRICES: &str = "prices = { input = 2.0, output = 10.0, cache_read = 0.2, cache_write = 2.5 }";

fn config(toml: &str) -> Config {
    Config::from_toml(toml).unwrap()
}

fn recording(bytes: Vec<u8>, config: &Config) -> Result<Recording, ReplayError> {
    Recording::new(&pleat_logs::parse(bytes, None).unwrap(), config, Some("some-model"))
}

/// The recording in full, and under the window policy.
fn replay(chat: &Transcript, toml: &str) -> (ReplayRun, ReplayRun) {
    let recording = recording(chat.body(), &config(toml)).unwrap();
    (full_history(&recording), under_policy(&recording, Policy::Window, || ()).unwrap().run)
}

fn busywork(chat: &mut Transcript, exchanges: u64) -> &mut Transcript {
    (0..exchanges).fold(chat, |chat, seed| chat.exchange("ponder", json!({}), prose(seed, 600)))
}

/// A Claude Code log in which the person writes at each of these minutes.
fn timed_log(minutes: &[u32]) -> Vec<u8> {
    let rows = minutes.iter().flat_map(|minute| ["user", "assistant"].map(|role| (minute, role))).enumerate();
    let rows = rows.map(|(id, (minute, role))| {
        let message = json!({"id": id.to_string(), "role": role, "content": prose(id as u64, 2_000)});
        let (parent, time) = (
            id.checked_sub(1).map(|id| id.to_string()),
            format!("2026-01-05T{:02}:{:02}:00Z", minute / 60, minute % 60),
        );
        let row = json!({
            "type": role, "uuid": id.to_string(), "parentUuid": parent, "sessionId": "s", "timestamp": time,
            "message": message,
        });
        format!("{row}\n")
    });
    rows.collect::<String>().into_bytes()
}

fn usages(recording: &Recording) -> Vec<Usage> {
    let mut provider = SimulatedProvider::new(recording);
    let answer = |call: &RecordedCall| {
        provider.move_to(call);
        provider.answer(recording.request.envelope(), recording.history(call), call.output)
    };
    recording.calls.iter().map(answer).collect()
}

#[test]
fn a_reply_of_several_items_is_one_call_and_an_open_request_is_another() {
    let mut chat = Transcript::new(Dialect::Responses);
    chat.user("Look.").parallel_calls([("a", json!({})), ("b", json!({}))]).result("1").result("2");
    let recording = recording(chat.body(), &Config::default()).unwrap();
    assert_eq!(recording.calls.iter().map(|call| call.sent).collect::<Vec<_>>(), [1, 5]);
    assert_eq!(recording.calls[1].output, Tokens::ZERO);
}

#[test]
fn a_history_that_asks_nothing_or_is_held_elsewhere_is_refused() {
    let refusal = |body: &str| recording(body.into(), &Config::default()).unwrap_err();
    assert!(matches!(refusal(r#"[{"role":"assistant","content":"Hello."}]"#), ReplayError::NoCalls));
    assert!(matches!(
        refusal(r#"{"input":"Go on.","previous_response_id":"r"}"#),
        ReplayError::PartialHistory
    ));
}

#[test]
fn a_call_reads_the_one_before_from_the_cache_until_that_expires() {
    let usages = usages(&recording(timed_log(&[0, 1, 600]), &Config::default()).unwrap());
    let read: Vec<_> = usages.iter().map(|usage| usage.cache_read).collect();
    assert_eq!(read, [Tokens::ZERO, usages[0].prompt, Tokens::ZERO]);
    assert!(usages.iter().all(|usage| usage.cache_read + usage.cache_write == usage.prompt));
}

#[test]
fn cost_is_that_of_cache_writes_reads_and_output_in_the_prompts_tier() {
    let tiered =
        PRICES.replace(" }", ", long_context = { above = 5000, input_factor = 2, output_factor = 3 } }");
    let recording = recording(timed_log(&[0, 1]), &config(&tiered)).unwrap();
    let [first, second] = usages(&recording)[..] else { panic!("two calls") };
    assert!(first.prompt < Tokens(5_000) && second.prompt > Tokens(5_000));
    let (a, b) = (first.prompt.as_f64(), second.prompt.as_f64());
    let expected = (a * 2.5 + first.output.as_f64() * 10.0)
        + ((a * 0.2 + (b - a) * 2.5) * 2.0 + second.output.as_f64() * 30.0);
    assert!((full_history(&recording).tally.cost * 1e6 - expected).abs() < 1e-6);
}

#[test]
fn a_conversation_that_is_never_folded_comes_to_exactly_its_full_history() {
    for &dialect in Dialect::ALL {
        let mut chat = Transcript::new(dialect);
        busywork(chat.system("Be brief.").user("Think about order_total."), 5)
            .assistant("It is order_total.");
        let (full, run) = replay(&chat, PRICES);
        assert_eq!((&run.tally, &run.calls), (&full.tally, &full.calls));
        assert_eq!(client_alone(&recording(chat.body(), &config(PRICES)).unwrap()).calls, full.calls);
        assert_eq!((run.tally.calls, run.tally.names), (6, Missed { missed: 0, of: 1 }));
    }
}

#[test]
fn folds_keep_every_call_in_the_window_and_their_summaries_are_paid_for() {
    for &dialect in Dialect::ALL {
        let mut chat = Transcript::new(dialect);
        busywork(chat.system("Be brief.").user("Think."), 30);
        let (ReplayRun { tally: full, .. }, ReplayRun { tally, calls }) =
            replay(&chat, &format!("window = 8000\n{PRICES}"));
        assert!(full.calls_over_window > 10 && tally.calls_over_window == 0 && tally.folds >= 2, "{tally:?}");
        assert!((calls.iter().map(|step| step.cost).sum::<f64>() - tally.cost).abs() < 1e-9);

        // Through the cache, a summary costs less than its prompt of some 6,000 tokens would afresh.
        let each = tally.summary_cost / tally.folds as f64;
        assert!(each > 0.001 && each < 6_000.0 * 2.0 / 1e6, "{dialect}: {each}");
    }
}

#[test]
fn only_what_the_history_had_and_the_view_lacks_is_missed() {
    let (old, recent) =
        ("a line that was read long ago and then never again", "a line that was read just before");
    let mut chat = Transcript::new(Dialect::Chat);
    chat.system("You know house_rule.").user("Think.").exchange(
        "ponder",
        json!({}),
        format!("{old}\nhouse_rule"),
    );
    busywork(&mut chat, 30).exchange("ponder", json!({}), format!("{recent}\nfresh_name"));
    chat.assistant(format!(
        "{old}\n{recent}\na line that the agent has just made up\nfresh_name new_name house_rule"
    ));

    let tally = replay(&chat, "window = 8000").1.tally;
    assert_eq!((tally.lines, tally.names), (Missed { missed: 1, of: 2 }, Missed { missed: 0, of: 1 }));
}

#[test]
fn a_typed_message_is_kept_if_the_checkpoint_quotes_all_of_it() {
    let mut chat = Transcript::new(Dialect::Messages);
    chat.user("Think.").assistant("Of what?").user(log(1, 1_200)).assistant("I see.").user("Go on.");
    busywork(&mut chat, 30);
    assert_eq!(replay(&chat, "window = 6000").1.tally.typed, Missed { missed: 1, of: 3 });
}

/// A Claude Code log of calls ten minutes apart that buy the cache for an hour. Each is given as its model, its
/// prompt and the part of that which was read. The client compacts before the call at `compaction`.
fn billed_log(calls: &[(&str, u64, u64)], compaction: Option<u64>) -> Recording {
    let mut rows = Vec::new();
    for (index, &(model, prompt, read)) in (0..).zip(calls) {
        let time = format!("2026-01-05T{:02}:{}0:00Z", index / 6, index % 6);
        let mut push = |role: &str, message, is_summary: bool| {
            let (id, parent) = (rows.len().to_string(), rows.len().checked_sub(1).map(|id| id.to_string()));
            let row = json!({
                "type": role, "uuid": id, "parentUuid": parent, "sessionId": "s", "timestamp": time,
                "message": message, "isCompactSummary": is_summary,
            });
            rows.push(row.to_string());
        };
        if compaction == Some(index) {
            push("user", json!({"content": prose(99, 1_000)}), true);
        }
        push("user", json!({"content": prose(index, 2_000)}), false);
        let usage = json!({
            "cache_read_input_tokens": read, "cache_creation_input_tokens": prompt - read, "output_tokens": 100,
            "cache_creation": {"ephemeral_1h_input_tokens": prompt - read},
        });
        let reply = json!({"id": index.to_string(), "model": model, "content": format!("Done {index}."), "usage": usage});
        push("assistant", reply, false);
    }
    Recording::new(&pleat_logs::parse(rows.join("\n").into_bytes(), None).unwrap(), &Config::default(), None)
        .unwrap()
}

#[test]
fn a_log_that_is_never_folded_costs_what_its_usage_says_with_or_without_pleat() {
    let (opus, sonnet) = ("claude-opus-4-5", "claude-sonnet-4-5");
    let recording = billed_log(
        &[
            (opus, 40_000, 16_000),
            (opus, 43_000, 40_000),
            (opus, 45_500, 16_000),
            (opus, 49_000, 43_000),
            (sonnet, 52_000, 0),
        ],
        None,
    );
    let (opus_input, sonnet_input) = (115_000.0 * 0.5 + 62_500.0 * 10.0, 52_000.0 * 6.0);
    let bill = (opus_input + 400.0 * 25.0 + sonnet_input + 100.0 * 15.0) / 1e6;
    let with_pleat = under_policy(&recording, Policy::Balanced, || ()).unwrap().run;
    for cost in [recording.recorded_cost.unwrap(), client_alone(&recording).tally.cost, with_pleat.tally.cost]
    {
        assert!((cost - bill).abs() < 1e-9, "{cost} against {bill}");
    }
    let trimmed = billed_log(
        &[(opus, 40_000, 0), (opus, 43_000, 40_000), (opus, 42_000, 38_000), (opus, 45_000, 42_000)],
        None,
    );
    assert_eq!(
        under_policy(&trimmed, Policy::Window, || ()).unwrap().run.calls,
        client_alone(&trimmed).calls
    );
    assert!((36_000..38_000).contains(&recording.cache.head.0), "{:?}", recording.cache);
}

#[test]
fn the_client_pays_for_its_own_summary_and_goes_on_with_less_than_the_full_history() {
    let opus = "claude-opus-4-5";
    let recording = billed_log(
        &[(opus, 40_000, 0), (opus, 43_000, 40_000), (opus, 41_000, 30_000), (opus, 44_000, 41_000)],
        Some(2),
    );
    let (client, full) = (client_alone(&recording).tally, full_history(&recording).tally);
    assert_eq!((client.folds, client.peak_context), (1, Tokens(44_000)));
    assert!(full.peak_context > Tokens(48_000), "{full:?}");
    let summary = (43_000.0 * 0.5 + 1_500.0 * 25.0) / 1e6;
    assert!((client.summary_cost / summary - 1.0).abs() < 0.1, "{client:?}");
}

#[test]
fn without_usage_the_client_compacts_at_its_threshold() {
    let mut chat = Transcript::new(Dialect::Chat);
    busywork(chat.user("Think."), 40);
    let client = client_alone(&recording(chat.body(), &config("window = 12000")).unwrap()).tally;
    assert!((9_000..=10_000).contains(&client.peak_context.0) && client.folds >= 2, "{client:?}");
}
