use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;

use super::*;
use crate::history::message::{Call, Media, MediaKind, Role, ToolResult};

fn reference(text: &str) -> u64 {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len() as u64
}

fn size(dialect: Dialect, part: Part) -> u64 {
    message_tokens(&O200k, dialect, &Message::new(Role::User, vec![part])).0
}

fn media(kind: MediaKind, encoded_bytes: usize) -> Part {
    Part::Media(Media { kind, encoded_bytes, pixels: None, pages: None })
}

fn image(width: u32, height: u32) -> Media {
    Media { kind: MediaKind::Image, encoded_bytes: 1 << 20, pixels: Some((width, height)), pages: None }
}

#[test]
fn counts_agree_with_the_reference_tokenizer() {
    let mut noise = [0; 12_000];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    let texts = [
        String::new(),
        "<|endoftext|> and <|endofprompt|> are only text".to_owned(),
        include_str!("../../history/message.rs").to_owned(),
        "第 3 步：把舊的對話摺起來，什麼都不會遺失。\r\n".repeat(200),
        STANDARD.encode(noise),
    ];
    for text in texts {
        assert_eq!(O200k.count(&text), reference(&text), "{text:.40}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn counting_in_chunks_changes_no_count(text in "[abstA-C0-2'./_ \t\r\né字\u{301}]{5000,9000}") {
        prop_assert_eq!(O200k.count(&text), reference(&text));
    }
}

#[test]
fn a_mebibyte_of_one_character_is_counted_within_a_few_percent() {
    for character in ["a", " ", "\n", "=", "7", "字", "😀"] {
        let sample = character.repeat(8192 / character.len());
        let (counted, expected) = (O200k.count(&sample.repeat(128)), reference(&sample) * 128);
        assert!(counted.abs_diff(expected) * 25 <= expected, "{character:?}: {counted} for {expected}");
    }
}

#[test]
fn each_part_is_framed_and_an_empty_item_is_not_free() {
    let count = |parts| message_tokens(&O200k, Dialect::Chat, &Message::new(Role::User, parts));
    assert_eq!(count(vec![]), Tokens(4));
    assert_eq!(count(vec![Part::Text("hello world".into()), Part::Text("again".into())]), Tokens(11));
}

#[test]
fn a_call_counts_its_name_and_arguments() {
    let arguments = vec![("command".into(), "cargo test".into())];
    assert_eq!(size(Dialect::Chat, Part::Call(Call { id: "1".into(), name: "run".into(), arguments })), 10);
}

#[test]
fn thinking_counts_its_text_or_else_its_opaque_bytes() {
    let thinking = |text: &str| Part::Thinking { text: text.into(), opaque_bytes: 800 };
    assert_eq!(size(Dialect::Messages, thinking("hello world")), 6);
    assert_eq!(size(Dialect::Messages, thinking("")), 104);
}

#[test]
fn images_follow_the_providers_formulas() {
    let cases = [
        ((1000, 1000), 1_296, 1_229),
        ((1080, 1920), 2_691, 2_448),
        ((100, 100), 16, 255),
        ((8000, 100), 184, 1_200),
        ((0, 0), 1, 255),
        ((u32::MAX, u32::MAX), 4_784, 12_000),
    ];
    for ((width, height), claude, openai) in cases {
        let count = |dialect| size(dialect, Part::Media(image(width, height))) - FRAMING.0;
        assert_eq!((count(Dialect::Messages), count(Dialect::Responses)), (claude, openai));
    }
}

#[test]
fn an_image_in_a_result_counts_as_an_image() {
    let result = ToolResult {
        id: "1".into(),
        by_name: None,
        text: "ok".into(),
        media: vec![image(56, 56)],
        is_error: None,
    };
    assert_eq!(size(Dialect::Messages, Part::Result(result)), 9);
}

#[test]
fn media_of_unknown_content_is_estimated() {
    let count = |kind, bytes| size(Dialect::Messages, media(kind, bytes)) - FRAMING.0;
    assert_eq!([0, 1 << 20].map(|bytes| count(MediaKind::Image, bytes)), [1_716, 1_716]);
    assert_eq!([0, 400_000, usize::MAX].map(|n| count(MediaKind::Document, n)), [2_500, 15_000, 25_000]);
    assert_eq!([0, 1_280_000].map(|bytes| count(MediaKind::Audio, bytes)), [100, 1_920]);
}
