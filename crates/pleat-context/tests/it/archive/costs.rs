use pleat_context::archive::{CacheBreak, Call, CostGrouping, CostOptions, Outcome, Totals};
use pleat_context::{PrepareOptions, Summarizer, Summary, SummaryFailure, SummaryRequest, Tokens, Usage};

use super::*;

fn totals(bench: &Bench) -> Totals {
    bench.archive.totals(None, Timestamp(0)).unwrap()
}

fn latest(bench: &Bench) -> Call {
    bench.archive.calls_after(0, 1).unwrap().remove(0)
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found / expected - 1.0).abs() <= share, "{found} against {expected}");
}

#[test]
fn until_something_is_folded_a_call_costs_what_it_would_without_pleat() {
    let (bench, mut chat) = (Bench::with(PRICES, |builder| builder), opening(Dialect::Messages));
    chat.moving_cache_mark();
    let reports: Vec<_> = (0..4).map(|_| bench.send(step(&mut chat))).collect();
    for call in bench.archive.calls(reports[0].conversation.as_ref().unwrap()).unwrap() {
        assert!(call.cost > Some(0.0) && call.cache_breaks.is_empty());
        assert_eq!((call.cost_without_pleat, call.tokens_without_pleat), (call.cost, call.tokens));
        assert_eq!((call.baseline_cost, call.baseline_tokens), (call.cost, call.tokens));
    }
}

#[test]
fn the_cost_without_pleat_is_close_to_that_of_the_same_calls_left_unfolded() {
    for &dialect in Dialect::ALL {
        let folding = Bench::with(PRICES, |builder| builder);
        let whole = Bench::with(&format!("auto = false\n{PRICES}"), |builder| builder.window(200_000));
        let mut chat = opening(dialect);
        if dialect == Dialect::Messages {
            chat.moving_cache_mark();
        }
        for call in 0..40 {
            step(&mut chat);
            for bench in [&folding, &whole] {
                if call == 30 {
                    bench.wait(Duration::from_secs(7_200));
                    bench.provider.expire_cache();
                }
                bench.send(&chat);
            }
        }
        let (folded, real) = (totals(&folding), totals(&whole).cost.unwrap());
        assert!(folded.folds >= 3 && folded.cost < Some(real * 0.9), "{folded:?} against {real}");
        assert!((folded.cost_without_pleat.unwrap() / real - 1.0).abs() < 0.03, "{folded:?} against {real}");
    }
}

#[test]
fn each_cache_break_is_given_its_cause() {
    let (bench, mut chat) = (Bench::new(), opening(Dialect::Messages));
    chat.moving_cache_mark();
    let breaks = || bench.archive.calls_after(0, 1).unwrap().remove(0).cache_breaks;
    let after = |chat: &mut Transcript| {
        bench.send(chat.assistant("Yes.").user("Go on."));
        breaks()
    };
    bench.work_until_folded(&mut chat);
    assert_eq!(breaks(), [CacheBreak::Fold]);
    assert_eq!(after(&mut chat), []);
    bench.send(chat.clone().assistant("Yes.").user("A side request."));
    assert_eq!(after(&mut chat), []);
    assert!(latest(&bench).replaces_a_call);
    bench.provider.expire_cache();
    assert_eq!(after(&mut chat), [CacheBreak::Unknown]);

    let earlier = chat.items().len();
    assert_eq!(after(chat.tool("grep")), [CacheBreak::ToolsChanged]);
    assert_eq!(after(chat.system("Be kind.")), [CacheBreak::SystemChanged]);
    assert_eq!(after(chat.model("other-model")), [CacheBreak::ModelChanged]);
    bench.wait(Duration::from_secs(7_200));
    bench.provider.expire_cache();
    assert_eq!(after(&mut chat), [CacheBreak::Expired]);
    assert!(
        after(chat.truncate(earlier).assistant("No.").user("Again.")).contains(&CacheBreak::HistoryChanged)
    );
}

