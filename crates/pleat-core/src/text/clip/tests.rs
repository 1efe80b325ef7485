use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;

use super::*;
use crate::text::count::O200k;

/// One token to a character, so that a case can be worked out by eye. It adds up the bytes that it is shown.
#[derive(Default)]
struct Characters(AtomicUsize);

impl TokenCounter for Characters {
    fn count(&self, text: &str) -> u64 {
        self.0.fetch_add(text.len(), Ordering::Relaxed);
        text.chars().count() as u64
    }
}

fn clipped(text: &str, budget: u64, note: &str) -> String {
    clip(&Characters::default(), text, Tokens(budget), note).expect("the text is over the budget")
}

fn numbered(lines: usize) -> String {
    (1..=lines).map(|line| format!("row {line:05}\n")).collect()
}

/// What stands above and below the marker.
fn ends(clipped: &str) -> (&str, &str) {
    let (head, rest) = clipped.split_once("[… ").unwrap();
    let tail = rest.split_once(" …]").unwrap().1;
    (head.strip_suffix('\n').unwrap_or(head), tail.strip_prefix('\n').unwrap_or(tail))
}

#[test]
fn a_text_that_just_fits_is_left_alone() {
    let text = numbered(100);
    let size = tokens(&O200k, &text);
    assert_eq!(clip(&O200k, &text, size, ""), None);
    assert!(clip(&O200k, &text, size - Tokens(1), "").is_some());
    assert_eq!(clip(&O200k, "", Tokens::ZERO, ""), None);
}

#[test]
fn whole_lines_are_kept_around_a_gap_that_says_what_it_hides() {
    assert_eq!(
        clipped(&numbered(2_000), 112, "read it"),
        "row 00001\nrow 00002\nrow 00003\n\
         [… lines 4-1,998 (19,950 bytes) left out; read it …]\n\
         row 01999\nrow 02000\n"
    );
}

#[test]
fn a_giant_line_is_cut_and_the_marker_says_so() {
    let text = format!("Output:\n{}\nexit 1", "x".repeat(5_000));
    let result = clipped(&text, 200, "");
    let (head, tail) = ends(&result);
    assert!(head.starts_with("Output:\nxxxxxxxx") && tail.ends_with("xxxxxxxx\nexit 1"), "{result}");
    let hidden = grouped(text.len() - head.len() - tail.len());
    assert!(result.contains(&format!("\n[… part of line 2 ({hidden} bytes) left out …]\n")), "{result}");
}

#[test]
fn a_budget_too_small_for_the_marker_gives_the_marker_alone() {
    assert_eq!(clipped(&numbered(3), 0, ""), "[… lines 1-3 (30 bytes) left out …]");
}

#[test]
fn no_cut_falls_inside_what_reads_as_one_character() {
    for unit in ["👩‍👩‍👧‍👦", "👍🏽", "❤️", "🇳🇿", "e\u{301}\u{323}", "1️⃣", "🏴󠁧󠁢󠁳󠁣󠁴󠁿", "\u{1112}\u{1161}\u{11AB}"]
    {
        let text = unit.repeat(300);
        for budget in 100..120 {
            let result = clipped(&text, budget, "");
            let (head, tail) = ends(&result);
            for kept in [head, tail] {
                assert!(!kept.is_empty() && kept.replace(unit, "").is_empty(), "{unit} in {budget}: {kept}");
            }
        }
    }
}

#[test]
fn the_text_that_is_tokenized_does_not_grow_with_the_input() {
    let tokenized = |lines| {
        let counter = Characters::default();
        clip(&counter, &"a line of a log\n".repeat(lines), Tokens(500), "");
        counter.0.into_inner()
    };
    assert!(tokenized(500_000) < 2 * tokenized(500));
}

#[test]
fn most_of_the_budget_is_used_and_the_head_gets_more() {
    let result = clip(&O200k, &numbered(5_000), Tokens(1_000), "").unwrap();
    assert!((950..=1_000).contains(&O200k.count(&result)));
    assert!((560..=600).contains(&O200k.count(ends(&result).0)));
}

proptest! {
    #[test]
    fn the_ends_are_exact_and_within_the_budget(text in "[ab 字😀\u{200D}🇳\r\n]{0,300}", budget in 0..200_u64) {
        match clip(&O200k, &text, Tokens(budget), "") {
            None => prop_assert!(O200k.count(&text) <= budget),
            Some(result) => {
                let (head, tail) = ends(&result);
                prop_assert!(O200k.count(&text) > budget);
                prop_assert!(text.starts_with(head) && text.ends_with(tail));
                prop_assert!(O200k.count(&result) <= budget || !result.contains('\n'));
            }
        }
    }
}

#[test]
fn the_first_line_is_trimmed_and_marked_when_shortened() {
    let cases = [
        ("\n \r\n  Fix the parser \r\nplease", 40, "Fix the parser"),
        ("Fix the parser", 14, "Fix the parser"),
        ("Fix the parser", 9, "Fix the…"),
        ("ok 👩‍👩‍👧‍👦 done", 6, "ok…"),
        ("修好解析器", 3, "修好…"),
        ("text", 0, ""),
        (" \n", 5, ""),
    ];
    for (text, max_chars, expected) in cases {
        assert_eq!(first_line(text, max_chars), expected);
    }
}
