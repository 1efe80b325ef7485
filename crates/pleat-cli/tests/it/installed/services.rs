//! `pleat install codex`, with a script in place of `systemctl` that runs the unit's command as a plain process.

#![cfg(target_os = "linux")]

use std::fs;
use std::net::TcpListener;

use pleat_testkit::{Dialect, FakeProvider, Transcript, json, log};

use super::home_of;
use crate::run::stand_in::{Stage, install, post};
use crate::sandbox::{Run, Sandbox};

const SYSTEMCTL: &str = r#"
case "$2" in
    restart)
        eval "set -- $(sed -n 's/^ExecStart=//p' "$HOME/.config/systemd/user/$3")"
        "$@" </dev/null >/dev/null 2>&1 &
        echo $! >"$HOME/pid" ;;
    disable) kill "$(cat "$HOME/pid")" && rm "$HOME/pid" ;;
esac
"#;
const CONFIG: &str = "~/.codex/config.toml";

struct Machine {
    sandbox: Sandbox,
    gateway: FakeProvider,
    port: u16,
}

impl Machine {
    fn new(systemctl: &str) -> Self {
        let (Stage { sandbox, .. }, gateway) = (Stage::new(), FakeProvider::start());
        install(&sandbox, "systemctl", systemctl);
        let config =
            format!("# Mine\nmodel = 'gpt-5'  # for now\nopenai_base_url = \"{}/team\"\n", gateway.url());
        sandbox.write(CONFIG, config);
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self { sandbox, gateway, port }
    }

    fn install(&self) -> Run {
        self.sandbox
            .run(&format!("install codex --port {} --set window=12k --set summarizer.url=none", self.port))
    }

    fn config(&self) -> String {
        fs::read_to_string(self.sandbox.path(CONFIG)).unwrap()
    }

    fn send(&self, transcript: &Transcript) {
        let headers = "originator: codex_exec\r\nuser-agent: codex_exec/1.0\r\nsession-id: session-1\r\n";
        let answer =
            post(&format!("http://127.0.0.1:{}/v1/responses", self.port), headers, &transcript.body());
        assert!(answer.contains("Done."), "{answer}");
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.sandbox.run("uninstall --all");
    }
}

#[test]
fn the_service_sends_on_to_the_users_own_base_url_and_later_edits_outlast_it() {
    let machine = Machine::new(SYSTEMCTL);
    let before = machine.config();
    machine.install().ok();
    assert!(machine.install().ok().stderr.contains("already installed"));
    let own = format!(
        "# Mine\nmodel = 'gpt-5'  # for now\nopenai_base_url = \"http://127.0.0.1:{}/v1\"\n",
        machine.port
    );
    assert!(machine.config().starts_with(&own), "{}", machine.config());
    assert!(machine.config().contains("[mcp_servers.pleat]"));

    machine.send(Transcript::new(Dialect::Responses).user("Hello."));
    assert_eq!(machine.gateway.last_request().path, "/team/responses");
    let page = machine.sandbox.run("status --page").ok().stdout;
    assert_eq!(page, format!("http://127.0.0.1:{}/_pleat/\n", machine.port));

    machine.sandbox.write(CONFIG, machine.config().replace("gpt-5", "gpt-6"));
    assert!(!machine.sandbox.run("uninstall codex").ok().stderr.contains("too large"));
    assert_eq!(machine.config(), before.replace("gpt-5", "gpt-6"));
    assert_eq!(machine.sandbox.archive().list(10).unwrap().len(), 1);
}

#[test]
fn uninstalling_works_with_a_dead_manager_and_names_what_needs_pleat() {
    let machine = Machine::new(SYSTEMCTL);
    let before = machine.config();
    machine.install().ok();
    let mut long = Transcript::new(Dialect::Responses);
    long.user("Mend the build.");
    for step in 0..24 {
        long.exchange("bash", json!({"command": format!("make step{step}")}), log(step, 900));
    }
    machine.send(&long);

    install(&machine.sandbox, "systemctl", &format!("{SYSTEMCTL}\necho 'no bus' >&2; exit 1"));
    let said = machine.sandbox.run("uninstall codex").ok().stderr;
    assert!(said.contains("Mend the build.\n    pleat run -- codex resume session-1"), "{said}");
    assert_eq!(machine.config(), before);
}

#[test]
fn nothing_changes_without_a_manager_or_if_the_service_does_not_start() {
    let failing = [("exit 1", "there is no service manager"), (r#"[ "$2" != restart ]"#, "restart")];
    for (systemctl, cause) in failing {
        let machine = Machine::new(systemctl);
        let before = home_of(&machine.sandbox);
        let run = machine.install();
        assert!(run.code != 0 && run.stderr.contains(cause), "{run}");
        assert_eq!(home_of(&machine.sandbox), before);
    }
}
