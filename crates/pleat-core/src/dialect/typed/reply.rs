//! What the streams of these formats have in common.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern::pattern;

/// Nearly all of a stream is deltas, which one search tells from the few events worth parsing.
pub(in crate::dialect) fn is_plain_delta(data: &str) -> bool {
    static WORTH_PARSING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#""(?:usage|timings|response|item|content_block)"\s*:\s*\{|"error"\s*(?:[,}]|:\s*[{"])"#,
            r#"|"(?:finish_reason|stop_reason|refusal|name)"\s*:\s*"|"message_stop""#,
        ))
    });
    !WORTH_PARSING.is_match(data)
}
