//! The routes to the provider, each with servers of its own on loopback.

use std::any::Any;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, thread};

use pleat_testkit::postgres::Postgres;
use pleat_testkit::{FakeProvider, Replica};
use tempfile::TempDir;

use crate::Result;
use crate::process::Processes;

/// Every conversation outgrows this once.
const WINDOW: &str = "140k";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Route {
    Straight,
    Nginx,
    Sqlite,
    Postgres,
}

pub(crate) struct Target {
    pub(crate) route: Route,
    pub(crate) url: String,
    /// The proxy alone, without any database server.
    pub(crate) processes: Processes,
    _servers: Box<dyn Any>,
}

impl Target {
    /// `None` if the route needs a program that is not installed.
    pub(crate) fn start(route: Route, provider: &FakeProvider, pleat: &Path) -> Result<Option<Self>> {
        let folder = tempfile::tempdir()?;
        Ok(match route {
            Route::Straight => Some(Self {
                route,
                url: provider.url(),
                processes: Processes::default(),
                _servers: Box::new(()),
            }),
            Route::Nginx => Self::nginx(folder, provider)?,
            Route::Sqlite => Some(Self::pleat(pleat, folder, provider, None)),
            Route::Postgres => Postgres::is_installed()
                .then(|| Self::pleat(pleat, folder, provider, Some(Postgres::start()))),
        })
    }

    fn pleat(binary: &Path, folder: TempDir, provider: &FakeProvider, postgres: Option<Postgres>) -> Self {
        let route = if postgres.is_some() { Route::Postgres } else { Route::Sqlite };
        let store = postgres.as_ref().map_or_else(|| "store.db".to_owned(), Postgres::url);
        let mut serve = Command::new(binary);
        serve.env_clear().env("HOME", folder.path()).current_dir(folder.path());
        serve.args(["serve", "--upstream", &provider.url(), "--window", WINDOW, "--store", &store]);
        let mut replica = Replica::spawn(&mut serve);
        let (url, processes) = (replica.url(), Processes(vec![replica.id()]));
        Self { route, url, processes, _servers: Box::new((replica, postgres, folder)) }
    }

    fn nginx(folder: TempDir, provider: &FakeProvider) -> Result<Option<Self>> {
        let is_installed = |program: &&str| Command::new(program).arg("-v").output().is_ok();
        let Some(program) = ["nginx", "/usr/sbin/nginx"].into_iter().find(is_installed) else {
            return Ok(None);
        };
        let (listen, workers) =
            (TcpListener::bind("127.0.0.1:0")?.local_addr()?, thread::available_parallelism()?);
        let config = include_str!("nginx.conf")
            .replace("$WORKERS", &workers.to_string())
            .replace("$LISTEN", &listen.to_string())
            .replace("$PROVIDER", &provider.address().to_string());
        fs::write(folder.path().join("nginx.conf"), config)?;
        let nginx = Nginx::start(program, folder.path())?;
        // The workers start once the port is open.
        for _ in 0..600 {
            let processes = Processes::children_of(nginx.0.id())?;
            if processes.0.len() == workers.get() {
                let url = format!("http://{listen}");
                return Ok(Some(Self {
                    route: Route::Nginx,
                    url,
                    processes,
                    _servers: Box::new((nginx, folder)),
                }));
            }
            thread::sleep(Duration::from_millis(50));
        }
        Err("nginx did not start".into())
    }
}

struct Nginx(Child);

impl Nginx {
    fn start(program: &str, folder: &Path) -> Result<Self> {
        Ok(Self(Command::new(program).args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder).spawn()?))
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        // SIGKILL would leave the workers behind.
        let signalled = nix::sys::signal::kill(
            nix::unistd::Pid::from_raw(self.0.id().cast_signed()),
            nix::sys::signal::SIGTERM,
        );
        if signalled.is_err() || self.0.wait().is_err() {
            eprintln!("nginx did not stop");
        }
    }
}
