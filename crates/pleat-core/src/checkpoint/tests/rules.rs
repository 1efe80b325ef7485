use super::*;
use crate::checkpoint::read::rules::{Certainty, Rules};

fn certainty(text: &str) -> Option<Certainty> {
    Rules::of(text).map(|rules| rules.certainty)
}

#[test]
fn a_rule_is_told_from_small_talk_with_the_same_words() {
    for rule in [
        "Never round a figure.",
        "Thanks. Oh, and don’t touch the vendor folder",
        "You must run the linter first.",
        "The key must never be logged.",
        "I prefer short answers.",
        "Could you please always cite the page?",
        "以后不要修改附录。",
    ] {
        assert_eq!(certainty(rule), Some(Certainty::Firm), "{rule}");
    }
    assert_eq!(certainty("All amounts must be in euros."), Some(Certainty::Likely));
    for chat in [
        "I don't know what to cook tonight.",
        "It must be lovely there in spring.",
        "Don't worry about it.",
        "I must say, that was quick.",
        "You must be joking!",
        "My cat never sleeps, and I always forget to feed it.",
        "Never heard of it.",
        "Why don't the tests pass?",
    ] {
        assert_eq!(certainty(chat), None, "{chat}");
    }
}

#[test]
fn rules_from_the_first_and_the_twentieth_turn_outlast_ten_folds() {
    let rules = [
        (1, "Audit the report. Never round a sum."),
        (20, "From now on, quote page numbers."),
        (33, "以后不要修改附录。"),
        (47, "Schreibe immer auf Deutsch."),
    ];
    let mut case = Case { budget: 900, ..Case::new() };
    for fold in 0..10 {
        case.fold((1..=100).map(|turn| fold * 100 + turn).flat_map(|turn| {
            match rules.iter().find(|(at, _)| *at == turn) {
                Some((_, rule)) => [user(rule), assistant("Noted.")],
                None => chatter(turn),
            }
        }));
    }
    let text = case.plain();
    rules.iter().for_each(|(turn, rule)| assert_has(&text, &format!("{turn} <user>{rule}</user>")));
    assert_has(&text, "1000 <user>Now look at part 1000");
    assert_has(
        &text,
        &format!("Left out for room: {} user messages", 1_000 - text.matches("<user>").count()),
    );
}

#[test]
fn a_flood_of_doubtful_rules_displaces_neither_a_firm_one_nor_recent_facts() {
    let mut case = Case { budget: 2_000, ..Case::new() };
    case.fold([user("Hello"), user("Never book a night flight.")]);
    case.fold(
        (0..400)
            .flat_map(|day| [user(&format!("The sea must look grey on day {day}.")), assistant("Indeed.")]),
    );
    case.fold([
        user("My passport runs out in May."),
        assistant("Noted."),
        user("The sky must look grey too."),
    ]);
    assert_has(&case.plain(), "Never book a night flight.");
    assert_has(&case.plain(), "My passport runs out in May.");
}

#[test]
fn a_long_first_request_does_not_crowd_out_a_rule() {
    let mut case = Case { budget: 450, ..Case::new() };
    case.fold([user(&"Port the billing service. ".repeat(90)), user("Never touch the ledger table.")]);
    assert_has(&case.plain(), "1 <user>Port the billing service.");
    assert_has(&case.plain(), "2 <user>Never touch the ledger table.</user>");
}

#[test]
fn a_rule_in_the_middle_of_a_long_message_is_kept_and_one_in_a_log_is_not() {
    let prose = "The export job reads each invoice and writes one row. ".repeat(400);
    let log = "{\"level\":\"warn\",\"at\":\"12:00:01\",\"msg\":\"do not retry\"}\n".repeat(50);
    let mut case = Case { budget: 1_200, ..Case::new() };
    case.fold([user("Hello"), user(&format!("{prose}\nNever delete a row.\n{log}{prose}"))])
        .fold((0..200).flat_map(chatter));
    assert_has(&case.section("dialogue"), "Never delete a row.");
    assert_lacks(&case.section("dialogue"), "do not retry");
}

#[test]
fn a_rule_is_never_shown_without_the_message_that_changes_it() {
    for (rule, change) in [
        ("Never touch the vendor folder.", "You can edit vendor after all."),
        ("Always indent with tabs.", "Scratch that."),
        ("Always indent with tabs.", "Switch to spaces."),
        ("不要修改附录。", "附录可以改了。"),
    ] {
        let mut case = Case::new();
        case.fold([user("Hello"), user(rule)]).fold((0..40).flat_map(chatter)).fold([user(change)]);
        case.fold((40..1_500).flat_map(chatter));
        for budget in [700, 3_000] {
            case.budget = budget;
            assert_has(&case.plain(), rule);
            assert_has(&case.plain(), change);
        }
    }
}

#[test]
fn a_first_request_whose_change_has_no_room_says_so() {
    let mut case = Case { budget: 450, ..Case::new() };
    let change = format!("You can push to main now. {}", "The reasons are many and long. ".repeat(70));
    case.fold([user("Fix it. Never push to main."), user(&change)]);
    assert_has(&case.plain(), "main.</user>\n(Message 2, which is left out, may have changed this.)");
}
