//! The vocabulary of errors, in lower case.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern::pattern;

/// Each name matches any of its patterns.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident = $first:literal $(| $rest:literal)*;)*) => {
        $($(#[$doc])* pub(super) static $name: LazyLock<Regex> =
            LazyLock::new(|| pattern(concat!($first $(, "|", $rest)*)));)*
    };
}

words! {
    SENTENCE_END = r"[.!?] |\n|。";

    /// The window by name.
    WINDOW = r"context[ _-]?(?:window|length|size|limit|overflow|budget|capacity)|n_ctx|num_ctx|上下文"
        | r"(?:model|model's|available|maximum|max|the|out of) context\b|context (?:is |was )?(?:too|full)"
        | r"max(?:imum)?[ _](?:model|seq|sequence|prompt)[ _]len";

    /// What fills the window.
    PROMPT = r"\btokens?\b|_tokens\b|\b(?:prompt|inputs?|conversation|history|messages)\b|输入|提示词|对话"
        | r"\b(?:request|message) (?:is |was )?too long";

    /// Size, as opposed to a score, a lifetime or a parameter's range.
    MEASURE = r"tokens|token[ _](?:limit|count|num)|length|size|too (?:long|large|big)|\bfit\b|shorten|长"
        | r"(?:prompt|input|conversation) (?:\S+ )?(?:exceed|>|limit)";

    EXCESS = r"exceed|overflow|surpass|too (?:long|large|big|many|much|small)|超过|超出|过长|太长|超长"
        | r"(?:longer|larger|greater|more) than|(?:over|above|beyond|past) (?:the|its|this|your) "
        | r"(?:not|n't) fit|not enough|is full|out of (?:room|context)|[0-9] (?:tokens )?> [0-9]"
        | r"(?:limit|length|window) (?:was |has been |is )?reached"
        | r"reached (?:the|its) .{0,30}(?:limit|length|window)"
        | r"(?:reduce|shorten|decrease) (?:the |your )?(?:length|size|number|prompt|input|conversation|mess)"
        | r"(?:must|should) (?:be|have) (?:<|less than|fewer than|at most)|length should be \["
        | r"maximum (?:context|prompt|input) (?:length|size|window) is";

    /// A server that derives the output limit from what is left of the window complains when nothing is.
    NO_ROOM_LEFT = r"max_tokens must be at least 1, got -[0-9]";

    INPUT = r"\b(?:prompt|inputs?|conversation|history|messages)(?:\b|_tokens)|输入"
        | r"(?:^|this |your |^the |\btokens in (?:the )?)request\b";

    OUTPUT = r"max[ _]?(?:completion|output|new)?[ _]?tokens|(?:output|completion|thinking|budget)[ _]token"
        | r"\b(?:output|response|reply|completion) (?:is|was|length|limit|exceed)|num_predict|输出";

    ALLOWANCE = r"rate[ _-]?limit|per[ -](?:[0-9]+ )?(?:min|sec|hour|day|week|month)|tokens/(?:min|s)"
        | r"\b(?:tpm|tpd|rpm|itpm)\b|daily|weekly|monthly|usage limit|throttl|too many requests|concurren"
        | r"quota|credit|billing|balance|afford|spend|your (?:token )?budget|budget (?:has been )?exceeded"
        | r"please wait|(?:retry|try again) (?:in|after) [0-9]|每分钟|频率|限流|额度|余额|配额";

    ATTACHMENT = r"\b(?:images?|pdfs?|files?|audio|video|pages)\b";

    /// Limits on one field, and on how many there may be of something.
    ONE_FIELD = r"\b(?:string|array|items|name|description|schema|url|id|stop|blocks|breakpoints|logprobs)\b"
        | r"\bdimensions?\b|metadata[.\[]|_(?:id|key)\b|cache_control|too many tools"
        | r"(?:access|auth|bearer|api|session|refresh) token\b|messages[.\[][0-9]|input\[[0-9]";

    /// The request asks for a window that the model does not have.
    SETTING = r"requested context (?:size|length|window)|(?:num_ctx|n_ctx) must";

    /// How a request is called invalid where the status does not say so. A chat template fails with a 500.
    INVALID = r"invalid[ _]?(?:request|argument)|bad ?request|validation ?exception|jinja|chat template|must alternate";

    /// What is refused is who asks, or what is said, and not its form.
    NOT_ALLOWED = r"api[ _-]?key|authenticat|unauthori[sz]ed|permission|not (?:supported|available) in your"
        | r"(?:content|usage) (?:management )?(?:polic|filter)|moderation|flagged|safety|guardrail";

    MACHINE = r"memory|\boom\b|deadline|timed? ?out|took too long|retries|overloaded";

    BYTES = r"\bbytes?\b|[0-9] ?[kmg]i?b\b|payload|\bbody\b|\bentity\b";

    /// The request as a whole, in bytes.
    BODY = r"payload|\bbody\b|\bentity\b|content[ -]length|content too large|total (?:\w+ )?bytes"
        | r"request (?:is |was )?too (?:large|big)|request size|request exceeds the max\w* (?:allowed )?size"
        | r"received message larger";
}