struct Narrator;

impl Summarizer for Narrator {
    fn summarize(&self, _: &SummaryRequest) -> Result<Summary, SummaryFailure> {
        let usage = Usage { prompt: Tokens(1_000_000), ..Usage::default() };
        Ok(Summary::new(prose(7, 200)).with_usage(Some(usage)))
    }

    fn window(&self) -> Option<Tokens> {
        Some(Tokens(200_000))
    }

    fn model(&self) -> Option<&str> {
        Some("narrator")
    }
}

#[test]
fn summaries_count_against_pleat_even_when_that_is_a_loss() {
    let bench = Bench::with(PRICES, |builder| builder.summarizer(Narrator));
    let (id, _) = bench.work_until_folded(&mut opening(Dialect::Chat));
    let calls: f64 = bench.archive.calls(&id).unwrap().iter().filter_map(|call| call.cost).sum();
    let totals = totals(&bench);
    assert_eq!((totals.summaries, totals.summary_cost, totals.cost), (1, 3.0, Some(calls + 3.0)));
    assert!(totals.cost > totals.cost_without_pleat);
}

#[test]
fn calls_without_usage_or_prices_are_counted_and_given_no_cost() {
    let bench = Bench::new();
    let first = bench.start("Feed the heron.");
    bench.wait(Duration::from_secs(60));
    let unanswered =
        bench.engine.prepare(Transcript::new(Dialect::Chat).user("Feed the otter.").body()).unwrap();
    assert!(unanswered.report.conversation.is_some());

    let all = totals(&bench);
    assert_eq!((all.conversations, all.calls, all.unpriced_calls, all.unreported_calls), (2, 2, 1, 1));
    assert_eq!((all.cost, all.cost_without_pleat), (None, None));
    assert_eq!(bench.archive.totals(Some(&[first]), Timestamp(0)).unwrap().unreported_calls, 0);
    let recent = bench.archive.totals(None, Timestamp(bench.now.load(Ordering::SeqCst))).unwrap();
    assert_eq!((recent.calls, recent.cache_hit_rate), (1, None));
}

#[test]
fn the_baseline_is_close_to_the_bill_of_a_client_that_compacts_at_its_threshold() {
    let folding = Bench::with(&format!("client_threshold = 30000\n{PRICES}"), |builder| builder);
    let alone = Bench::with(&format!("auto = false\n{PRICES}"), |builder| builder.window(200_000));
    let (mut whole, mut compacted) = (opening(Dialect::Messages), opening(Dialect::Messages));
    for seed in 0..80 {
        let work = |chat: &mut Transcript| {
            chat.assistant(prose(seed, 100)).user(log(seed, 900));
        };
        work(whole.moving_cache_mark());
        folding.send(&whole);
        if seed > 0 && latest(&alone).tokens > Tokens(29_000) {
            alone.provider.queue_reply(prose(seed, 3_300));
            alone.send(compacted.assistant("Yes.").user("Summarize."));
            compacted.truncate(0).user(prose(seed, 9_000));
        }
        work(compacted.moving_cache_mark());
        alone.send(&compacted);
    }
    let folded = totals(&folding);
    assert_near(folded.baseline_cost.unwrap(), totals(&alone).cost.unwrap(), 0.08);
    assert_eq!(folded.saving, Some(folded.baseline_cost.unwrap() - folded.cost.unwrap()));
    let peak =
        folding.archive.calls(&folding.ids()[0]).unwrap().iter().map(|call| call.baseline_tokens).max();
    assert!((Tokens(28_000)..=Tokens(30_000)).contains(&peak.unwrap()), "{peak:?}");
}

