//! Recognises a sentence that states a standing rule, and a later message that changes one.
//!
//! English is judged by its grammar, since "must" and "don't" are as common in small talk. About twenty other
//! languages are judged by their words.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::prose::{is_prose, sentences};
use crate::text::pattern::pattern;

/// The most that is kept of one message's rules.
const RULES_BYTES: usize = 1_600;
const LONGEST_RULE_BYTES: usize = 600;
/// Words are compared by this many letters, so that their endings do not count.
const STEM_CHARS: usize = 5;

/// How surely a sentence is a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Certainty {
    Likely,
    Firm,
}

/// The sentences of one message that state rules, exactly and in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    /// That of the surest sentence.
    pub(crate) certainty: Certainty,
    pub(crate) sentences: Vec<String>,
}

/// Turns of phrase that have a rule's words and ask for nothing.
static IDIOM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)\b(?:(?:don't|dont|do not) (?:worry|know|get me|mention it|you|we|they|mind|be (?:silly|shy|sad|sorry)",
        r"|ask me|think|care|even|really|tell me you|sweat|work too)",
        r"|never (?:mind|heard|seen|been|thought|knew|had|a |in my|say never|gets|fails|[a-z]+ed\b)",
        r"|always (?:a |an |the |so |nice|good|great|happy|glad|fun|lovely|[a-z]+ed\b)|remember (?:when|how|that time)",
        r"|(?:i|it|that|this|he|she|they|there|what|life|a) (?:really |just |simply )?must",
        r"|must (?:have been|say|admit|confess|feel|love|think|get (?:tired|bored))|you must (?:be|have|try|see|visit)",
        r"|must be (?:so|very|really|quite|nice|lovely|great|fun|hard|tired|busy|a |an |[a-z]+ing\b)",
        r"|keep (?:going|it up|up|at it|working))",
    ))
});

static FIRM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        // An imperative opens its clause.
        r"(?:^[^a-z]*|[,;:(—–] ?| - |(?-u:\b)(?:and|but|so|also|please|just|then|now|ok|okay) )",
        r"(?:never|always|do not|don't|dont|avoid|make sure|be sure|use only|only [a-z]+ |remember|stop [a-z]+ing",
        r"|refrain|stick to|call me|whenever|(?:every|each) time you)|(?-u:\b)(?:",
        r"from now on|from here on|going forward|in future|at all times|under no circumstances|off[ -]limits",
        r"|(?:must|should|shall|you're to|are to) (?:not|never|always|only)|mustn't|(?:you|we) must|not allowed|forbidden",
        r"|(?:i|we) (?:prefer|never want|always want|don't want|do not want)|you to (?:never|always|only)|(?:rules?|important):",
        // Spanish, Portuguese, French, Italian
        r"|nunca|no uses|a partir de ahora|jamais|não use|a partir de agora|désormais|non usare|d'ora in poi",
        // German, Dutch, Polish, Turkish, Indonesian, Vietnamese
        r"|niemals|ab jetzt|ab sofort|auf keinen fall|nooit|nigdy|asla|jangan|không bao giờ)|đừng",
        // Russian and Ukrainian
        r"|никогда|нельзя|обязательно|не используй|ніколи",
        // Chinese
        r"|不要|不得|不准|不许|不許|别用|別用|禁止|必须|必須|务必|務必|一定要|一律|今后|今後|记住|記住|切勿|请勿|請勿|绝不|絕不|只用",
        // Japanese and Korean
        r"|必ず|決して|ないで|반드시|지 마|앞으로",
    ))
});

static LIKELY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:^[^a-z]*|[,;:] |please )(?:keep|ensure|prefer|leave|no [a-z]+s(?-u:\b))|(?-u:\b)(?:",
        r"must|shouldn't|(?:we|you) (?:never|always|don't|do not|only)|in the future|only use|only ever|allergic",
        r"|instead|no longer|switch to|(?:is|are) (?:fine|ok|okay|allowed) (?:now|after all)",
        r"|siempre|jamás|sempre|toujours|ne [a-zéè]+ pas|mai|nie|immer|altijd|zawsze|her zaman|selalu|luôn)(?:$|[^a-z])",
        r"|всегда|завжди|不能|永远|永遠|始终|始終|总是|總是|每次|以后|以後|记得|記得|只能|常に|絶対|항상|절대|دائما|أبدا|हमेशा|कभी",
    ))
});

/// Takes back what was said before, without having to name it.
static RETRACTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:scratch|strike|forget|ignore|disregard|drop|never ?mind) (?:that|what i|my (?:earlier|previous|last))",
        r"|changed my mind|take (?:that|it) back|second thoughts?|(?:that|earlier|previous) (?:rule|restriction|instruction)",
        r"|olvida lo|oublie ce|vergiss|забудь|算了|撤回|刚才说的|剛才說的",
    ))
});

/// Changes what was said before about whatever the message names.
static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u:\b)(?:actually|instead|no longer|any ?more|after all|except|exception|lift|lifted|correction|update:|switch",
        r"|change|changed|fine|okay to|ok to|allowed|you (?:can|may)|feel free|go ahead|forget|ignore|[a-z]+ now",
        r"|ya no|puedes|peux|darfst|kannst|doch)(?-u:\b)|можно|больше не|可以|改成|改用|不用|其实|其實|いいです|構いません",
    ))
});

