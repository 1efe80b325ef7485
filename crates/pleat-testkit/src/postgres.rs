//! A throwaway PostgreSQL server, on a loopback port and in a temporary folder of its own.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use parking_lot::Mutex;
use tempfile::TempDir;

const USER: &str = "pleat";
/// The user and group `nobody`, for tests that run as root: PostgreSQL refuses to.
#[cfg(unix)]
const NOBODY: u32 = 65534;

/// A running server. It stops when dropped.
pub struct Postgres {
    programs: PathBuf,
    folder: TempDir,
    password: String,
    port: u16,
    databases: AtomicU32,
    process: Mutex<Option<Child>>,
}

impl Postgres {
    /// Whether [`start`](Self::start) will find the programs.
    pub fn is_installed() -> bool {
        crate::locate::postgres_programs().is_some()
    }

    /// Starts a server, for a test that is marked `#[needs(postgres)]`.
    ///
    /// # Panics
    /// If PostgreSQL is not installed, or fails to start.
    pub fn start() -> Self {
        must(Self::create(crate::locate::postgres_programs().expect("PostgreSQL is not installed")))
    }

    /// The URL of the server's first database, with a password.
    pub fn url(&self) -> String {
        self.url_of("postgres")
    }

    /// Creates an empty database and returns its URL.
    pub fn fresh_database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql(&self.url(), &format!("CREATE DATABASE {name}"));
        self.url_of(&name)
    }

    /// Like [`fresh_database`](Self::fresh_database), with its tables in the empty `folder`.
    pub fn fresh_database_in(&self, folder: &Path) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        must(give_away_if_root(folder));
        self.sql(&self.url(), &format!("CREATE TABLESPACE {name} LOCATION '{}'", folder.display()));
        self.sql(&self.url(), &format!("CREATE DATABASE {name} TABLESPACE {name}"));
        self.url_of(&name)
    }

    /// Runs SQL in the database at `url`, and returns the rows as lines.
    pub fn sql(&self, url: &str, sql: &str) -> String {
        must(run(self.command("psql").args(["-XqAt", "--dbname", url, "--command", sql])))
    }

    /// Stops the server, closing its connections, and starts it again on the same port.
    pub fn restart(&self) {
        must(self.stop("fast").and_then(|()| self.launch()));
    }

    /// Like [`restart`](Self::restart), as after a crash: commits that were not flushed may be lost.
    pub fn crash(&self) {
        must(self.stop("immediate").and_then(|()| self.launch()));
    }

    /// Restarts the server with this certificate and key, both PEM, and has it refuse connections without TLS.
    pub fn require_tls(&self, certificate: &[u8], key: &[u8]) {
        let rule = b"hostssl all all 127.0.0.1/32 password\n";
        let files = [
            ("server.crt", certificate),
            ("server.key", key),
            ("pg_hba.conf", rule),
            ("postgresql.auto.conf", b"ssl = on\n"),
        ];
        for (name, content) in files {
            must(write_private(&self.folder.path().join("data").join(name), content));
        }
        self.restart();
    }

    fn url_of(&self, database: &str) -> String {
        format!("postgres://{USER}:{}@127.0.0.1:{}/{database}", self.password, self.port)
    }

    fn create(programs: PathBuf) -> io::Result<Self> {
        let (folder, password) = (tempfile::tempdir()?, format!("{:016x}", RandomState::new().hash_one(())));
        give_away_if_root(folder.path())?;
        write_private(&folder.path().join("password"), password.as_bytes())?;
        let mut server =
            Self { programs, folder, password, port: 0, databases: 0.into(), process: None.into() };
        let options = ["--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync"];
        run(server.command("initdb").args(["--pgdata=data", "--username", USER]).args(options))?;
        // Another process may take a free port before the server does.
        let mut launch = || {
            server.port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
            server.launch()
        };
        launch().or_else(|_| launch()).or_else(|_| launch())?;
        Ok(server)
    }

    fn launch(&self) -> io::Result<()> {
        let (log, port) = (self.folder.path().join("log"), self.port.to_string());
        let mut command = self.command("postgres");
        command.args(["-D", "data", "-h", "127.0.0.1", "-p", &port, "-k", "", "-c", "fsync=off"]);
        let mut process = self.process.lock();
        let process = process.insert(command.stdout(Stdio::null()).stderr(fs::File::create(&log)?).spawn()?);
        let deadline = Instant::now() + Duration::from_secs(60);
        while process.try_wait()?.is_none() && Instant::now() < deadline {
            if fs::read_to_string(&log)?.contains("ready to accept connections") {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(20));
        }
        Err(io::Error::other(fs::read_to_string(&log)?))
    }

    fn stop(&self, mode: &str) -> io::Result<()> {
        let Some(mut process) = self.process.lock().take() else { return Ok(()) };
        if run(self.command("pg_ctl").args(["stop", "--pgdata=data", "--no-wait", "--mode", mode])).is_err() {
            process.kill()?;
        }
        process.wait().map(drop)
    }

    /// One of the server's programs, run as the owner of its folder and deaf to the caller's `PG*` variables.
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().env("LC_ALL", "C").envs(env::var_os("PATH").map(|path| ("PATH", path)));
        #[cfg(unix)]
        if nix::unistd::geteuid().is_root() {
            use std::os::unix::process::CommandExt;
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Err(error) = self.stop("immediate") {
            eprintln!("the PostgreSQL server did not stop: {error}");
        }
    }
}

fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::write(path, content)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    give_away_if_root(path)
}

fn give_away_if_root(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if nix::unistd::geteuid().is_root() {
        std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY))?;
    }
    Ok(())
}

fn run(command: &mut Command) -> io::Result<String> {
    let output = command.output()?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr)))
    }
}

#[track_caller]
#[expect(clippy::expect_used, reason = "a test cannot go on without its server")]
fn must<T>(outcome: io::Result<T>) -> T {
    outcome.expect("the test's PostgreSQL server failed")
}
