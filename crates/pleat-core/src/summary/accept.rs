//! Tells a narrative from the other things that come back in its place.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text::clip::first_line;
use crate::text::pattern::pattern;
use crate::text::secrets::mask;
use crate::wire::refusal::{Refusal, classify};
use crate::wire::reply::{Ending, Reply};

/// A notice or a refusal is a few sentences. Anything longer is taken to have something to say.
const LONGEST_NOTICE: usize = 600;

/// Why there is no narrative.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SummaryFailure {
    /// The reply had no text, or only thinking.
    #[error("the summary was empty")]
    Empty,
    /// The reply stopped before its end.
    #[error("the summary was cut off")]
    CutOff,
    /// The model or a filter declined.
    #[error("the summarizer refused")]
    Refused,
    /// The model carried on with the task instead.
    #[error("the summarizer called a tool instead of writing")]
    ToolCall,
    /// The text was a service's message, such as an error or a usage limit.
    #[error("the summarizer returned a notice instead of a summary")]
    Notice,
    /// No reply came in time.
    #[error("the summarizer timed out")]
    TimedOut,
    /// The call failed, for the reason given.
    #[error("the summarizer is unavailable: {0}")]
    Unavailable(String),
    /// None was asked for, since narratives have used up their share of the bill.
    #[error("narratives have used up their share of the bill, which `summary_budget` sets")]
    OverBudget,
}

/// The narrative in a summarizer's reply, which must have been read keeping its text.
pub fn accept(reply: Reply) -> Result<String, SummaryFailure> {
    match reply.ending {
        Ending::Complete => accept_text(&reply.text),
        Ending::ToolCall => Err(SummaryFailure::ToolCall),
        Ending::Refused => Err(SummaryFailure::Refused),
        Ending::Unfinished if reply.text.is_empty() => {
            Err(SummaryFailure::Unavailable("its reply could not be read".to_owned()))
        }
        Ending::CutOff | Ending::WindowExceeded | Ending::Unfinished => Err(SummaryFailure::CutOff),
        Ending::Failed => {
            let error = reply.error.as_deref().map_or("its reply failed".into(), String::from_utf8_lossy);
            Err(SummaryFailure::Unavailable(first_line(&mask(&error).replace(['\r', '\n'], " "), 300)))
        }
    }
}

/// The narrative in a summarizer's text, without any thinking that leads it.
pub fn accept_text(text: &str) -> Result<String, SummaryFailure> {
    let text = without_thinking(text)?;
    let inner = text.strip_prefix("<summary>").and_then(|rest| rest.strip_suffix("</summary>"));
    let text = inner.unwrap_or(text).trim();
    let is_brief = text.chars().nth(LONGEST_NOTICE).is_none() && !text.starts_with('#');
    match text {
        _ if !text.contains(char::is_alphanumeric) => Err(SummaryFailure::Empty),
        _ if TOOL_CALL.is_match(text) => Err(SummaryFailure::ToolCall),
        _ if is_brief && REFUSAL.is_match(text) => Err(SummaryFailure::Refused),
        _ if ERROR_PAGE.is_match(text) || (is_brief && is_notice(text)) => Err(SummaryFailure::Notice),
        _ => Ok(text.to_owned()),
    }
}

fn without_thinking(mut text: &str) -> Result<&str, SummaryFailure> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*<(think|thinking|analysis|reasoning)>"));
    // Some chat templates open the block themselves, so that the reply holds only its end.
    if let Some((thinking, rest)) = text.split_once("\n</think>\n")
        && !thinking.contains("<think>")
    {
        text = rest;
    }
    while let Some(opening) = OPENING.captures(text) {
        (_, text) = text.split_once(&format!("</{}>", &opening[1])).ok_or(SummaryFailure::CutOff)?;
    }
    Ok(text.trim())
}

/// A notice opens with its fault, where a narrative that mentions one opens with who met it.
fn is_notice(text: &str) -> bool {
    static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)^\W*(?:(?:api |http |proxy |upstream |[a-z.]*)(?:error|exception)(?: code)?(?: ?[:(\]]| [0-9]{3})",
            r"|(?:http\S* )?[45][0-9]{2}:? (?:bad|unauth|forbidden|not found|too many|internal|service|gateway|overl)",
            r"|you(?:['’]ve|['’]re| have| are)? (?:hit|reached|exceeded|used|out of|run out|being rate)\b.*",
            r"(?:limit|quota|usage|credit)|an? (?:\w+ )?error (?:has )?occurred(?:[.:]| while (?:process|generat))",
            r"|(?:(?:the|your|our|claude|ai|api|[0-9]+-hour|weekly|daily|monthly|session) )*(?:",
            r"(?:(?:usage|rate|spending)[ -])?(?:limit|quota) (?:has been |was )?(?:reached|exceeded)",
            r"|(?:service|servers?|model) (?:is |are )?(?:temporarily |currently )?(?:unavailable|overloaded|busy)",
            r"|credit balance is too low|insufficient (?:credits?|balance|quota)|invalid api key|not logged in",
            r"|internal server error|request timed out|too many requests|overloaded|something went wrong|no content",
            r")(?:\s*(?:$|[^\w\s])| for | please)|服务器?繁忙|请求过于频繁|余额不足)",
        ))
    });
    static OPENS_LIKE_OVERFLOW: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^(?:prompt is|input is|your input|this model's|context \w+ exceeded)")
    });
    NOTICE.is_match(text)
        || (OPENS_LIKE_OVERFLOW.is_match(text) && classify(None, text.as_bytes()) != Refusal::Other)
}

static ERROR_PAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i)^(?:<!doctype html|<html|\{\s*"(?:error"|type"\s*:\s*"error")|api error: [0-9]{3} \{)"#)
});

/// A call that the server's template did not recognise arrives as text.
static TOOL_CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"^(?:<tool_call>|<function[_=]|<invoke |\[TOOL_CALLS\]|<\|python_tag\|>|<[|｜]tool.calls?.(?:begin|section)"#,
        r#"|\{\s*"name"\s*:\s*"[^"]*",\s*"(?:arguments|parameters)")|</(?:tool_call|function_calls)>$"#,
    ))
});

static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^(?:(?:i['’]m sorry|i am sorry|sorry|i apologi[sz]e|unfortunately)[,.]? (?:but )?)?",
        r"i(?: can['’]?t| cannot| won['’]t|(?:['’]m| am) (?:unable|not able) to) ",
        r"(?:help|assist|comply|provide|summari[sz]e|fulfil|do that)|^很?抱歉[，,]?我(?:无法|不能)",
    ))
});
