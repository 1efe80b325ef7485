//! Edits of the parts of an item.

use super::identity::identity;
use super::parts::{self, CALL, RESULT, SIGNATURE};
use super::spelling::{EitherSpelling, is_spelling_of};
use super::{Gemini, results};
use crate::Digest;
use crate::dialect::format::{ContentFormat, MarkFormat};
use crate::dialect::marks::Mark;
use crate::history::item::Item;
use crate::history::message::{Media, Role};
use crate::wire::json::{self, Json, Object, array, quote};

impl ContentFormat for Gemini {
    fn identity(&self, item: Json<'_>) -> Digest {
        identity(item)
    }

    fn text_message(&self, role: Role, text: &str) -> String {
        let role = if role == Role::Assistant { "model" } else { "user" };
        format!(r#"{{"role":"{role}","parts":[{}]}}"#, parts::text_part(text))
    }

    /// Results come before all else.
    fn joined(&self, first: &Item, second: &Item) -> String {
        let mut parts = [first, second].map(|item| item.json().object().list("parts")).concat();
        parts.sort_by_cached_key(|part| part.object().field(RESULT).is_none());
        with_parts(second, parts)
    }

    fn with_text_after(&self, item: &Item, text: &str) -> String {
        parts::with_text_after(&item.json().object(), text)
    }

    fn with_media_of(&self, item: &Item, lender: &Item) -> String {
        let mut media = lender.json().object().list("parts");
        media.retain(|part| parts::media(&part.object()).is_some());
        with_parts(item, [item.json().object().list("parts"), media].concat())
    }

    fn replace_texts(&self, item: &Item, replace: &mut dyn FnMut(&str) -> Option<String>) -> Option<String> {
        parts::map(&item.json().object(), |part| {
            Some(part.with("text", &quote(&replace(&parts::text(part)?)?)))
        })
    }

    fn replace_media(
        &self,
        item: &Item,
        replace: &mut dyn FnMut(&Media) -> Option<String>,
    ) -> Option<String> {
        parts::map(&item.json().object(), |part| match part.field(RESULT) {
            Some(result) => {
                Some(part.with_field(RESULT, &results::replace_media(&result.object(), replace)?))
            }
            None => {
                let stub = parts::text_part(&replace(&parts::media(part)?)?);
                // An image that the model made is signed, and a signature stays in its place.
                let signature = part.field(SIGNATURE).map(Json::raw);
                Some(Json::trusted(&stub).object().edited(&[(part.spelling(SIGNATURE), signature)]))
            }
        })
    }

    fn replace_strings(&self, item: &Item, change: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        let in_data = |holder: &Object<'_>, name: &str| {
            let changed = json::map_strings(holder.get(name)?, "", &mut |_, text| change(text))?;
            Some(holder.with(name, &changed))
        };
        parts::map(&item.json().object(), |part| {
            if let Some(call) = part.field(CALL) {
                return Some(part.with_field(CALL, &in_data(&call.object(), "args")?));
            } else if let Some(result) = part.field(RESULT) {
                return Some(part.with_field(RESULT, &in_data(&result.object(), "response")?));
            }
            json::map_strings(Json::trusted(&part.edited(&[])), "", &mut |name, text| {
                change(text).filter(|_| !NOT_WORDS.iter().any(|field| is_spelling_of(name, field)))
            })
        })
    }

    fn without_thinking(&self, item: &Item) -> Option<String> {
        let mut parts = item.json().object().list("parts");
        parts.retain(|part| !parts::is_thought(&part.object()));
        (!parts.is_empty()).then(|| with_parts(item, parts))
    }

    /// No turn has to open with thinking.
    fn with_thinking_of(&self, item: &Item, _lender: &Item) -> String {
        item.raw().to_owned()
    }
}

/// The strings of a part that nobody wrote.
const NOT_WORDS: [&str; 8] =
    [SIGNATURE, "data", "fileUri", "id", "language", "mimeType", "outcome", "toolType"];

fn with_parts(item: &Item, parts: Vec<Json<'_>>) -> String {
    item.json().object().with("parts", &array(parts.into_iter().map(Json::raw)))
}

/// The cache needs no marks.
impl MarkFormat for Gemini {
    fn marks<'a>(&self, _item: Json<'a>) -> Vec<Mark<'a>> {
        Vec::new()
    }

    fn without_marks(&self, _item: &Item) -> Option<String> {
        None
    }

    fn with_marks(&self, item: &Item, _marks: &[Mark<'_>]) -> String {
        item.raw().to_owned()
    }
}
