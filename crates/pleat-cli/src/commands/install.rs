//! `pleat install`.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;

use crate::clients::{KnownClient, LastingSetUp, Program, Route};
use crate::error::{CliError, Result};
use crate::flags::StoreFlags;
use crate::installation::plugin::Plugin;
use crate::installation::service::{Service, Unit};
use crate::installation::settings::EditedFile;
use crate::installation::{self, Changes, Installable, Installation, VERSION};
use crate::{output, pages};

#[derive(clap::Args)]
pub(crate) struct Args {
    client: Installable,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// The loopback port of a service [default: 7533 for Codex, 7534 for OpenCode]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,

    #[command(flatten)]
    store: StoreFlags,
}

/// `invoked_as` is the name by which pleat was started.
pub(crate) fn run(args: Args, invoked_as: &OsStr) -> Result {
    // A plugin that cannot read the config would fail at every step.
    args.store.config.load()?;
    let earlier = args.client.installation()?.unwrap_or_default();
    let (version, program, flags) = (VERSION.to_owned(), own_path(invoked_as)?, args.store.as_arguments()?);
    let earlier = Installation { version, program, flags, ..earlier };
    match Plugin::of(args.client)? {
        Some(plugin) => args.install_plugin(&plugin, earlier),
        None => args.install_service(earlier),
    }
}

/// The path is not resolved, so that it outlasts an upgrade which replaces the target of a link.
fn own_path(invoked_as: &OsStr) -> Result<String> {
    let program = Program::find(Path::new(invoked_as)).or_else(|| Program::find(Path::new("pleat")));
    let program =
        program.ok_or_else(|| CliError::failed("cannot find the `pleat` program").help("put it on PATH"))?;
    output::path_as_text(program.path())
}

impl Args {
    fn install_plugin(&self, plugin: &Plugin, earlier: Installation) -> Result {
        let (name, folder) = (self.client.name(), &plugin.folder);
        if self.port.is_some() {
            return Err(CliError::bad_input(format!("the plugin for {name} listens on no port")));
        } else if earlier.plugin.as_ref().is_some_and(|earlier| earlier != folder) {
            return Err(installed_elsewhere(name));
        } else if earlier.plugin.is_none()
            && folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
        {
            let message = format!("{} exists, and this pleat did not make it", folder.display());
            return Err(CliError::bad_input(message).help("move it away"));
        }
        if Program::find(Path::new(name)).is_none() {
            output::warn(format_args!("{name} is not on PATH; the plugin will be there once it runs"));
        }

        let command = earlier.command(&["hook"]);
        let (files, mut changes) = (plugin.files(&command), Changes::default());
        let paths: Vec<_> = files.iter().map(|(path, _)| path.clone()).collect();
        earlier.files.iter().filter(|old| !paths.contains(old)).try_for_each(|old| changes.set(old, None))?;
        files.into_iter().try_for_each(|(path, text)| changes.write(&path, text))?;
        let installation = Installation { files: paths, plugin: Some(folder.clone()), ..earlier };
        installation.record(&self.client.record_path()?, &mut changes)?;

        output::bytes(changes.to_string().as_bytes())?;
        if !self.dry_run {
            changes.make(|_| true)?;
            changes.keep();
        }
        self.conclude(&changes, &format!("Start {name} as usual, and type /pleat to see it at work."));
        Ok(())
    }

    fn install_service(&self, earlier: Installation) -> Result {
        let (name, record) = (self.client.name(), self.client.record_path()?);
        let unit = Unit::of(name)?;
        unit.check_manager().map_err(|error| {
            CliError::bad_input(format!(
                "there is no service manager to keep pleat running: {}",
                error.into_words().0
            ))
            .help(format!("nothing was changed; use `pleat run -- {name}`"))
        })?;
        let (service, settings) = self.set_up(&earlier)?;

        let command = earlier.command(&["serve", "--installation", &output::path_as_text(&record)?]);
        let mut changes = Changes::default();
        changes.write(&unit.path, unit.text(&command))?;
        changes.write(&settings.path, settings.after.clone())?;
        let installation = Installation {
            files: vec![unit.path.clone()],
            service: Some(service.clone()),
            settings: Some(settings.clone()),
            ..earlier.clone()
        };
        installation.record(&record, &mut changes)?;

        output::bytes(changes.to_string().as_bytes())?;
        for setting in settings.settings.iter().filter(|_| !changes.is_empty()) {
            output::line(format_args!("set     {} = {}", setting.keys.join("."), setting.value))?;
        }
        if !changes.is_empty() || !pages::is_listening(&service.listen) {
            output::line(format_args!("start   {} on {}", unit.name(), service.listen))?;
            if !self.dry_run {
                switch_over(&mut changes, &unit, &service, &settings.path, earlier.service.as_ref())?;
            }
        }
        let page = service.link().page_url();
        self.conclude(&changes, &format!("Start {name} as usual. Its conversations show at {page}"));
        Ok(())
    }

