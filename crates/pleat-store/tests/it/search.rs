//! What a search must find on every backend.

use pleat_core::Timestamp;
use pleat_store::{Entry, EntryKind, SearchQuery, Store};

use crate::build::*;

for_every_backend!(
    names_paths_and_ids_are_found_whole_and_by_their_parts,
    cjk_text_is_found_by_one_character_or_more,
    punctuation_is_just_text,
    a_literal_match_outranks_any_number_of_loose_words,
    loose_words_need_not_all_match,
    what_was_said_outranks_output_and_an_answer_is_found_by_its_question,
    indexing_ahead_takes_idle_conversations_and_can_be_stopped,
    an_excerpt_is_part_of_the_best_line,
    an_item_is_searched_by_its_text_and_not_its_json,
    a_search_stays_within_its_tenant_and_conversations,
    whatever_was_committed_is_found_once,
    an_erasure_hides_nothing_else_from_a_search_in_progress,
);

fn names_paths_and_ids_are_found_whole_and_by_their_parts(store: &dyn Store) {
    fill(
        store,
        "a",
        &["fn parseHttpRequest()", "MAX_RETRY_COUNT = 3", "at src/net/pool.rs:41", "id 9f8e7d6c-41ab"],
    );
    for (query, expected) in [
        ("parseHttpRequest", "0"),
        ("parsehttprequest", "0"),
        ("http_request", "0"),
        ("retry", "1"),
        ("maxRetryCount", "1"),
        ("net/pool.rs", "2"),
        ("9f8e7d6c-41ab", "3"),
        ("9f8e7", "3"),
    ] {
        assert_eq!(found(store, query), [expected], "{query}");
    }
}

fn cjk_text_is_found_by_one_character_or_more(store: &dyn Store) {
    fill(store, "a", &["请清空redis缓存再试", "存放在缓冲区", "設定ファイルを開く", "데이터베이스에 저장"]);
    assert_eq!(found(store, "缓存"), ["0", "1"]);
    assert_eq!(
        ["区", "redis", "ファイル", "데이터"].map(|query| found(store, query)),
        [["1"], ["0"], ["2"], ["3"]]
    );
}

fn punctuation_is_just_text(store: &dyn Store) {
    fill(store, "a", &["x => y", "100% \"sure\"", "a NEAR(b*", "nul\0here 🎉", "back\\slash"]);
    let queries = ["=>", "%", "\"", "NEAR(b*", "\0", "🎉", "\\"];
    assert_eq!(queries.map(|query| found(store, query)), [["0"], ["1"], ["1"], ["2"], ["3"], ["3"], ["4"]]);
    for absent in ["", " \n", "_", "';--", "?1 $1", &"many ".repeat(20_000)] {
        assert_eq!(search(store, absent), [], "{absent}");
    }
}

fn a_literal_match_outranks_any_number_of_loose_words(store: &dyn Store) {
    let padded = |line: &str| format!("{}\n{line}\n", "filler ".repeat(300));
    let mut texts = ["let total = sum(rows);", "outlet total = sum(rows);", "LET TOTAL = SUM(ROWS);"]
        .map(padded)
        .to_vec();
    texts.extend((0..60).map(|n| format!("rows sum total let rows sum total let {n}")));
    fill(store, "a", &texts);
    assert_eq!(found(store, "  let total = sum(rows);\n"), ["0", "1", "2", "62", "61"]);
    assert!(search(store, "let total = sum(rows);").is_sorted_by(|a, b| a.score >= b.score));
}

fn loose_words_need_not_all_match(store: &dyn Store) {
    fill(
        store,
        "a",
        &["the build is green", "the migration hit a timeout", "the timeout is long", "unrelated"],
    );
    assert_eq!(found(store, "why did the migration timeout yesterday"), ["1", "2"]);
    assert_eq!(found(store, "migrations timeouts"), ["1", "2"]);
    assert_eq!(found(store, "is the"), ["2", "0", "1"]);
}

fn what_was_said_outranks_output_and_an_answer_is_found_by_its_question(store: &dyn Store) {
    let turns = [
        r#"{"role":"assistant","content":"Shall uploads be retried?"}"#,
        r#"{"role":"user","content":"Yes, twice."}"#,
        r#"{"role":"assistant","content":"Done."}"#,
        r#"{"role":"tool","tool_call_id":"1","content":"upload retry"}"#,
    ];
    let entries = turns.iter().enumerate().map(|(n, turn)| item(&n.to_string(), None, turn)).collect();
    store.commit(&[create("a", 1, |write| write.entries = entries)]).unwrap();
    assert_eq!(found(store, "Do we retry an upload?"), ["0", "3", "1"]);
    assert_eq!(found(store, "retry upload"), ["0", "3"]);
    assert_eq!(found(store, "upload retry"), ["3", "0"]);
}

