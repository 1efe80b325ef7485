//! Recognises a message that states a standing rule, in the languages most often typed.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern::pattern;

static RULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:^|[^a-z])(?:",
        // English
        r"never|always|must|mustn't|do not|don['’]?t|avoid|remember|from now on|going forward|in future",
        r"|in the future|every time|each time|whenever|at all times|make sure|only use|use only|only ever",
        r"|no longer|stop [a-z]+ing|under no circumstances|not allowed|forbidden|prefer|rules?|important",
        // Spanish, Portuguese, French, Italian
        r"|nunca|siempre|jamás|no uses|a partir de ahora|sempre|jamais|não use|a partir de agora|toujours",
        r"|désormais|ne [a-zéè]+ pas|non usare|mai|d'ora in poi",
        // German, Dutch, Polish, Turkish, Indonesian, Vietnamese
        r"|nie|niemals|immer|ab jetzt|ab sofort|auf keinen fall|nooit|altijd|nigdy|zawsze|asla|her zaman",
        r"|jangan|selalu|không bao giờ|luôn|đừng",
        r")(?:$|[^a-z])",
        // Russian and Ukrainian
        r"|никогда|всегда|нельзя|обязательно|не используй|ніколи|завжди",
        // Chinese
        r"|不要|不能|不得|不准|不许|不許|别用|別用|禁止|必须|必須|务必|務必|一定要|一律|永远|永遠|始终|始終|总是|總是",
        r"|每次|以后|以後|今后|今後|记住|記住|记得|記得|切勿|请勿|請勿|绝不|絕不|只能|只用",
        // Japanese, Korean, Arabic, Hindi
        r"|必ず|常に|絶対|決して|ないで|항상|절대|반드시|지 마|앞으로|دائما|أبدا|हमेशा|कभी",
    ))
});

static SENTENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)\S.*?(?:[.!?](?:\s|$)|[。！？]|$)"));

/// The sentences of `text` that state rules, exactly, with a mark for each gap.
pub(crate) fn excerpt(text: &str) -> String {
    let sentences = SENTENCE.find_iter(text).map(|sentence| sentence.as_str().trim_end());
    let mut kept: Vec<_> =
        sentences.map(|sentence| if states_a_rule(sentence) { sentence } else { "[…]" }).collect();
    kept.dedup();
    kept.join(" ")
}

pub(crate) fn states_a_rule(text: &str) -> bool {
    RULE.is_match(&text.to_lowercase())
}