    /// The service, and the client's settings that point at it. What an `earlier` installation set and the user has
    /// left alone stays, since the client now has no other upstream to tell of.
    fn set_up(&self, earlier: &Installation) -> Result<(Service, EditedFile)> {
        let name = self.client.name();
        let (program, client) = KnownClient::find(name)?;
        // In a project's folder, the client would mix that project's settings with the user's own.
        let nowhere = tempfile::tempdir()?;
        let client = client.kind.inspect_in(&program, nowhere.path())?;
        client.warning().inspect(|warning| output::warn(warning));

        let mut service = Service {
            listen: self.address(earlier.service.as_ref())?,
            routes: Vec::new(),
            defaults: client.defaults(),
        };
        let LastingSetUp { file, mut settings, routes } = client.lasting_set_up(&service.link())?;
        let (mut text, old) = (installation::read(&file)?, earlier.service.as_ref());
        if let Some(edited) = &earlier.settings {
            if edited.path != file {
                return Err(installed_elsewhere(name));
            }
            let mut in_force = edited.in_force(text.as_deref())?;
            settings.retain(|new| in_force.iter().all(|old| !new.keys.starts_with(&old.keys)));
            in_force.append(&mut settings);
            (settings, text) = (in_force, edited.taken_back(text)?);
        }
        let is_own = |url: &str| url.parse().is_ok_and(|upstream| service.is(&upstream));
        let (looping, mut routes): (Vec<_>, Vec<_>) =
            routes.into_iter().partition(|route| is_own(&route.upstream));
        match old {
            _ if looping.is_empty() => {}
            Some(old) => {
                let is_replaced = |it: &Route| {
                    routes.iter().any(|new| (&new.header, &new.value) == (&it.header, &it.value))
                };
                let kept: Vec<_> = old.routes.iter().filter(|route| !is_replaced(route)).cloned().collect();
                routes.extend(kept);
            }
            None => {
                let message = format!("{} already points at {}", file.display(), service.listen);
                return Err(CliError::bad_input(message)
                    .help("put your provider's URL back, or choose another --port"));
            }
        }
        routes.sort_by_key(|route| (route.header.is_none(), route.value.clone()));
        service.routes = routes;
        Ok((service, EditedFile::new(file, text, settings)?))
    }

    fn address(&self, earlier: Option<&Service>) -> Result<SocketAddr> {
        if let Some(Service { listen, .. }) = earlier {
            let moved = CliError::bad_input(format!("the service is installed on port {}", listen.port()))
                .help(format!("to move it, run `pleat uninstall {}` first", self.client.name()));
            return if self.port.is_none_or(|port| port == listen.port()) { Ok(*listen) } else { Err(moved) };
        }
        let usual = if self.client == Installable::Codex { 7533 } else { 7534 };
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, self.port.unwrap_or(usual)));
        TcpListener::bind(address).map(|_| address).map_err(|cause| {
            CliError::failed(format!("cannot listen on {address}: {cause}"))
                .help("choose another with --port")
        })
    }

    fn conclude(&self, changes: &Changes, advice: &str) {
        let name = self.client.name();
        output::note(match (changes.is_empty(), self.dry_run) {
            (true, _) => format!("pleat is already installed for {name}."),
            (false, true) => "This was a dry run: nothing was changed.".to_owned(),
            (false, false) => format!("Installed; `pleat uninstall {name}` takes it back.\n{advice}"),
        });
    }
}

/// The client is pointed at the service only once that listens. If anything fails, all is as it was.
fn switch_over(
    changes: &mut Changes,
    unit: &Unit,
    service: &Service,
    settings: &Path,
    earlier: Option<&Service>,
) -> Result {
    let outcome = changes.make(|path| path != settings).and_then(|()| unit.start(service));
    let outcome = outcome.and_then(|()| changes.make(|_| true));
    match (&outcome, earlier) {
        (Ok(()), _) => changes.keep(),
        (Err(_), Some(earlier)) => {
            changes.undo();
            let _the_first_failure_is_reported = unit.start(earlier);
        }
        (Err(_), None) => {
            let _it_never_started = unit.stop();
            unit.forget();
            changes.undo();
        }
    }
    outcome
}

fn installed_elsewhere(name: &str) -> CliError {
    CliError::bad_input(format!("pleat is installed for {name} with its settings in another place"))
        .help(format!("run `pleat uninstall {name}` first"))
}