const COMMON_WORDS: &str = "about actua after again all also alway and any are avoid befor but can could does don dont each \
    even ever every for forwa from going have here how into its just like make more must need never not now okay one only \
    our out pleas remem shoul some sure than thank that the their them then there these they thing this use using want was \
    what when where which will with witho would yes you your";

impl Rules {
    /// The rules that `message` states. Where they are too many, the surest are kept.
    pub(crate) fn of(message: &str) -> Option<Self> {
        let is_short = message.len() <= LONGEST_RULE_BYTES;
        let mut is_fenced = false;
        let lines = message.lines().filter(|line| {
            is_fenced ^= line.trim_start().starts_with("```");
            !is_fenced && (is_short || is_prose(line))
        });
        let mut seen = HashSet::new();
        let candidates =
            lines.flat_map(sentences).filter(|it| it.len() <= LONGEST_RULE_BYTES && seen.insert(*it));
        let found: Vec<_> =
            candidates.filter_map(|sentence| Some((certainty(sentence)?, sentence))).collect();

        let mut by_certainty: Vec<usize> = (0..found.len()).collect();
        by_certainty.sort_by_key(|index| std::cmp::Reverse(found[*index].0));
        let (certainty, mut bytes) = (found[*by_certainty.first()?].0, 0);
        by_certainty.retain(|index| {
            bytes += found[*index].1.len();
            bytes <= RULES_BYTES
        });
        by_certainty.sort_unstable();
        Some(Self {
            certainty,
            sentences: by_certainty.iter().map(|index| found[*index].1.to_owned()).collect(),
        })
    }
}

fn certainty(sentence: &str) -> Option<Certainty> {
    let lower = lowercase(sentence);
    let is_question = lower.ends_with(['?', '？'])
        && !["can you", "could you", "please"].iter().any(|it| lower.contains(it));
    if is_question || !(FIRM.is_match(&lower) || LIKELY.is_match(&lower)) {
        return None;
    }
    let plain = IDIOM.replace_all(&lower, "x");
    if FIRM.is_match(&plain) {
        Some(Certainty::Firm)
    } else {
        LIKELY.is_match(&plain).then_some(Certainty::Likely)
    }
}

/// How a later message bears on a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Bearing {
    /// It is on the same subject.
    Related,
    /// It also has the words of a change.
    Changes,
}

/// A message, ready to be compared with the rules before it.
pub(crate) struct LaterMessage {
    stems: HashSet<String>,
    has_rules: bool,
    speaks_of_change: bool,
    is_retraction: bool,
}

impl LaterMessage {
    pub(crate) fn new(text: &str, has_rules: bool) -> Self {
        let lower = lowercase(text);
        let is_retraction = RETRACTION.is_match(&lower);
        let speaks_of_change = is_retraction || CHANGE.is_match(&lower);
        Self { stems: stems(&lower).map(str::to_owned).collect(), has_rules, speaks_of_change, is_retraction }
    }

    /// What it does to `rules`. A retraction that names nothing is about the latest ones.
    pub(crate) fn bearing_on(&self, rules: &Rules, are_latest: bool) -> Option<Bearing> {
        let on_sentence = |sentence: &String| {
            let lower = lowercase(sentence);
            let (shared, all) = stems(&lower).fold((0, 0), |(shared, all), stem| {
                (shared + usize::from(self.stems.contains(stem)), all + 1)
            });
            // A word or two in common says little of a long rule.
            let is_near = shared > 0 && shared * 6 >= all;
            let is_related = is_near && (self.has_rules || shared * 2 >= all);
            if is_near && self.speaks_of_change {
                Some(Bearing::Changes)
            } else {
                is_related.then_some(Bearing::Related)
            }
        };
        let retracted = (self.is_retraction && are_latest).then_some(Bearing::Changes);
        retracted.or_else(|| rules.sentences.iter().filter_map(on_sentence).max())
    }
}

fn lowercase(text: &str) -> String {
    text.to_lowercase().replace('’', "'")
}

/// The starts of the words that say what `lower` is about. A script without spaces gives each pair of characters.
fn stems(lower: &str) -> impl Iterator<Item = &str> {
    static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| COMMON_WORDS.split(' ').collect());
    fn start(word: &str, chars: usize) -> &str {
        word.char_indices().nth(chars).map_or(word, |(at, _)| &word[..at])
    }
    let is_unspaced = |c: char| c >= '\u{2E80}' && c.is_alphabetic();
    let words =
        lower.split(move |c: char| !c.is_alphanumeric() || is_unspaced(c)).filter(|word| word.len() >= 3);
    let pairs =
        lower.char_indices().filter(move |(_, c)| is_unspaced(*c)).map(|(at, _)| start(&lower[at..], 2));
    let words = words.map(|word| start(word, STEM_CHARS)).filter(|stem| !COMMON.contains(stem));
    let words = words.map(|stem| stem.strip_suffix('s').unwrap_or(stem));
    words.chain(pairs.filter(move |pair| pair.chars().all(is_unspaced)))
}
