//! A content block of the Messages dialect, borrowed from the log until the request is written.

use std::borrow::Cow;

use pleat_core::wire::json::{Json, quote};

use super::write;
use crate::Skip;
use crate::native::fields::is_blank;

/// What a block means for the request's validity.
pub(crate) enum BlockKind<'a> {
    Plain,
    Thinking,
    Call(Cow<'a, str>),
    Result(Cow<'a, str>),
    /// A call that the provider runs, whose result is in the same reply.
    ServerCall(Cow<'a, str>),
    ServerResult(Cow<'a, str>),
}

/// How a block is written. Every `Json` keeps the bytes that the log has.
pub(crate) enum BlockForm<'a> {
    /// Logged in the provider's own form.
    Logged(Json<'a>),
    Text(Json<'a>),
    Composed(String),
    Image {
        media_type: Json<'a>,
        data: Json<'a>,
    },
    Thinking {
        text: Json<'a>,
        signature: Json<'a>,
    },
    RedactedThinking(Json<'a>),
    Call {
        name: Json<'a>,
        input: Option<Json<'a>>,
    },
    Result {
        content: Vec<Block<'a>>,
        is_error: bool,
    },
}

pub(crate) struct Block<'a> {
    pub(crate) kind: BlockKind<'a>,
    pub(crate) form: BlockForm<'a>,
    pub(crate) line: usize,
}

impl<'a> Block<'a> {
    pub(crate) fn plain(form: BlockForm<'a>, line: usize) -> Self {
        Self { kind: BlockKind::Plain, form, line }
    }

    /// A text block of the JSON string `text`, unless a provider would refuse it.
    pub(crate) fn text(text: Option<Json<'a>>, line: usize) -> Result<Self, Skip> {
        let text = text.filter(|&text| !is_blank(text)).ok_or(Skip::Empty)?;
        Ok(Self::plain(BlockForm::Text(text), line))
    }

    /// A call of the tool whose name is the JSON string `name`.
    pub(crate) fn call(id: Cow<'a, str>, name: Json<'a>, input: Option<Json<'a>>, line: usize) -> Self {
        let form = BlockForm::Call { name, input: input.filter(|input| input.is_object()) };
        Self { kind: BlockKind::Call(id), form, line }
    }

    /// The id of the call that it makes or answers.
    pub(crate) fn call_id(&self) -> Option<&str> {
        match &self.kind {
            BlockKind::Call(id) | BlockKind::Result(id) => Some(id),
            _ => None,
        }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        let id = self.call_id().unwrap_or_default();
        match &self.form {
            BlockForm::Logged(json) => self.write_logged(*json, out),
            BlockForm::Text(text) => write(out, &[r#"{"type":"text","text":"#, text.raw(), "}"]),
            BlockForm::Composed(text) => write(out, &[r#"{"type":"text","text":"#, &quote(text), "}"]),
            BlockForm::Image { media_type, data } => {
                write(out, &[r#"{"type":"image","source":{"type":"base64","media_type":"#, media_type.raw()]);
                write(out, &[r#","data":"#, data.raw(), "}}"]);
            }
            BlockForm::Thinking { text, signature } => {
                write(out, &[r#"{"type":"thinking","thinking":"#, text.raw()]);
                write(out, &[r#","signature":"#, signature.raw(), "}"]);
            }
            BlockForm::RedactedThinking(data) => {
                write(out, &[r#"{"type":"redacted_thinking","data":"#, data.raw(), "}"])
            }
            BlockForm::Call { name, input } => {
                write(out, &[r#"{"type":"tool_use","id":"#, &quote(id), r#","name":"#, name.raw()]);
                write(out, &[r#","input":"#, input.map_or("{}", Json::raw), "}"]);
            }
            BlockForm::Result { content, is_error } => {
                write(out, &[r#"{"type":"tool_result","tool_use_id":"#, &quote(id), r#","content":"#]);
                write_list(content, out);
                write(out, &[r#","is_error":"#, if *is_error { "true" } else { "false" }, "}"]);
            }
        }
    }

    /// Writes the logged bytes, with another id if the call had to be given one.
    fn write_logged(&self, json: Json<'a>, out: &mut Vec<u8>) {
        let (key, id) = match &self.kind {
            BlockKind::Call(Cow::Owned(id)) => ("id", id),
            BlockKind::Result(Cow::Owned(id)) => ("tool_use_id", id),
            _ => return write(out, &[json.raw()]),
        };
        write(out, &[&json.object().with(key, &quote(id))]);
    }
}

pub(crate) fn write_list(blocks: &[Block<'_>], out: &mut Vec<u8>) {
    out.push(b'[');
    for (index, block) in blocks.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        block.write(out);
    }
    out.push(b']');
}
