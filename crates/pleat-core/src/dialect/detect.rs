//! Tells a request's dialect from its content.

use super::Dialect;
use super::format::Clue;
use crate::wire::json::Json;
use crate::wire::request::{self, Request, RequestError};

/// The dialect of the request `body`.
///
/// Where several keep their history in the same place, the first clue that one of them claims decides. Later
/// dialects are asked first, and the earliest is left if none claims anything.
pub fn detect(body: &[u8]) -> Result<Dialect, RequestError> {
    let body = request::validate(body)?.object();
    let candidates: Vec<_> = Dialect::ALL
        .iter()
        .copied()
        .filter(|dialect| dialect.format().claims(Clue::History(&body)))
        .collect();
    let (&earliest, others) = candidates.split_first().ok_or(RequestError::UnknownShape)?;
    if others.is_empty() {
        return Ok(earliest);
    }

    let claimant = |clue: Clue<'_>| candidates.iter().copied().rfind(|dialect| dialect.format().claims(clue));
    let by_item = |(index, item): (usize, Json<'_>)| {
        let item = item.object();
        let by_block = |block: Json<'_>| claimant(Clue::BlockType(&block.object().text("type")));
        claimant(Clue::Item(index, &item)).or_else(|| item.elements("content").find_map(by_block))
    };
    let claimed = claimant(Clue::Fields(&body))
        .or_else(|| body.elements(earliest.history_field()).enumerate().find_map(by_item))
        .or_else(|| claimant(Clue::Model(&body.text("model"))));
    Ok(claimed.unwrap_or(earliest))
}

/// Refuses a request that only looks like one of its dialect.
pub fn refuse_foreign(request: &Request) -> Result<(), RequestError> {
    let sign = request.envelope().dialect().format().sign_of_a_foreign_format(request);
    sign.map(RequestError::ForeignFormat).map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_is_known_by_what_only_it_has() {
        let cases = [
            (r#"{"input":"hi"}"#, Dialect::Responses),
            (r#"{"system":"s","messages":[]}"#, Dialect::Messages),
            (r#"{"messages":[{"role":"user","content":[{"type":"tool_result"}]}]}"#, Dialect::Messages),
            (r#"{"model":"claude-x","messages":[{"role":"user","content":"hi"}]}"#, Dialect::Messages),
            (r#"{"model":"claude-x","messages":[{"role":"system","content":"s"}]}"#, Dialect::Chat),
            (r#"{"messages":[{"role":"user","content":"hi"}]}"#, Dialect::Chat),
        ];
        for (body, dialect) in cases {
            assert_eq!(detect(body.as_bytes()).unwrap(), dialect, "{body}");
        }
        assert!(matches!(detect(br#"{"prompt":"hi"}"#), Err(RequestError::UnknownShape)));
    }
}
