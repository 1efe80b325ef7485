//! What makes two wordings of one thing comparable: stems, and the words that any sentence has.
//!
//! The search index holds stems, so a change to [`stem`] needs a migration that drops it.

use std::collections::HashSet;
use std::sync::LazyLock;

/// In scripts without spaces, a pair of characters stands for a word.
static FILLER: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about after again all also am an and any are as at be because been before being both but by can could did \
     do does doing don done each for from had has have he her here him his how i if in into is it its just ll me \
     more most much my no not now of on once only or other our out over re s she should so some still such t than \
     that the their them then there these they this those through to too up us ve very was we were what when where \
     which while who whom whose why will with would you your \
     der die das den dem ein eine und ist nicht mit von zu wie wir ich fur auf \
     el la los las le les un une una de del des du en et est es que qui por para pour con avec dans como \
     как что это на не для по из \
     什么 怎么 如何 可以 一个 一下 没有 需要 使用 现在 今天 为什 哪个 哪里 多少 知道 谢谢 今日 \
     니다 습니 합니 입니 세요 하세 주세 나요 에서 으로 하는 어떻 떻게 무엇"
        .split_whitespace()
        .collect()
});

/// Whether `word`, in lower case, holds a sentence together and says nothing of its subject.
pub fn is_filler(word: &str) -> bool {
    FILLER.contains(word)
}

/// Enough English stemming for `retries`, `retried` and `retrying` to meet `retry`. `word` is in lower case.
pub fn stem(word: &str) -> &str {
    fn strip<'a>(word: &'a str, endings: &[&str]) -> &'a str {
        endings
            .iter()
            .filter_map(|ending| word.strip_suffix(ending))
            .find(|stem| stem.len() >= 3)
            .unwrap_or(word)
    }
    let singular = if word.ends_with("ss") || word.ends_with("us") { word } else { strip(word, &["s"]) };
    let root = strip(strip(singular, &["ing", "ed", "e"]), &["y", "i"]);
    match root.as_bytes() {
        [_, _, .., a, b] if a == b && b.is_ascii_lowercase() => &root[..root.len() - 1],
        _ => root,
    }
}
