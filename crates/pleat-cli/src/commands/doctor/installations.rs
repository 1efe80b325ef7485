//! Checks what `pleat install` left.

use std::path::Path;

use super::finding::{Finding, Status};
use crate::clients::Program;
use crate::error::Result;
use crate::installation::service::Unit;
use crate::installation::{self, Installable, Installation, VERSION};
use crate::pages;

/// One finding for each client that pleat is installed for.
pub(super) fn all() -> impl Iterator<Item = Finding> {
    Installable::ALL.into_iter().filter_map(|client| {
        let checked = client.installation().and_then(|found| found.map(|it| check(client, &it)).transpose());
        checked.unwrap_or_else(|error| {
            Some(Finding::of_error("install", Status::Fault, error, "mend that file"))
        })
    })
}

fn check(client: Installable, installation: &Installation) -> Result<Finding> {
    let Installation { version, program, files, service, .. } = installation;
    let name = client.name();
    let subject = format!("the {} for {name}", if service.is_some() { "service" } else { "plugin" });
    let again = format!("run `pleat install {name}` again");
    let found = |status, what: String| Finding::new("install", status, format!("{subject} {what}"));

    Ok(if Program::find(Path::new(program)).is_none() {
        found(Status::Fault, format!("runs {program}, which is gone")).fix(again)
    } else if let Some(missing) = files.iter().find(|file| !file.is_file()) {
        found(Status::Fault, format!("lacks {}", missing.display())).fix(again)
    } else if let Some(service) = service.as_ref().filter(|service| !pages::is_listening(&service.listen)) {
        found(
            Status::Fault,
            format!("does not listen on {}, so {name} cannot reach its provider", service.listen),
        )
        .fix(format!(
            "{}; {again} to start it, or `pleat uninstall {name}`",
            Unit::of(name)?.how_to_inspect()
        ))
    } else if let Some(setting) = changed_setting(installation)? {
        found(Status::Warning, format!("may go unused: {setting} has been changed")).fix(again)
    } else if version != VERSION {
        found(Status::Warning, format!("is from pleat {version}, and this is {VERSION}")).fix(again)
    } else {
        let place = installation.plugin.as_ref().map(|folder| format!("in {}", folder.display()));
        let place = place.or(service.as_ref().map(|service| format!("at {}", service.link().page_url())));
        found(Status::Ok, format!("is {}, version {version}", place.unwrap_or_default()))
    })
}

fn changed_setting(installation: &Installation) -> Result<Option<String>> {
    let Some(file) = &installation.settings else { return Ok(None) };
    let in_force = file.in_force(installation::read(&file.path)?.as_deref())?;
    let changed = file.settings.iter().find(|setting| !in_force.contains(setting));
    Ok(changed.map(|setting| format!("{} in {}", setting.keys.join("."), file.path.display())))
}
