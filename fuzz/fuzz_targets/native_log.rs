//! A conversation file, above all an agent's own log: it is refused in words, or becomes a request.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pleat_core::wire::request::Request;
use pleat_logs::Format;

fuzz_target!(|file: &[u8]| {
    let input = match pleat_logs::parse(file.to_vec(), None) {
        Ok(input) => input,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let items = |body: &[u8]| Request::parse(input.dialect, body).expect("it is a request").items().len();
    assert_eq!(items(input.body()), input.times.len());
    assert_eq!(items(&input.body_with_closing_reply()), input.times.len() + input.closing_times.len());
    if matches!(input.format, Format::Body | Format::Array | Format::Lines) {
        let again =
            pleat_logs::parse(input.restore(input.body()), None).expect("what is printed can be read");
        assert_eq!(again.body(), input.body());
    }
});
