//! A provider's error: it is classified, and an overflow of pleat's own that quotes it is still JSON.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pleat_core::Dialect;
use pleat_core::wire::refusal::{Refusal, classify};
use pleat_core::wire::reply::{ErrorKind, error_body};

fuzz_target!(|body: &[u8]| {
    assert_eq!(classify(Some(401), body), Refusal::Other);
    for status in [None, Some(400), Some(413), Some(429)] {
        if let Refusal::Overflow { limit: Some(limit), used: Some(used) } = classify(status, body) {
            let own = error_body(
                Dialect::Messages,
                ErrorKind::Overflow { used, limit },
                &String::from_utf8_lossy(body),
            );
            serde_json::from_slice::<serde_json::Value>(&own).expect("an error's body is JSON");
        }
    }
});
