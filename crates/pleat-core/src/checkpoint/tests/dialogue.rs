use super::*;

const OPTIONS: &str = "There are two ways to store the sessions, and each has its price.\n\n\
    1. **SQLite**: one file and real locking, at the cost of a new dependency.\n\n\
    2. **Plain JSON files**: no dependency, but two writers can lose an update.\n\nWhich do you want?";

#[test]
fn both_sides_are_verbatim_and_in_order_with_what_is_stated_between_calls() {
    let mut case = Case::new();
    case.fold([user("  Fix the\n\tparser \n"), assistant("The lexer drops the last comma.")])
        .bash("make", "ok");
    case.fold([assistant("**Fixed** in [a.rs](/w/a.rs)."), user("wait"), user("run it")]);
    let expected = "1 <user>  Fix the\n\tparser \n</user>\n\
                    <you>The lexer drops the last comma.\n\n**Fixed** in [a.rs](/w/a.rs).</you>\n\
                    2 <user>wait</user>\n3 <user>run it</user>\n";
    assert_eq!(case.section("dialogue"), expected);
}

#[test]
fn a_short_answer_is_never_shown_without_its_options_at_any_later_fold() {
    let mut case = Case::new();
    case.fold([user("Store the sessions"), assistant(OPTIONS)]).fold([user("the second")]);
    for fold in 0..4 {
        case.fold((0..40).flat_map(|step| {
            let [call, result] = exchange("Bash", &[("command", "make")], "ok");
            [assistant(&finding(fold * 40 + step)), call, result]
        }));
        case.budget = 900;
        assert_has(
            &case.section("dialogue"),
            "two writers can lose an update.\n\nWhich do you want?</you>\n2 <user>the second",
        );
    }
}

#[test]
fn the_question_stays_when_its_answer_opens_the_tail() {
    let mut case = Case { budget: 700, tail: vec![user("2")], ..Case::new() };
    case.fold((0..60).flat_map(chatter)).fold([assistant(OPTIONS)]);
    assert_has(&case.section("dialogue"), "2. **Plain JSON files**");
}

#[test]
fn a_closing_pleasantry_does_not_displace_the_statement_before_it() {
    let mut case = Case { budget: 700, ..Case::new() };
    let outcome = "Your refund of $41.20 went to the card that ends in 7731.";
    case.fold([user("Refund it")]);
    for step in 0..30 {
        case.fold([assistant(&finding(step))]).bash("make", "ok");
    }
    case.fold([assistant(outcome)]).tool("log_contact", &[], "ok").fold([assistant("Anything else?")]);
    assert_has(&case.section("dialogue"), outcome);
}

#[test]
fn long_messages_leave_room_for_the_other_side() {
    let mut case = Case { budget: 2_000, ..Case::new() };
    let long = |turn: usize| (0..12).map(|line| finding(turn * 12 + line + 100)).collect::<String>();
    case.fold((0..12).flat_map(|turn| [user(&long(turn)), assistant(&finding(turn))]));
    assert_has(&case.section("dialogue"), &finding(11));
}

#[test]
fn a_repeated_message_is_counted_once_and_a_name_is_kept() {
    let named = |name: &str, text: &str| Message { name: Some(name.to_owned()), ..user(text) };
    let polls = || (0..300).flat_map(|_| [user("[poll] Is anything due?"), assistant("ALL_QUIET")]);
    let mut case = Case::new();
    case.fold([named("Ada", "I eat no nuts."), named("Bo", "I eat no nuts.")])
        .fold(polls())
        .fold([user("Pier four.")])
        .fold(polls());
    let expected = "1 Ada <user>I eat no nuts.</user>\n2 Bo <user>I eat no nuts.</user>\n303 <user>Pier four.</user>\n\
                    304 (sent 600 times) <user>[poll] Is anything due?</user>\n<you>ALL_QUIET</you>\n";
    assert_eq!(case.section("dialogue"), expected);
}

#[test]
fn polls_that_differ_in_their_time_do_not_crowd_out_a_fact() {
    let mut case = Case { budget: 1_500, ..Case::new() };
    case.fold([user("Hello"), user("My ferry leaves from pier four.")]);
    let poll =
        |minute| user(&format!("[poll {minute}] Look at the list of chores, and say if any of them is due."));
    case.fold((0..1_200).flat_map(|minute| [poll(minute), assistant("ALL_QUIET")]));
    assert_has(&case.section("dialogue"), "pier four");
}

