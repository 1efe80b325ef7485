//! `pleat search`.

use std::num::NonZeroUsize;
use std::path::Path;

use clap::builder::NonEmptyStringValueParser;
use jiff::tz::TimeZone;
use pleat_context::archive::{Hit, SearchOptions};
use pleat_context::internal::{first_line, folder_name, parse_duration, system_time};
use pleat_context::{Handle, Role, Timestamp};

use crate::error::Result;
use crate::flags::ArchiveFlags;
use crate::output;

const TITLE_WIDTH: usize = 60;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A question, a name or a line. Punctuation in it is just text
    #[arg(allow_hyphen_values = true)]
    query: String,

    /// The rest of a query that was not quoted
    #[arg(hide = true)]
    words: Vec<String>,

    /// Search this conversation alone [default: all]
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,

    /// Search the conversation that has this handle, and those that it was resumed from
    #[arg(long, conflicts_with = "conversation")]
    handle: Option<Handle>,

    /// Take only what was written since a date (2026-01-31, UTC), or within an age (7d)
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,

    /// Take only one project: its folder, such as `.`, or the name of that
    #[arg(long, value_name = "FOLDER", value_parser = NonEmptyStringValueParser::new())]
    project: Option<String>,

    /// Take only the items of one role
    #[arg(long)]
    role: Option<RoleName>,

    /// The most hits to print
    #[arg(long, value_name = "N", default_value = "10")]
    limit: NonZeroUsize,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    archive: ArchiveFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoleName {
    User,
    Assistant,
    Tool,
}

pub(crate) fn run(args: Args) -> Result {
    let archive = args.archive.open()?;
    let mut options = SearchOptions::new().limit(args.limit.get());
    options = args.since.into_iter().fold(options, SearchOptions::since);
    options = args.project.map(as_stored).as_deref().into_iter().fold(options, SearchOptions::project);
    options = args.role.map(Role::from).into_iter().fold(options, SearchOptions::role);
    let options = match (&args.conversation, &args.handle) {
        (Some(name), _) => options.conversation(&archive.resolve(Some(name))?),
        (None, Some(handle)) => options.around(handle),
        (None, None) => options,
    };
    let hits = archive.search(&[vec![args.query], args.words].concat().join(" "), &options)?;
    if args.json {
        return output::json(&hits);
    }
    if hits.is_empty() {
        output::note("nothing matches");
    }
    hits.iter().try_for_each(print)
}

fn print(Hit { handle, conversation, title, project, at, role, line, excerpt, .. }: &Hit) -> Result {
    let role = role.map_or("artifact", Role::as_str);
    let project = project.as_deref().map(|folder| format!("{}: ", folder_name(folder))).unwrap_or_default();
    let about = first_line(&format!("{project}{title}"), TITLE_WIDTH);
    output::line(
        format!("{handle}  {role}, line {line}, in {conversation}  {:.10}  {about}", output::utc(*at))
            .trim_end(),
    )?;
    output::stored(&format!("    {excerpt}\n"))
}

impl From<RoleName> for Role {
    fn from(name: RoleName) -> Self {
        match name {
            RoleName::User => Self::User,
            RoleName::Assistant => Self::Assistant,
            RoleName::Tool => Self::Tool,
        }
    }
}

/// A relative path is made absolute, and a bare name is left as it is.
fn as_stored(project: String) -> String {
    let path = Path::new(&project);
    let is_relative_path = path.is_relative() && path.file_name().is_none_or(|name| name != path);
    let absolute = is_relative_path.then(|| path.canonicalize().ok()).flatten();
    absolute.map_or(project, |path| path.to_string_lossy().into_owned())
}

fn parse_time(text: &str) -> std::result::Result<Timestamp, String> {
    if let Ok(age) = parse_duration(text) {
        return Ok(Timestamp(system_time().0.saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX))));
    }
    let time = text.parse().or_else(|_| TimeZone::UTC.to_timestamp(text.parse()?));
    let time = time.map_err(|_| "give a date such as 2026-01-31, or an age such as 7d")?;
    Ok(Timestamp(time.as_millisecond()))
}
