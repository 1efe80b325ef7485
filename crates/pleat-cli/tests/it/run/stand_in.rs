//! A client that tells how it was started, and then waits while the test makes its calls for it.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Child;

use pleat_testkit::{Dialect, FakeProvider, Service, Transcript};

use crate::sandbox::{Run, Sandbox};

const STAND_IN: &str = r#"
case "$1" in
    debug) exec cat resolved.json ;;
    models) exec cat models.txt ;;
esac
for argument in "$@"; do printf 'argument %s\n' "$argument"; done
env
echo
read code
exit "$code"
"#;

/// A sandbox with the stand-in under every client's name, and an upstream in pleat's own config.
pub(crate) struct Stage {
    pub(crate) sandbox: Sandbox,
    pub(crate) configured: FakeProvider,
}

pub(super) struct Running<'a> {
    stage: &'a Stage,
    pleat: Option<Child>,
    pub(super) arguments: Vec<String>,
    variables: HashMap<String, String>,
}

impl Stage {
    pub(crate) fn new() -> Self {
        let (mut sandbox, configured) = (Sandbox::new(), FakeProvider::start());
        for name in ["agent", "claude", "codex", "gemini", "opencode"] {
            install(&sandbox, name, STAND_IN);
        }
        let path = format!("{}:/usr/bin:/bin", sandbox.path("~/bin").display());
        sandbox.env("PATH", &path).env("PLEAT_UPSTREAM", &configured.url());
        Self { sandbox, configured }
    }

    /// Starts `pleat` with the words of `line`, out of reach of the terminal that runs the tests.
    pub(super) fn spawn(&self, line: &str) -> Child {
        self.sandbox.command(&line.split(' ').collect::<Vec<_>>()).process_group(0).spawn().unwrap()
    }

    pub(super) fn start(&self, line: &str) -> Running<'_> {
        let mut pleat = self.spawn(line);
        let lines = BufReader::new(pleat.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let told: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(!told.is_empty(), "{}", self.sandbox.ended(pleat.wait_with_output().unwrap()));
        let arguments =
            told.iter().filter_map(|line| line.strip_prefix("argument ")).map(str::to_owned).collect();
        let variables = told.iter().filter_map(|line| line.split_once('='));
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Running { stage: self, pleat: Some(pleat), arguments, variables }
    }
}

impl Running<'_> {
    /// One of the client's variables, or `""`.
    pub(super) fn variable(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    pub(super) fn url(&self) -> String {
        self.variable("PLEAT_MCP_URL").replace("/_pleat/mcp", "")
    }

    /// The client's arguments, one a line, with `URL` for the proxy's.
    pub(super) fn argument_lines(&self) -> String {
        self.arguments.join("\n").replace(&self.url(), "URL")
    }

    /// Makes a small model call, which must succeed.
    #[track_caller]
    pub(super) fn call(&self, url: &str, dialect: Dialect, headers: &str) {
        let answer = post(url, headers, &Transcript::new(dialect).user("Hello.").body());
        assert!(answer.contains("Done."), "{answer}");
    }

    /// Makes a small model call under the base URL in `variable`, as `service` wants it. It must succeed.
    #[track_caller]
    pub(super) fn call_through(&self, variable: &str, service: Service, dialect: Dialect) {
        let mut chat = Transcript::new(dialect);
        chat.through(service).user("Hello.");
        let answer = post(
            &(self.variable(variable).trim_end_matches("/v1").to_owned() + &chat.path()),
            "",
            &chat.body(),
        );
        assert!(answer.contains("Done."), "{answer}");
    }

    pub(super) fn end(mut self, code: u8) -> Run {
        let mut pleat = self.pleat.take().unwrap();
        writeln!(pleat.stdin.as_mut().unwrap(), "{code}").unwrap();
        self.stage.sandbox.ended(pleat.wait_with_output().unwrap())
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.pleat.take().map(Child::wait_with_output);
    }
}

/// Puts a shell script in `~/bin`.
pub(crate) fn install(sandbox: &Sandbox, name: &str, script: &str) {
    let name = format!("~/bin/{name}");
    sandbox.write(&name, format!("#!/bin/sh\n{script}"));
    fs::set_permissions(sandbox.path(&name), Permissions::from_mode(0o755)).unwrap();
}

/// The whole answer to a request with these extra header lines.
pub(crate) fn post(url: &str, headers: &str, body: &[u8]) -> String {
    let (host, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut socket = TcpStream::connect(host).unwrap();
    let usual = "authorization: Bearer secret\r\ncontent-type: application/json\r\n\
        accept: application/json, text/event-stream\r\nanthropic-version: 2023-06-01";
    let head = format!("host: {host}\r\n{usual}\r\n{headers}content-length: {}", body.len());
    socket
        .write_all(&[format!("POST /{path} HTTP/1.0\r\n{head}\r\n\r\n").as_bytes(), body].concat())
        .unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    answer
}
