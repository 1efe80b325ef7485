use miette::{GraphicalReportHandler, GraphicalTheme};
use pleat_core::wire::request::{MAX_ITEMS, Request};

use super::*;

const USER: &str = r#"{"role":"user", "content":"caf\u00e9 一 \ud83d"}"#;
const REPLY: &str = r#"{"role":"assistant","content":"ok","n":1.0}"#;

fn input(text: &str) -> Input {
    parse(text.into(), None).unwrap()
}

fn items(input: &Input) -> Vec<String> {
    let request = Request::parse(input.dialect, input.body()).unwrap();
    request.items().iter().map(|item| item.raw().to_owned()).collect()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    parse(bytes.as_ref().to_vec(), None).unwrap_err().to_string()
}

#[test]
fn every_shape_in_every_encoding_gives_the_same_items() {
    let shapes = [
        (Format::Body, format!("\r\n{{\r\n  \"messages\": [{USER},\r\n{REPLY}]}}\r\n")),
        (Format::Array, format!("[\n  {USER},\n  {REPLY}\n]\n\n")),
        (Format::Lines, format!("{USER}\r\n\r\n{REPLY}")),
        (Format::Lines, format!("{USER}{REPLY}\n")),
    ];
    for (format, text) in shapes {
        let marked = format!("\u{FEFF}{text}");
        let little_endian = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.clone().into(), marked.into(), little_endian, big_endian] {
            let input = parse(bytes, None).unwrap();
            assert_eq!((input.format, input.dialect, input.times.len()), (format, Dialect::Chat, 2));
            assert_eq!(items(&input), [USER, REPLY]);
            assert_eq!(input.unchanged(), text.as_bytes());
            assert_eq!(input.restore(input.body()), text.as_bytes());
        }
    }
}

#[test]
fn a_clean_body_is_not_copied() {
    let bytes = format!(r#"{{"model":"m","messages":[{USER}]}}"#).into_bytes();
    let address = bytes.as_ptr();
    let input = parse(bytes, None).unwrap();
    assert_eq!((input.body().as_ptr(), input.model.as_deref()), (address, Some("m")));
}

#[test]
fn pretty_printed_items_may_follow_one_another() {
    let item = "{\n  \"role\": \"user\",\n  \"content\": \"hi\"\n}";
    assert_eq!(items(&input(&format!("{item}\n{item}\n"))), [item, item]);
}

#[test]
fn one_item_is_a_history_of_one_in_its_own_dialect() {
    let cases = [
        (USER, Dialect::Chat),
        (r#"{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}"#, Dialect::Messages),
        (r#"{"role":"user","content":[{"type":"input_text","text":"hi"}]}"#, Dialect::Responses),
        (r#"{"type":"custom_tool_call","call_id":"a","input":"patch"}"#, Dialect::Responses),
    ];
    for (item, dialect) in cases {
        let input = input(item);
        assert_eq!((input.format, input.dialect), (Format::Lines, dialect));
        assert_eq!(items(&input), [item]);
    }
    let named = parse(USER.into(), Some(Dialect::Responses)).unwrap();
    assert_eq!(named.body(), format!(r#"{{"input":[{USER}]}}"#).as_bytes());
}

#[test]
fn changed_output_takes_the_shape_that_came_in() {
    let output = format!(r#"{{"messages":[{REPLY},{USER}]}}"#);
    let restored = |text: &str| String::from_utf8(input(text).restore(output.as_bytes())).unwrap();
    assert_eq!(restored(&format!("[{USER}]")), format!("[{REPLY},{USER}]\n"));
    assert_eq!(restored(USER), format!("{REPLY}\n{USER}\n"));
    assert_eq!(restored(&format!(r#"{{"messages":[{USER}]}}"#)), output);
}

#[test]
fn an_error_names_the_cause_and_the_place_in_the_users_file() {
    let cases = [
        ("{\"role\":\"user\"}\n\n{\"一\":}", "malformed JSON at line 3, column 6: expected value"),
        ("[{\"role\":\"user\"},\n]", "malformed JSON at line 2, column 1: expected value"),
        (
            "{\"role\":\"us\n",
            "malformed JSON at line 1, column 12: a line break or other control character inside a string",
        ),
        ("{\"messages\":[\n", "malformed JSON at line 1, column 14: the input ends in the middle of a value"),
        ("hello", "malformed JSON at line 1, column 1: expected value"),
        ("[{\"role\":\"user\"},\n 7]", "item 1 at line 2, column 2 cannot be read: it is not a JSON object"),
        ("{\"role\":\"user\"}\n{\"a\":1}", "item 1 at line 2, column 1 cannot be read: it has no \"role\""),
        ("{\"messages\":\n[{}]}", "item 0 at line 2, column 2 cannot be read: it has no \"role\""),
        (" {\"prompt\":\"hi\"}", "not a conversation: found an object with \"prompt\" at line 1, column 2"),
        ("[1,2]", "not a conversation: found a number at line 1, column 2"),
        (
            "{\"input\":[]}\n{\"input\":[]}",
            "not a conversation: found more JSON after the request body at line 2, column 1",
        ),
    ];
    for (text, message) in cases {
        assert_eq!(refusal(text), message);
    }
    assert_eq!(refusal(b"[\n\"caf\xE9\"]"), "malformed JSON at line 2, column 5: invalid UTF-8");
}

#[test]
fn what_is_plainly_no_request_is_called_what_it_is() {
    for empty in ["", " \r\n", "\u{FEFF}", "[]"] {
        assert_eq!(refusal(empty), "the input is empty");
    }
    for reply in [
        r#"{"object":"chat.completion","choices":[]}"#,
        r#"{"object":"response","output":[]}"#,
        r#"{"type":"message","role":"assistant","content":[],"stop_reason":"end_turn"}"#,
        r#"{"error":{"message":"overloaded"}}"#,
        "event: message_start\ndata: {}\n\n",
    ] {
        assert_eq!(refusal(reply), "this is a provider's reply, not a request");
    }
    assert_eq!(refusal(b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR"), "this is a binary file, not JSON text");
    assert_eq!(refusal(b"\x1F\x8B\x08\0"), "this is compressed with gzip, not JSON text");
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(read(folder.path(), None).unwrap_err().to_string(), "this is a folder, not a file");
}

#[test]
fn a_refusal_states_the_limit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_BYTES as u64 + 1).unwrap();
    let too_large = read(file.path(), None).unwrap_err().to_string();
    assert_eq!(too_large, "the input is larger than the limit of 256 MiB");
    assert!(refusal("{\"role\":\"user\"}\n".repeat(MAX_ITEMS + 1)).contains("limit of 200,000 items"));
    let deep = format!(r#"{{"role":"user","x":{}{}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    assert!(refusal(&deep).contains("limit of 128 levels"));
    assert!(refusal(format!(r#"{{"messages":[{deep}]}}"#)).contains("limit of 128 levels"));
}

#[test]
fn a_fault_in_a_long_line_is_shown_as_a_short_snippet() {
    let text = format!("\n[\"{}\" oops, \"{}\"]", "é".repeat(50_000), "x".repeat(50_000));
    let error = parse(text.into(), None).unwrap_err();
    let mut shown = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::none()).with_width(100);
    handler.render_report(&mut shown, &error).unwrap();
    let excerpt = format!(" 2 | …{}\" oops, \"{}…", "é".repeat(19), "x".repeat(33));
    let pointer = format!("   : {}|", " ".repeat(22));
    assert!(
        shown.contains(&format!(
            "at line 2, column 50005: expected `,` or `]`\n   ,----\n{excerpt}\n{pointer}\n"
        )),
        "{shown}"
    );
}
