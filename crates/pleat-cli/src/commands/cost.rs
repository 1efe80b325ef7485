//! `pleat cost`.

use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};
use pleat_context::Timestamp;
use pleat_context::archive::{CostGrouping, CostOptions, CostReport, CostRow, Totals};
use pleat_context::internal::parse_duration;
use pleat_page::{Row, Table, dollars, saving, spending};

use crate::error::Result;
use crate::flags::ArchiveFlags;
use crate::{layout, output};

const NAME_WIDTH: usize = 60;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to give a row to
    #[arg(long, value_name = "WHAT", default_value = "day")]
    by: Grouping,

    /// Where to begin: `today`, `yesterday`, a date such as 2026-01-31, or a length of time such as 7d [default: all]
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| start(text, &ZonedDateTime::now()))]
    since: Option<Timestamp>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    archive: ArchiveFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Day,
    Project,
    Model,
    Conversation,
}

pub(crate) fn run(args: Args) -> Result {
    let (by, heading) = match args.by {
        Grouping::Day => (CostGrouping::Day, "day"),
        Grouping::Project => (CostGrouping::Project, "project"),
        Grouping::Model => (CostGrouping::Model, "model"),
        Grouping::Conversation => (CostGrouping::Conversation, "conversation"),
    };
    let options = args.since.into_iter().fold(CostOptions::new().by(by).local_days(), CostOptions::since);
    let report = args.archive.open()?.costs(&options)?;
    if args.json {
        return output::json(&report);
    } else if report.rows.is_empty() {
        output::note(format_args!("the store has no calls{}", args.since.map_or("", |_| " since then")));
        return Ok(());
    }
    let tables = [Some(rows(heading, &report)), causes(&report.total)];
    let parts =
        tables.iter().flatten().map(layout::table).chain([layout::bullets(&spending::notes(&report.total))]);
    output::line(parts.collect::<Vec<_>>().join("\n\n"))
}

/// The time that `text` names. A day begins at midnight in the time zone of `now`.
fn start(text: &str, now: &ZonedDateTime) -> Result<Timestamp, String> {
    let day = match text {
        "today" => Ok(now.date()),
        "yesterday" => now.date().checked_sub(1.day()),
        _ => Date::strptime("%F", text),
    };
    let time = |time: &ZonedDateTime| Timestamp(time.timestamp().as_millisecond());
    let midnight =
        day.and_then(|day| day.to_zoned_datetime(now.time_zone().clone())).map(|midnight| time(&midnight));
    midnight.or_else(|_| parse_duration(text).map(|length| time(now) - length)).map_err(|_| {
        "expected `today`, `yesterday`, a date such as 2026-01-31, or a length of time such as 7d".to_owned()
    })
}

fn rows(heading: &str, report: &CostReport) -> Table {
    let name = |row: &CostRow| match &row.title {
        _ if row.key.is_empty() => "unknown".to_owned(),
        Some(title) => layout::cell(&format!("{}  {title}", row.key), NAME_WIDTH),
        None => layout::cell(&row.key, usize::MAX),
    };
    let parts = spending::parts(&report.total.cost_parts).map(|(name, _)| name);
    let columns =
        [heading, "calls", "cost"].into_iter().chain(parts).chain(["saving", "dearest cache break"]);
    let columns: Vec<_> = columns.map(str::to_owned).collect();
    let total = (report.rows.len() > 1).then(|| row("total".to_owned(), &report.total));
    let rows = report.rows.iter().map(|own| row(name(own), &own.totals)).chain(total).collect();
    Table { word_columns: vec![columns.len() - 1], columns, rows }
}

fn row(name: String, totals: &Totals) -> Row {
    let mut cells = vec![name, totals.calls.to_string(), totals.cost.map_or("unknown".to_owned(), dollars)];
    if let Some(saved) = totals.saving {
        cells.extend(spending::parts(&totals.cost_parts).map(|(_, cost)| dollars(cost)));
        cells.push(saving(saved));
        cells.extend(
            spending::causes(&totals.cost_parts).first().map(|(cause, _)| cause.describe().to_owned()),
        );
    }
    Row { cells, bar: None }
}

fn causes(totals: &Totals) -> Option<Table> {
    let causes = spending::causes(&totals.cost_parts).into_iter();
    let rows = causes
        .map(|(cause, cost)| Row { cells: vec![cause.describe().to_owned(), dollars(cost)], bar: None });
    let columns = ["cache breaks, by cause", "cost"].map(str::to_owned).into();
    Some(Table { columns, word_columns: Vec::new(), rows: rows.collect() })
        .filter(|table| !table.rows.is_empty())
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

    #[test]
    fn a_day_begins_at_the_users_midnight() {
        let now = "2026-03-02T01:00Z"
            .parse::<jiff::Timestamp>()
            .unwrap()
            .to_zoned_datetime(TimeZone::fixed(offset(-8)));
        let starts =
            ["today", "yesterday", "2026-01-31", "2h"].map(|text| output::utc(start(text, &now).unwrap()));
        let expected =
            ["2026-03-01 08:00:00", "2026-02-28 08:00:00", "2026-01-31 08:00:00", "2026-03-01 23:00:00"];
        assert_eq!(starts, expected);
        assert!(["2026-02-30", "last week", "-1d", ""].iter().all(|text| start(text, &now).is_err()));
    }
}