#[test]
fn shadow_mode_saves_nothing_and_estimates_what_folding_would_cost() {
    let [real, shadowed] =
        [(); 2].map(|()| Bench::with(&format!("summary_size = 1\n{PRICES}"), |builder| builder));
    let mut chat = opening(Dialect::Messages);
    for _ in 0..40 {
        real.send(step(chat.moving_cache_mark()));
        let prepared = shadowed.engine.prepare_with(chat.body(), &PrepareOptions::new().shadow()).unwrap();
        let _ = prepared
            .receipt
            .report_reply(&shadowed.provider.call(chat.dialect(), &prepared.body).body)
            .unwrap();
    }
    let Totals { cost, saving, shadow_saving, .. } = totals(&shadowed);
    assert_eq!((saving, totals(&real).shadow_saving), (Some(0.0), None));
    assert_near(cost.unwrap() - shadow_saving.unwrap(), totals(&real).cost.unwrap(), 0.1);
}

#[test]
fn a_write_that_is_bought_for_an_hour_costs_twice_the_input_and_lasts_that_long() {
    let (bench, mut chat) = (Bench::with(PRICES, |builder| builder), opening(Dialect::Messages));
    chat.field("cache_control", json!({"type": "ephemeral", "ttl": "1h"})).model("claude-sonnet-4-5");
    let written = Usage { prompt: Tokens(100_000), cache_write: Tokens(100_000), ..Usage::default() };
    let send = |chat: &Transcript| {
        bench.engine.prepare(chat.body()).unwrap().receipt.report_usage(Some(written)).unwrap();
        latest(&bench)
    };
    assert_eq!(send(&chat).cost, Some(0.6));
    bench.wait(Duration::from_mins(20));
    assert_eq!(send(step(&mut chat)).cache_breaks, [CacheBreak::Unknown]);
}

#[test]
fn a_client_without_cache_marks_is_told_so_and_a_failed_call_is_marked() {
    let (bench, mut chat) = (Bench::with(PRICES, |builder| builder), opening(Dialect::Messages));
    (0..4).for_each(|_| drop(bench.send(step(&mut chat))));
    assert_eq!(latest(&bench).cache_breaks, [CacheBreak::NoCacheMarks]);

    let prepared = bench.engine.prepare(step(&mut chat).body()).unwrap();
    let _ = prepared.receipt.report_error(Some(429), b"Slow down.").unwrap();
    assert_eq!((latest(&bench).outcome, latest(&bench).error_status), (Outcome::Failed, Some(429)));
    assert_eq!((totals(&bench).failed_calls, totals(&bench).unreported_calls), (1, 0));
}

#[test]
fn the_rows_of_a_report_and_the_parts_of_each_add_up_to_the_cost() {
    let (bench, mut chat) =
        (Bench::with(PRICES, |builder| builder.summarizer(Narrator)), opening(Dialect::Messages));
    let (id, _) = bench.work_until_folded(chat.model("writer").moving_cache_mark());
    bench.wait(Duration::from_hours(24));
    bench.provider.expire_cache();
    bench.send(step(&mut chat));

    let report = |by| bench.archive.costs(&CostOptions::new().by(by)).unwrap();
    let expected: [(_, &[&str]); 3] = [
        (CostGrouping::Day, &["2023-11-14", "2023-11-15"]),
        (CostGrouping::Model, &["narrator", "writer"]),
        (CostGrouping::Conversation, &[&id]),
    ];
    for (by, keys) in expected {
        let report = report(by);
        assert_eq!(report.rows.iter().map(|row| &row.key).collect::<Vec<_>>(), keys);
        assert_eq!(report.total, bench.archive.totals_of(&id).unwrap());
        let parts = report.rows.iter().map(|row| &row.totals.cost_parts);
        let sum =
            parts.map(|it| it.cache_reads + it.new_input + it.all_cache_breaks() + it.output + it.summaries);
        assert_near(sum.sum(), report.total.cost.unwrap(), 1e-9);
    }
    let days = report(CostGrouping::Day).rows.into_iter();
    let causes: Vec<Vec<_>> =
        days.map(|day| day.totals.cost_parts.cache_breaks.into_keys().collect()).collect();
    assert_eq!(causes, [[CacheBreak::Fold], [CacheBreak::Expired]]);
}
