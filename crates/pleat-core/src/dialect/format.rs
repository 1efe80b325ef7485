//! What pleat must know of a wire format.
//!
//! Only [`TieFormat`] has defaults, so the compiler lists all that a new format lacks. No method assumes the name of a
//! field, that the model is named in the body, or that a stream is text.
//!
//! A method that makes or changes an item returns its raw JSON. Whatever it does not change keeps its bytes.

use std::ops::Range;

use serde_json::Value;

use super::api::{Provider, Route};
use super::edit::Replacement;
use super::fields::Fields;
use super::head::Head;
use super::marks::Mark;
use super::ties::Ties;
use crate::history::item::{CallId, Item};
use crate::history::message::{Call, Media, Message, Part, Role, ToolEvent};
use crate::wire::json::{Json, Object};
use crate::wire::reply::{Decoder, ErrorKind, ReplyState};
use crate::wire::request::{Envelope, Request};
use crate::{Digest, Tokens, Usage};

/// One wire format. The trait is in parts, so that each file of a format's folder implements one.
///
/// A format that implements `typed::TypedBlocks` gets [`ContentFormat`], [`MarkFormat`] and [`HeadFormat`] with it.
pub(crate) trait WireFormat:
    ItemFormat + TieFormat + ContentFormat + MarkFormat + HeadFormat + RequestFormat + ReplyFormat
{
    /// The company whose format it is.
    fn provider(&self) -> &'static Provider;

    /// The path of an unstreamed call. Its first segment is the API's version, and `{model}` stands for the model.
    fn path(&self) -> &'static str;

    /// What a POST to `path` asks for, if that is one of this format's routes under any base.
    fn route(&self, path: &str) -> Option<Route>;

    /// Whether a base URL that names no route is most likely of a server of this format.
    fn claims_base_url(&self, host: &str, path: &str) -> bool;
}

/// Items: what they say, and how calls are answered.
pub(crate) trait ItemFormat {
    /// What its providers demand of a history.
    fn rules(&self) -> HistoryRules;

