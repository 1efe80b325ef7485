//! `pleat uninstall`.

use std::fs;

use crate::clients::KnownClient;
use crate::error::Result;
use crate::flags::ArchiveFlags;
use crate::installation::plugin::LEFT_BY_CLIENTS;
use crate::installation::service::Unit;
use crate::installation::{self, Changes, Installable, Installation};
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(required_unless_present = "all")]
    client: Option<Installable>,

    /// Uninstall it for every client
    #[arg(long, conflicts_with = "client")]
    all: bool,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(crate) fn run(args: Args) -> Result {
    let clients = args.client.map_or(Installable::ALL.into(), |client| vec![client]);
    let mut outcomes = Vec::new();
    let mut folders = Vec::new();
    // One client's trouble must not keep pleat in the others.
    for client in clients {
        outcomes.push(client.installation().and_then(|installation| {
            let Some(installation) = installation else { return Ok(false) };
            take_back(client, &installation, args.dry_run)?;
            folders.extend(installation.folders);
            Ok(true)
        }));
    }
    if !args.dry_run {
        installation::remove_if_empty(&folders);
    }
    let was_installed = outcomes.into_iter().collect::<Result<Vec<_>>>()?.contains(&true);
    output::note(match (was_installed, args.dry_run) {
        (false, _) => {
            format!("pleat is not installed for {}.", args.client.map_or("any client", Installable::name))
        }
        (true, true) => "This was a dry run: nothing was changed.".to_owned(),
        (true, false) => {
            "Uninstalled. The store is kept; `pleat forget` removes conversations from it.".to_owned()
        }
    });
    Ok(())
}

fn take_back(client: Installable, installation: &Installation, is_dry_run: bool) -> Result {
    let mut changes = Changes::default();
    let settings = installation.settings.as_ref();
    if let Some(file) = settings {
        changes.set(&file.path, file.taken_back(installation::read(&file.path)?)?)?;
    }
    installation.files.iter().chain([&client.record_path()?]).try_for_each(|path| changes.set(path, None))?;
    let unit = installation.service.as_ref().map(|_| Unit::of(client.name())).transpose()?;

    output::bytes(changes.to_string().as_bytes())?;
    if let Some(unit) = &unit {
        output::line(format_args!("stop    {}", unit.name()))?;
        if let Err(error) = name_the_stranded(client, installation) {
            output::warn(format_args!(
                "cannot tell which conversations need pleat: {}",
                error.into_words().0
            ));
        }
    }
    if is_dry_run {
        return Ok(());
    }

    changes.make(|path| settings.is_some_and(|file| file.path == path))?;
    if let Some(error) = unit.as_ref().and_then(|unit| unit.stop().err()) {
        output::warn(format_args!("{}; going on without it", error.into_words().0));
    }
    changes.make(|_| true)?;
    changes.keep();
    unit.iter().for_each(Unit::forget);
    for path in installation.plugin.iter().flat_map(|folder| LEFT_BY_CLIENTS.map(|name| folder.join(name))) {
        let _it_was_never_written = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    }
    Ok(())
}

/// Behind a proxy, a client keeps its whole history, which may have outgrown the window.
fn name_the_stranded(client: Installable, installation: &Installation) -> Result {
    let Some(known) = KnownClient::called(client.name().as_ref()) else { return Ok(()) };
    let archive = ArchiveFlags::of_arguments(&installation.flags)?.open()?;
    let mut lines = Vec::new();
    for conversation in archive.list(usize::MAX)? {
        let is_clients =
            conversation.client.as_deref() == Some(client.name()) && conversation.belongs_to.is_none();
        let Some(session) = conversation.session.as_deref().filter(|_| is_clients) else { continue };
        // A conversation that its client has compacted goes on in another.
        if archive.of_session(session)?.as_ref() == Some(&conversation.id)
            && archive.status(&conversation.id)?.needs_pleat
        {
            let command = ["pleat", "run", "--", known.command].map(str::to_owned).into_iter();
            let command: Vec<_> = command.chain(known.resume(session, &[])).collect();
            lines.push(format!("  {}\n    {}", conversation.title, output::command_line(&command)));
        }
    }
    if !lines.is_empty() {
        output::warn(format_args!(
            "these conversations are too large to resume without pleat. Resume each once as shown and type /compact; \
             it then goes on without:\n{}",
            lines.join("\n")
        ));
    }
    Ok(())
}
