//! `pleat read`.

use std::num::NonZeroUsize;

use pleat_context::Handle;
use pleat_context::archive::{Page, Paging, Place};

use crate::error::Result;
use crate::flags::ArchiveFlags;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The handle of an item, a folded span or an artifact
    handle: Handle,

    /// The line to start at
    #[arg(long, value_name = "N", default_value = "1")]
    line: NonZeroUsize,

    /// Bytes to skip from the start of that line
    #[arg(long, value_name = "N", default_value = "0")]
    offset: usize,

    /// The most lines to print
    #[arg(long, value_name = "N", default_value = "200")]
    lines: NonZeroUsize,

    /// The most bytes to print
    #[arg(long, value_name = "N", default_value = "8000")]
    bytes: NonZeroUsize,

    /// Print an item with this many items before and after it, shortening long ones
    #[arg(long, value_name = "N", default_value = "0", conflicts_with_all = ["all", "raw"])]
    around: usize,

    /// Print the whole text, exactly
    #[arg(long, conflicts_with_all = ["line", "offset", "lines", "bytes"])]
    all: bool,

    /// Print the whole item as the client sent it, images included; for a span, an array of its items
    #[arg(long, conflicts_with_all = ["line", "offset", "lines", "bytes"])]
    raw: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    archive: ArchiveFlags,
}

pub(crate) fn run(args: Args) -> Result {
    let archive = args.archive.open()?;
    if args.raw {
        return output::bytes(archive.json(&args.handle)?.as_bytes());
    }
    let (lines, bytes) =
        if args.all { (usize::MAX, usize::MAX) } else { (args.lines.get(), args.bytes.get()) };
    let paging = Paging::new().line(args.line.get()).offset(args.offset).lines(lines).bytes(bytes);
    let page = archive.read(&args.handle, paging.around(args.around))?;
    match args {
        Args { json: true, .. } => output::json(&page),
        Args { all: true, .. } => output::bytes(page.text.as_bytes()),
        _ => print(&page),
    }
}

/// The text, and for a part of it a note on where that part lies.
pub(super) fn print(Page { text, start, last_line, total_lines, total_bytes, next, .. }: &Page) -> Result {
    output::stored(text)?;
    let more = match next {
        None => String::new(),
        Some(Place { line, offset: 0, .. }) => format!("; go on with --line {line}"),
        Some(Place { line, offset, .. }) => format!("; go on with --line {line} --offset {offset}"),
    };
    if text.len() < *total_bytes {
        output::note(format_args!("[lines {} to {last_line} of {total_lines}{more}]", start.line));
    }
    Ok(())
}
