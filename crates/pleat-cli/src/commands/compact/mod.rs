//! `pleat compact`.

mod account;

use std::fs;
use std::path::{self, Path, PathBuf};

use pleat_context::internal::{ASSUMED_WINDOW, model_facts};
use pleat_context::{Config, Dialect, Event, EventKind, PrepareOptions, Report};
use pleat_logs::{Format, Input, Skipped};
use serde::Serialize;

use super::assemble::trouble;
use crate::error::{CliError, Result};
use crate::flags::{self, EngineFlags};
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A request body, an array or JSON Lines of its items, or an agent's log. `-` is standard input
    file: PathBuf,

    /// The input's dialect [default: from its content]
    #[arg(long, value_parser = flags::dialect())]
    dialect: Option<Dialect>,

    /// The model whose window and rules apply [default: the one that the input names]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    /// Fold even if the request is small enough
    #[arg(long)]
    force: bool,

    /// What the summarizer should dwell on
    #[arg(long, value_name = "TEXT")]
    focus: Option<String>,

    /// Keep the history's item at this index whole, counting from 0. May be repeated
    #[arg(long = "pin", value_name = "INDEX")]
    pins: Vec<usize>,

    /// Store nothing, and ask no summarizer
    #[arg(long)]
    dry_run: bool,

    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    engine: EngineFlags,
}

/// What `--report` writes.
#[derive(Serialize)]
struct FullReport<'a> {
    #[serde(flatten)]
    report: &'a Report,
    format: Format,
    left_out: &'a Skipped,
    dry_run: bool,
}

pub(crate) fn run(args: Args) -> Result {
    // Whatever can be wrong is found before the store is opened, since opening it creates it.
    // No agent is running whose bill a narrative could be a share of.
    let unlimited = toml::toml! { summary_budget = 1.0 };
    let mut config = args.engine.config()?.with_defaults(&unlimited)?;
    let input =
        pleat_logs::read(&args.file, args.dialect).map_err(|error| CliError::in_file(&args.file, &error))?;
    args.check(&input, &config)?;
    let model = args.model.as_deref().or(input.model.as_deref()).unwrap_or_default();
    if config.sections().summarizer.model.is_none() && !model.is_empty() {
        config.set("summarizer.model", model)?;
    }
    let builder = args.engine.builder(&config)?.on_event(warn_of_trouble);

    let flags = &args.engine.store;
    let store = if args.dry_run { flags.open_existing(&config)? } else { flags.open(&config)? };
    super::import::warn_of_damage(&args.file, &input.skipped);
    let options = args.options(input.dialect, model).scope(&scope(&config, model));
    let prepared = builder.store(store).build()?.prepare_with(input.request(), &options)?;

    args.write_report(&prepared.report, &input)?;
    account::give(&prepared.report, &input.skipped, args.dry_run);
    output::bytes(&input.restore(&prepared.body))
}

/// A fold stays in force when the window grows, but whoever asks for a larger window wants to see more.
fn scope(config: &Config, model: &str) -> String {
    let window = config.settings_for(model).window.or(model_facts(model).window);
    format!("compact/{}", window.unwrap_or(ASSUMED_WINDOW).0)
}

/// Where `path` leads, whether or not there is a file yet.
fn resolved(path: &Path) -> Option<PathBuf> {
    let in_folder =
        || Some(path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder)
}

fn warn_of_trouble(event: &Event) {
    let warning = match &event.kind {
        EventKind::Assembly(event) => trouble(event),
        EventKind::SummaryFinished { failure, .. } => {
            failure.as_ref().map(|failure| format!("no new narrative: {failure}"))
        }
        _ => None,
    };
    warning.inspect(|warning| output::warn(warning));
}

impl Args {
    fn check(&self, input: &Input, config: &Config) -> Result {
        let items = input.times.len();
        if let Some(pin) = self.pins.iter().find(|pin| **pin >= items) {
            let history = output::counted(items, "item");
            return Err(CliError::bad_input(format!(
                "cannot pin item {pin}: the history has {history}, counted from 0"
            )));
        }
        self.report.as_deref().map_or(Ok(()), |report| self.check_report_path(report, config))
    }

    fn check_report_path(&self, report: &Path, config: &Config) -> Result {
        let folder =
            report.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let store = self.engine.store.location(config)?;
        let is = |other: &Path| resolved(report).is_some_and(|report| Some(report) == resolved(other));
        let fault = match () {
            () if is(&self.file) => "it is the input",
            () if ["", "-wal", "-shm"].iter().any(|part| is(format!("{store}{part}").as_ref())) => {
                "it is the store"
            }
            () if report.is_dir() => "it is a folder",
            () if !folder.is_dir() => "its folder does not exist",
            () => return Ok(()),
        };
        Err(CliError::bad_input(format!("cannot write the report to {}: {fault}", report.display())))
    }

    fn options(&self, dialect: Dialect, model: &str) -> PrepareOptions {
        let mut options = PrepareOptions::new().dialect(dialect).model(model);
        if self.force {
            options = options.force();
        }
        if self.dry_run {
            options = options.dry_run();
        }
        if let Some(focus) = &self.focus {
            options = options.focus(focus);
        }
        self.pins.iter().copied().fold(options, PrepareOptions::pin)
    }

    fn write_report(&self, report: &Report, input: &Input) -> Result {
        let Some(path) = &self.report else { return Ok(()) };
        let full =
            FullReport { report, format: input.format, left_out: &input.skipped, dry_run: self.dry_run };
        fs::write(path, output::pretty_json(&full)?).map_err(|cause| {
            CliError::failed(format!("cannot write the report to {}: {cause}", path.display()))
        })
    }
}
