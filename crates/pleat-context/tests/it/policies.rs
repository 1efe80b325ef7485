//! Folds that are timed by price.

use pleat_context::{Dialect, FoldReason, Tokens};
use pleat_testkit::Transcript;

use crate::support::{Rig, opening, work};

const WINDOW: u64 = 200_000;
const PRICES: &str = "prices = { input = 3.0, output = 15.0, cache_read = 0.3, cache_write = 3.75 }";

fn priced(policy: &str) -> Rig {
    Rig::configured(WINDOW, &format!("policy = \"{policy}\"\n{PRICES}"))
}

/// A running conversation of about `thousands` thousand tokens, which has paid next to no rent.
fn running(rig: &Rig, thousands: usize) -> Transcript {
    let mut chat = opening(Dialect::Chat);
    assert_eq!(rig.send(work(&mut chat, thousands / 2, 2_000)).report.fold, None);
    chat
}

/// How many more calls go out before a fold, and that fold's reason and result.
fn next_fold(rig: &Rig, chat: &mut Transcript, most_calls: usize) -> Option<(usize, FoldReason, Tokens)> {
    (0..most_calls).find_map(|calls| {
        let fold = rig.send(work(chat, 1, 20)).report.fold?;
        Some((calls, fold.reason, fold.tokens_after))
    })
}

#[test]
fn rent_brings_a_fold_sooner_and_deeper_under_thrifty_and_never_under_window() {
    let [window, balanced, thrifty] = ["window", "balanced", "thrifty"].map(|policy| {
        let rig = priced(policy);
        next_fold(&rig, &mut running(&rig, 80), 20)
    });
    let (balanced, thrifty) = (balanced.unwrap(), thrifty.unwrap());
    assert_eq!((window, balanced.1, thrifty.1), (None, FoldReason::Price, FoldReason::Price));
    assert!(thrifty.0 < balanced.0 && thrifty.2 < balanced.2, "{thrifty:?} against {balanced:?}");
}

#[test]
fn a_fold_by_price_waits_until_a_long_read_has_been_worked_from() {
    let [in_pieces, at_once] = [(12, 1_000), (1, 12_000)].map(|(reads, tokens)| {
        let rig = priced("thrifty");
        let mut chat = opening(Dialect::Chat);
        rig.send(work(work(&mut chat, 100, 1_000), reads, tokens));
        next_fold(&rig, &mut chat, 20).unwrap().0
    });
    assert!(in_pieces < at_once && at_once < 8, "{in_pieces} calls against {at_once}");
}

#[test]
fn a_fold_by_price_waits_longer_for_a_long_read_while_its_turn_goes_on() {
    let [in_its_turn, in_the_next] = [false, true].map(|turn_has_ended| {
        let rig = priced("balanced");
        let mut chat = opening(Dialect::Chat);
        work(work(&mut chat, 60, 1_000), 1, 20_000);
        if turn_has_ended {
            chat.assistant("Done.").user("Now the lexer.");
        }
        rig.send(work(&mut chat, 10, 20));
        next_fold(&rig, &mut chat, 30).unwrap().0
    });
    assert!(in_its_turn > in_the_next, "{in_its_turn} calls against {in_the_next}");
}

#[test]
fn a_small_conversation_is_left_alone_however_long_it_runs_or_rests() {
    let rig = priced("balanced");
    let mut chat = running(&rig, 46);
    assert_eq!(next_fold(&rig, &mut chat, 40), None);
    rig.wait(24 * 3_600);
    assert_eq!(next_fold(&rig, &mut chat, 1), None);
}

#[test]
fn once_folded_a_conversation_of_that_size_is_folded_again_on_a_cold_cache() {
    let rig = priced("balanced");
    let mut chat = running(&rig, 80);
    let (_, _, folded_to) = next_fold(&rig, &mut chat, 20).unwrap();
    rig.send(work(&mut chat, (44_000 - folded_to.0 as usize) / 2_000, 2_000));
    rig.wait(24 * 3_600);
    assert_eq!(next_fold(&rig, &mut chat, 1).unwrap().1, FoldReason::ColdCache);
}

#[test]
fn a_cold_cache_brings_the_fold_forward_unless_the_client_asked_to_keep_it_longer() {
    for (retention, reason) in [(None, Some(FoldReason::ColdCache)), (Some("24h"), None)] {
        let rig = priced("balanced");
        let mut chat = running(&rig, 80);
        chat.field("prompt_cache_retention", retention);
        rig.wait(2 * 3_600);
        assert_eq!(next_fold(&rig, &mut chat, 1).map(|(_, reason, _)| reason), reason);
    }
}

#[test]
fn the_long_context_tier_raises_the_rent() {
    let tier =
        PRICES.replace(" }", ", long_context = { above = 50000, input_factor = 5.0, output_factor = 1.0 } }");
    let [flat, tiered] = [PRICES, &tier].map(|prices| {
        let rig = Rig::configured(WINDOW, prices);
        next_fold(&rig, &mut running(&rig, 80), 20).unwrap().0
    });
    assert!(tiered < flat, "{tiered} calls against {flat}");
}

#[test]
fn tokens_without_a_price_are_folded_for_the_window_alone() {
    let mut rig = Rig::new(WINDOW);
    rig.options = rig.options.model("gpt-5").server_window(Tokens(WINDOW));
    let mut chat = running(&rig, 80);
    rig.wait(24 * 3_600);
    assert_eq!(next_fold(&rig, &mut chat, 20), None);
}

#[test]
fn the_same_request_again_pays_no_rent() {
    let rig = priced("thrifty");
    let chat = running(&rig, 80);
    assert!((0..12).all(|_| rig.send(&chat).report.fold.is_none()));
}

#[test]
fn rent_is_the_full_input_price_where_the_provider_reports_no_cache() {
    let [uncached, cached] = [false, true].map(|caches| {
        let (rig, mut chat) = (priced("balanced"), opening(Dialect::Messages));
        if caches {
            chat.moving_cache_mark();
        }
        rig.send(work(&mut chat, 34, 2_000));
        next_fold(&rig, &mut chat, 30).unwrap().0
    });
    assert!(uncached <= 4 && cached >= 2 * uncached, "{uncached} calls against {cached}");
}
