//! `pleat replay`.

mod html;
mod json;
mod notes;
mod results;
mod tables;
mod text;
mod verdict;

use std::path::{Path, PathBuf};
use std::{panic, thread};

use indicatif::ProgressBar;
use pleat_context::{Config, Policy, Tokens};
use pleat_logs::Subagents;

use self::html::HtmlReport;
use self::results::{FileFailure, FileResult, LogFacts, ReplayResults};
use crate::error::{BAD_INPUT, CliError, Result};
use crate::flags::sources::{self, Source, Sources};
use crate::flags::{self, ConfigFlags};
use crate::output;
use crate::replay::{self, PolicyRun, Recording, ReplayError};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    sources: Sources,

    /// The model's window, such as 128000 or 128k [default: from the log, or the model's name]
    #[arg(long, value_name = "TOKENS")]
    window: Option<Tokens>,

    /// The model whose window and prices apply [default: the one that was recorded]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    /// A policy to compare with your client's own run; repeat it for more [default: all]
    #[arg(long = "policy", value_name = "POLICY", value_parser = flags::policy(), value_delimiter = ',')]
    policies: Vec<Policy>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Also write a page with charts, and with what each fold kept and took away
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    config: ConfigFlags,
}

/// What stays the same from one file to the next.
struct FileReplayer<'a> {
    config: Config,
    model: Option<&'a str>,
    policies: Vec<Policy>,
    report: Option<HtmlReport>,
    progress: ProgressBar,
}

pub(crate) fn run(args: Args) -> Result {
    let sources = args.sources.list(Subagents::LeftOut)?;
    let mut replayer = FileReplayer::new(&args, sources.len())?;
    let results = replayer.replay_all(&sources);
    if results.recordings.is_empty() {
        return Err(CliError::silent(BAD_INPUT));
    }
    let report = replayer.report.map(|report| report.write(&results)).transpose();
    if args.json {
        output::json(&json::of(&results))?
    } else {
        output::line(text::of(&results))?
    }
    report?.inspect(|path| output::note(format_args!("wrote {}", path.display())));

    // A client's folder always holds a few logs with nothing in them.
    let named_one_failed = results.failures.iter().any(|failure| failure.was_named);
    if named_one_failed { Err(CliError::silent(BAD_INPUT)) } else { Ok(()) }
}

impl<'a> FileReplayer<'a> {
    fn new(args: &'a Args, files: usize) -> Result<Self> {
        let mut config = args.config.load()?;
        flags::set(&mut config, "window", args.window.map(|window| window.0))?;
        let is_wanted = |policy: &Policy| args.policies.is_empty() || args.policies.contains(policy);
        let policies: Vec<_> = Policy::ALL.iter().copied().filter(is_wanted).collect();
        let report =
            args.html.as_deref().map(|path| HtmlReport::new(path, files, policies.len())).transpose()?;
        let progress = output::progress_bar(0);
        Ok(Self { config, model: args.model.as_deref(), policies, report, progress })
    }

    /// One file at a time, so that only its tallies outlive it.
    fn replay_all(&mut self, sources: &[Source]) -> ReplayResults {
        let mut results = ReplayResults { policies: self.policies.clone(), ..ReplayResults::default() };
        for (index, source) in sources.iter().enumerate() {
            self.progress.set_prefix(format!("{}/{}", index + 1, sources.len()));
            self.progress.set_message(sources::short_name(&source.path));
            match self.replay(&source.path) {
                Ok(result) => results.recordings.push(result),
                Err((cause, error)) => {
                    self.progress.suspend(|| match source.was_named {
                        true => drop(error.report()),
                        false => output::warn(format_args!("{}: {cause}", source.path.display())),
                    });
                    results.failures.push(FileFailure {
                        path: source.path.clone(),
                        cause,
                        was_named: source.was_named,
                    });
                }
            }
        }
        self.progress.finish_and_clear();
        results
    }

    /// An error comes as its bare cause, and as it is told to a person.
    fn replay(&mut self, path: &Path) -> Result<FileResult, (String, CliError)> {
        let input = pleat_logs::read(path, None)
            .map_err(|error| (error.to_string(), CliError::in_file(path, &error)))?;
        for fault in input.skipped.faults().to_string().lines() {
            self.progress.suspend(|| output::warn(format_args!("{}: {fault}", output::name_of(path))));
        }
        self.compare(path, input).map_err(|error| {
            (error.to_string(), CliError::bad_input(format!("{}: {error}", output::name_of(path))))
        })
    }

    fn compare(&mut self, path: &Path, input: pleat_logs::Input) -> Result<FileResult, ReplayError> {
        let recording = Recording::new(&input, &self.config, self.model)?;
        let log = LogFacts::of(path, &input);
        drop(input);
        let (client, runs) = (replay::client_alone(&recording), self.under_each_policy(&recording)?);
        let result = FileResult::new(log, &recording, &client, &runs)?;
        if let Some(report) = &mut self.report {
            report.offer(&result, &client, &runs)?;
        }
        Ok(result)
    }

    fn under_each_policy(&self, recording: &Recording) -> Result<Vec<PolicyRun>, ReplayError> {
        let Self { policies, progress, .. } = self;
        progress.set_length((recording.call_count() * policies.len()) as u64);
        progress.set_position(0);
        thread::scope(|scope| {
            let start =
                |&policy| scope.spawn(move || replay::under_policy(recording, policy, || progress.inc(1)));
            let threads: Vec<_> = policies.iter().map(start).collect();
            threads
                .into_iter()
                .map(|run| run.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect()
        })
    }
}