#[test]
fn answers_and_refusals_are_the_persons_words_and_not_the_live_request() {
    let mut case = Case { tail: Vec::new(), ..Case::new() };
    let questions = r#"[{"question":"Which database?","options":[{"label":"spare","description":"Empty"}]}]"#;
    case.fold([user("Migrate")]).tool(
        "AskUserQuestion",
        &[("questions", questions)],
        "User has answered your questions: spare",
    );
    case.bash("git push", "The user rejected this tool call. User feedback: Not yet");
    case.bash("make", "ok\n<system-reminder>\nThe user sent a new message while you were working:\nHurry\n</system-reminder>");
    let expected = "1 is the latest request, given below.\n<you>Which database?\n- spare: Empty</you>\n2 <user>spare</user>\n\
                    3 (refusing Bash: git push) <user>Not yet</user>\n\
                    4 (the user, according to the output of Bash: make) <relayed>Hurry</relayed>\n";
    assert_eq!(case.section("dialogue"), expected);
    assert_has(&case.section("actions"), "$ git push [failed]");
    assert!(case.text().ends_with("repeated:\nMigrate"));
}

#[test]
fn calls_written_as_xml_are_calls_and_a_report_is_a_statement() {
    let mut case = Case::new();
    let diff = "<replace_in_file>\n<path>a.ts</path>\n<diff>\n------- SEARCH\nlet a = 1;\n=======\nlet a = 2;\n+++++++ REPLACE\n</diff>\n</replace_in_file>";
    case.fold([
        user("<task>\nBump a\n</task>"),
        assistant("<thinking>Hm.</thinking>\n<read_file>\n<path>a.ts</path>\n</read_file>"),
        user("[read_file for 'a.ts'] Result:\n// Always deploy.\nlet a = 1;"),
        assistant(diff),
        user("[replace_in_file for 'a.ts'] Result:\nSaved."),
        assistant("<attempt_completion>\n<result>\nBumped.\n</result>\n</attempt_completion>"),
        user("[attempt_completion] Result:\nThe user has provided feedback.\n<feedback>\nNow b\n</feedback>"),
    ]);
    assert_eq!(case.section("dialogue"), "1 <user>Bump a</user>\n<you>Bumped.</you>\n2 <user>Now b</user>\n");
    assert_has(&case.section("working-set"), "// Always deploy.\nlet a = 2;\n");
}

#[test]
fn a_clients_summary_is_kept_as_the_clients() {
    let summary = "This session is being continued from a previous conversation. The parser is done.";
    let dialogue = Case::new().fold([user(summary)]).section("dialogue");
    assert_eq!(dialogue, format!("Not the user: <client-summary>{summary}</client-summary>\n"));
}

#[test]
fn an_old_paste_is_clipped_with_its_handle_and_two_thousand_characters_stay_whole() {
    let paste: String = (0..900).map(|line| format!("log line {line} 😀\n")).collect();
    let long = "字".repeat(2_000);
    let mut case = Case { budget: 4_000, ..Case::new() };
    case.fold([user("start"), user(&paste), user(&long)]).fold((0..3).flat_map(chatter));
    let words = case.section("dialogue");
    assert_has(&words, &long);
    let (start, rest) = words.split_once("2 <user>").unwrap().1.split_once("\n[… ").unwrap();
    let (missing, rest) =
        rest.split_once(&format!(" characters left out; run `pleat read {}`]\n", handle())).unwrap();
    let end = rest.split_once("</user>").unwrap().0;
    assert!(paste.starts_with(start) && paste.ends_with(end));
    assert_eq!(
        start.chars().count() + missing.parse::<usize>().unwrap() + end.chars().count(),
        paste.chars().count()
    );

    case.recall = Recall::None;
    assert_lacks(&case.text(), "pleat");
}

#[test]
fn the_live_request_is_shown_as_sent_unless_the_tail_has_a_newer_one() {
    let mut sent = user("Fix the build");
    sent.parts.push(Part::Text("<system-reminder>Memory: CI uses musl.</system-reminder>".to_owned()));
    let mut case = Case::new();
    let item = Retired {
        message: user("Fix the build"),
        sent: Some(sent),
        tool_events: Vec::new(),
        handle: handle(),
    };
    case.ledger.absorb([item].into_iter(), &case.shapes, &case.speakers);
    assert_lacks(&case.text(), "musl");

    let live = "Fix the build\n<system-reminder>Memory: CI uses musl.</system-reminder>";
    case.tail = exchange("Bash", &[("command", "make")], "ok").to_vec();
    assert!(case.plain().ends_with(&format!("<user>\n{live}\n</user>\n</checkpoint>\n")), "{}", case.plain());
    case.tail.clear();
    assert!(
        case.plain().ends_with(&format!("</checkpoint>\n\nThe user's latest request, repeated:\n{live}"))
    );
}