    /// Refuses an object that cannot be an item, and says why.
    fn check_shape(&self, item: &Object<'_>) -> Result<(), &'static str>;

    /// The item's content. Unknown parts are read as [`Part::Other`].
    fn read(&self, item: &Object<'_>) -> Message;

    /// What an item of the system role sets, if it does more than remind. The text's hash is stored.
    fn setting(&self, item: &Item) -> Option<String>;

    /// The tools that `item` loads or annotates, and the calls in it that the provider made to an MCP server.
    fn tool_events(&self, item: &Item) -> Vec<ToolEvent>;

    /// Whether `item`, a part of a reply to a request that offered hosted tools, may have used one.
    fn may_use_hosted_tool(&self, item: &Item) -> bool;

    /// What `media` takes. Where the provider's models differ, as the dearer ones count it.
    fn media_tokens(&self, media: &Media) -> Tokens;

    /// The answer to the function call `call_id`, as an item of its own. Where results pair by name, that is the name.
    fn tool_result(&self, call_id: &str, text: &str) -> String;

    /// The answer to the `call` of `caller`, as an item of its own, if that type of call takes text.
    fn result_for(&self, caller: &Item, call: &Call, text: &str) -> Option<String>;

    /// `item` with its results replaced. `next` is asked once for each result, in the order of [`Self::read`].
    /// `None` if nothing changed.
    fn replace_results(&self, item: &Item, next: &mut dyn FnMut() -> Option<Replacement>) -> Option<String>;
}

/// What ties items to each other beyond calls and results, and how to loosen it. The defaults are for a format that
/// has no such ties.
pub(crate) trait TieFormat {
    /// The ties of `item`.
    fn ties(&self, _item: &Object<'_>) -> Ties {
        Ties::default()
    }

    /// `item` without its citations. `None` if it has none.
    fn without_citations(&self, _item: &Item) -> Option<String> {
        None
    }

    /// `item` without its answers to `calls`, which are not all that it holds. `None` if it cannot be taken apart.
    fn without_results(&self, _item: &Item, _calls: &[CallId]) -> Option<String> {
        None
    }

    /// The provider's own summary of all that came before, as an item of its own, if the reply `item` holds one.
    fn server_summary(&self, _item: &Item) -> Option<String> {
        None
    }

    /// Whether `item` may not stand next to another of its type.
    fn refuses_a_like_neighbour(&self, _item: &Item) -> bool {
        false
    }
}

/// What the providers of a format demand of a history.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HistoryRules {
    /// Some servers refuse two user messages in a row.
    pub(crate) roles_must_alternate: bool,
    /// The results of parallel calls share one item.
    pub(crate) batches_results: bool,
    /// A result names its tool, and neither it nor its call needs an id.
    pub(crate) pairs_by_name: bool,
    /// Thinking may be bound to the history before it.
    pub(crate) signs_thinking: bool,
    /// Half of a surrogate pair is refused.
    pub(crate) refuses_lone_surrogates: bool,
    /// No system item may come before the first user message.
    pub(crate) opens_with_user_turn: bool,
}

/// The text, media and thinking within an item. The `replace_` methods return `None` if they changed nothing.
pub(crate) trait ContentFormat {
    /// A hash of what the provider reads, not of how the client spelled it or where it put cache marks.
    /// Chains are built from these, so it is part of the stored format.
    fn identity(&self, item: Json<'_>) -> Digest;

    /// A message of plain text.
    fn text_message(&self, role: Role, text: &str) -> String;

    /// One message with the content of `first` and then of `second`, and the other fields of `second`.
    fn joined(&self, first: &Item, second: &Item) -> String;

    /// The message `item` with `text` after its content.
    fn with_text_after(&self, item: &Item, text: &str) -> String;

    /// The message `item` with the images and documents of the message `lender` after its content.
    fn with_media_of(&self, item: &Item, lender: &Item) -> String;

    /// `item` with each of its own texts replaced for which `replace` gives one.
    fn replace_texts(&self, item: &Item, replace: &mut dyn FnMut(&str) -> Option<String>) -> Option<String>;

    /// `item` with text in place of each piece of media, its results' too, for which `replace` gives any.
    fn replace_media(&self, item: &Item, replace: &mut dyn FnMut(&Media) -> Option<String>)
    -> Option<String>;

    /// `item` with `change` applied to its texts, results and arguments, and to no id, signature or encoded data.
    fn replace_strings(&self, item: &Item, change: &dyn Fn(&str) -> Option<String>) -> Option<String>;

    /// `item` without its signed thinking. `None` if nothing else is left of it.
    fn without_thinking(&self, item: &Item) -> Option<String>;

    /// `item`, opened with the thinking of `lender`.
    fn with_thinking_of(&self, item: &Item, lender: &Item) -> String;
}

/// Cache marks on items.
pub(crate) trait MarkFormat {
    /// The marks of `item`, in the order that the provider reads them.
    fn marks<'a>(&self, item: Json<'a>) -> Vec<Mark<'a>>;

    /// `item` without its marks. `None` if it has none.
    fn without_marks(&self, item: &Item) -> Option<String>;

    /// `item`, which has no marks, with `marks` at its end. Where it has too few places for them the earliest
    /// stay, since longer lifetimes come first.
    fn with_marks(&self, item: &Item, marks: &[Mark<'_>]) -> String;
}

/// The system prompt and the tools.
pub(crate) trait HeadFormat {
    /// The value of each field that may hold a system prompt. Their hash is stored, so their order is fixed.
    fn prompt_fields<'a>(&self, envelope: &'a Envelope) -> Vec<Option<Json<'a>>>;

    /// The value of each field that may hold tools or a response schema. Their order is fixed too.
    fn tool_fields<'a>(&self, envelope: &'a Envelope) -> Vec<Option<Json<'a>>>;

    /// The system prompt, where it is kept outside the items.
    fn prompt(&self, envelope: &Envelope) -> Vec<Part>;

    /// The definitions that the model is shown from the start.
    fn loaded_tools<'a>(&self, envelope: &'a Envelope) -> Vec<Json<'a>>;

    /// The names of the tools, those in a namespace as `namespace.name`.
    fn tool_names(&self, head: &Head) -> Vec<String>;

    /// `envelope` for a request that stands apart from the conversation: without tools, and without what steers them
    /// or caches a history. It `keeps_prompt` or not.
    fn standalone(&self, envelope: &Envelope, keeps_prompt: bool) -> Envelope;

    /// The name of each tool whose definition has MCP's annotations, and whether those say that it only reads.
    fn read_only_hints(&self, head: &Head) -> Vec<(String, bool)>;

    /// `envelope` without the credentials of remote tools. `None` if it has none.
    fn without_credentials(&self, envelope: &Envelope) -> Option<Envelope>;
}