fn indexing_ahead_takes_idle_conversations_and_can_be_stopped(store: &dyn Store) {
    for name in ["a", "b", "c"] {
        fill(store, name, &["some words"]);
    }
    let steps = |written_before, most: usize| {
        let mut left = Vec::new();
        let mut goes_on = |conversations| {
            left.push(conversations);
            left.len() <= most
        };
        store.index_ahead(Timestamp(written_before), &mut goes_on).unwrap();
        left
    };
    assert_eq!([steps(1, 9), steps(2, 1), steps(2, 9), steps(2, 9)], [&[][..], &[3, 2], &[2, 1], &[]]);
    assert_eq!(search(store, "word").len(), 3);
}

fn an_excerpt_is_part_of_the_best_line(store: &dyn Store) {
    let long = format!("{} needle {}", "é".repeat(500), "界".repeat(500));
    fill(store, "a", &[format!("alpha only\r\n  beta and then alpha\r\n{long}\nlast")]);
    let best = |query| search(store, query).into_iter().map(|hit| (hit.excerpt, hit.line)).next().unwrap();
    assert_eq!(best("alpha beta"), ("beta and then alpha".to_owned(), 2));
    assert_eq!(best("only\r\n  beta"), ("alpha only".to_owned(), 1));
    let (excerpt, line) = best("NEEDLE");
    assert!(line == 3 && excerpt.contains("é needle 界") && excerpt.len() < 250 && long.contains(&excerpt));
}

fn an_item_is_searched_by_its_text_and_not_its_json(store: &dyn Store) {
    let message = item("m", None, r#"{"role":"user","content":"first\nsay \"caf\u00e9\""}"#);
    let entries = vec![
        Entry { sent: Some("stub".into()), ..message },
        item("b", None, "{broken"),
        Entry { kind: EntryKind::Span, ..item("s", Some("m"), "stub") },
    ];
    store.commit(&[create("a", 1, |write| write.entries = entries)]).unwrap();
    let hit = search(store, "\"café\"").remove(0);
    assert_eq!((hit.excerpt.as_str(), hit.line), ("say \"café\"", 2));
    assert_eq!(found(store, "broken"), ["b"]);
    assert_eq!([search(store, "role"), search(store, "stub")], [[], []]);
}

fn a_search_stays_within_its_tenant_and_conversations(store: &dyn Store) {
    for name in ["t/a", "t/b", "u/a"] {
        fill(store, name, &["same words!"]);
    }
    for text in ["words", "!"] {
        let holders = |conversations, limit| -> Vec<_> {
            let hits = store.search(&SearchQuery { tenant: "t", conversations, text, limit }).unwrap();
            hits.into_iter().map(|hit| hit.conversation).collect()
        };
        let named = ["a", "a", "unknown"].map(String::from);
        assert_eq!(holders(None, usize::MAX), ["t/b", "t/a"].map(key));
        assert_eq!(holders(None, 1), [key("t/b")]);
        assert_eq!(holders(Some(&named), 9), [key("t/a")]);
        assert_eq!([holders(Some(&[]), 9), holders(None, 0)], [[], []]);
    }
}

fn whatever_was_committed_is_found_once(store: &dyn Store) {
    fill(store, "a", &(0..4200).map(|n| format!("word{n} end")).collect::<Vec<_>>());
    assert_eq!(winners(|_| found(store, "word0 word4199") == ["4199", "0"]), 8);
    let fresh = winners(|n| {
        let (code, text) = (format!("late{n}"), format!("addition{n} more"));
        store.commit(&[change("a", 2, |write| write.entries = vec![artifact(&code, &text)])]).unwrap();
        found(store, &format!("missing addition{n} missing")) == [code]
    });
    assert_eq!(fresh, 8);
}

fn an_erasure_hides_nothing_else_from_a_search_in_progress(store: &dyn Store) {
    fill(store, "a", &["kept", "one", "two", "three", "four", "five", "six"]);
    let erase =
        |n: usize| store.commit(&[change("a", 2, |w| w.erase.entries = vec![handle(&n.to_string())])]);
    let content = winners(|n| match n {
        0 => (1..7).all(|n| erase(n).is_ok()),
        _ => (0..15).all(|_| found(store, "what is kept here") == ["0"]),
    });
    assert_eq!(content, 8);
}
