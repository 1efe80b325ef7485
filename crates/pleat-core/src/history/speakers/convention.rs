//! One row of the table: a mark that a client puts on text, and whose text that makes it.

use std::borrow::Cow;

use serde::Deserialize;

/// Whose words a piece of text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Speaker {
    /// The person, or one of several people.
    Person,
    /// Another agent.
    Agent,
    /// The client, in a passing notice.
    Client,
    /// The client, in text that holds until it is restated, such as a project's instructions.
    Instructions,
    /// A skill or a command's prompt that the client loaded.
    Skill,
    /// The client, in its own summary of earlier messages.
    Summary,
    /// Data that the client attached, such as a file or the output of a command that the person ran.
    Attachment,
    /// A tool that the agent called.
    Tool,
}

/// How a client marks one speaker's text.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "ConfiguredConvention")]
pub struct Convention {
    pub(super) speaker: Speaker,
    pub(super) mark: Mark,
}

pub(super) type Phrase = Cow<'static, str>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    /// An element with this name, at either end of a text.
    Tag(Phrase),
    /// Text from the first phrase to the second, or to its end if there is no second.
    Between(Phrase, Option<Phrase>),
    /// A text that is this phrase and no more.
    Only(Phrase),
    /// The same, as the first message of a history.
    First(Phrase),
    /// The text that follows one that starts with this phrase.
    After(Phrase),
    /// A text that starts with this phrase, and answers a command in fenced text.
    AfterCommand(Phrase),
    /// A message whose `name` field is this.
    Name(Phrase),
    /// The result of this tool.
    ResultOf(Phrase),
    /// The result of this tool, where that has one of the wrappings of the person's words.
    WrappedResultOf(Phrase),
    /// The person's words, between two phrases of the client's.
    Wrapped(Place, Phrase, Phrase),
}

/// Where a client's wrapping of the person's words is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// It is a whole text, or a whole note.
    Message,
    /// It is in the result of a tool that asks the person.
    Answer,
    /// It is in a result that opens with this phrase, since the person refused the call.
    Refusal(&'static str),
    /// It ends any result.
    Aside,
}

/// A `[speakers.NAME]` table of `pleat.toml`.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with a `speaker`, and a `tag`, `starts`, `name` or `result_of`"
)]
struct ConfiguredConvention {
    speaker: Speaker,
    tag: Option<String>,
    starts: Option<String>,
    ends: Option<String>,
    name: Option<String>,
    result_of: Option<String>,
}

impl TryFrom<ConfiguredConvention> for Convention {
    type Error = &'static str;

    fn try_from(given: ConfiguredConvention) -> Result<Self, Self::Error> {
        let ConfiguredConvention { speaker, tag, starts, ends, name, result_of } = given;
        if [&tag, &starts, &ends, &name, &result_of].into_iter().flatten().any(|mark| mark.trim().is_empty())
        {
            return Err("an empty mark would match every message");
        }
        let mark = match (tag, starts, ends, name, result_of) {
            (Some(tag), None, None, None, None) if tag.contains(['<', '>', ' ']) => {
                return Err("`tag` is the name alone, without `<` and `>`");
            }
            (Some(tag), None, None, None, None) => Mark::Tag(tag.into()),
            (None, Some(starts), ends, None, None) => {
                Mark::Between(starts.trim_start().to_owned().into(), ends.map(Cow::from))
            }
            (None, None, None, Some(name), None) => Mark::Name(name.into()),
            (None, None, None, None, Some(tool)) => Mark::ResultOf(tool.into()),
            (_, None, Some(_), ..) => return Err("`ends` needs `starts`"),
            _ => return Err("set exactly one of `tag`, `starts`, `name` and `result_of`"),
        };
        Ok(Self { speaker, mark })
    }
}