/// A request apart from its items: how it is told from others, what it asks for, and what pleat adds to it.
pub(crate) trait RequestFormat {
    /// The name of the field that holds the history.
    fn history_field(&self) -> &'static str;

    /// Where `body` has its history. The bytes have not been validated.
    fn find_history(&self, body: &[u8]) -> Option<HistoryPlace>;

    /// Whether `clue` speaks for this format.
    fn claims(&self, clue: Clue<'_>) -> bool;

    /// What shows that `request`, which could be parsed in this format, is in one that pleat does not know.
    fn sign_of_a_foreign_format(&self, request: &Request) -> Option<&'static str>;

    /// What the body asks for, given its `items`.
    fn fields(&self, envelope: &Envelope, items: &[Item]) -> Fields;

    /// By what a request leaves part of its history with the provider, and how a client can send it all instead.
    fn advice_on_held_history(&self) -> &'static str;

    /// `envelope` with its output limit, if it has one, set to `limit`, and a thinking budget that stays below it.
    fn with_output_limit(&self, envelope: &Envelope, limit: Tokens) -> Envelope;

    /// `head` with `text` at the end of its system prompt, where it leaves the cached start alone.
    fn with_instructions(&self, head: &Head, text: &str) -> Head;

    /// The mark to put on the newest item, if the provider caches a history only then and allows one more.
    fn spare_mark(&self, envelope: &Envelope) -> Option<Mark<'static>>;

    /// A function tool, as an element of a request's list of tools.
    fn tool_definition(&self, name: &str, description: &str, schema: &Value) -> Value;

    /// `envelope` without whatever would make the reply something other than one plain text. It keeps the cache.
    fn text_only(&self, envelope: &Envelope) -> Envelope;

    /// Whether an instruction after an item of `role` must join that item, and cannot be a message of its own.
    fn instruction_joins(&self, role: Role) -> bool;

    /// An unstreamed request of one user message. It sets nothing that some model refuses, such as a temperature.
    fn prompt_request(&self, model: &str, prompt: &str, output_limit: Tokens) -> Value;
}

/// Where a body has its history.
pub(crate) enum HistoryPlace {
    /// In the array whose bracket is at this offset.
    Array(usize),
    /// In the value at `span`, which is short for an array of the one `item`.
    Shorthand { span: Range<usize>, item: Vec<u8> },
}

/// Something about a request that may tell its format, from the weightiest to the least.
#[derive(Clone, Copy)]
pub(crate) enum Clue<'a> {
    /// Where this body keeps its history. Only the formats that claim it are asked further.
    History(&'a Object<'a>),
    /// The other fields of this body.
    Fields(&'a Object<'a>),
    /// The item at this index, apart from its content.
    Item(usize, &'a Object<'a>),
    /// The type of a block of an item's content.
    BlockType(&'a str),
    /// The model's name.
    Model(&'a str),
}

/// Replies, streams and errors.
pub(crate) trait ReplyFormat {
    /// What takes apart a body that starts with `first_byte`, and was expected to be `streamed` or not.
    /// `None` if nothing can.
    fn decoder(&self, first_byte: u8, streamed: bool) -> Option<Box<dyn Decoder>>;

    /// The data of a stream's last event, where that is no JSON.
    fn end_marker(&self) -> Option<&'static [u8]>;

    /// Whether an event's data surely holds more of the content and nothing else, and so need not be parsed.
    fn is_plain_delta(&self, data: &str) -> bool;

    /// Reports to `state` what one event, or a whole reply, says. Usage and errors have been read before.
    fn read_reply(&self, value: &Value, state: &mut ReplyState);

    /// The usage in a reply, an event or a bare usage object, on top of what the same stream reported `earlier`.
    fn usage(&self, value: &Value, earlier: Usage) -> Usage;

    /// The assistant's part of a whole reply, as the items that go into the next request.
    fn reply_items(&self, reply: &Object<'_>) -> Vec<String>;

    /// The least that reads as a complete reply of `text`.
    fn text_reply(&self, text: &str) -> Value;

    /// An error, in the shape that the format's clients expect.
    fn error_body(&self, kind: ErrorKind, message: &str) -> Value;

    /// How the provider words an overflow. Clients match on it.
    fn overflow_wording(&self, used: Tokens, limit: Tokens) -> String;
}
