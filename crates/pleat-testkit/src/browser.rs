//! Headless Chromium, driven over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, fs, thread};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
/// Chromium's pipe is descriptors 3 and 4. As root it starts only without its sandbox.
const LAUNCH: &str =
    r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox; exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;

/// A text that breaks out of every place in a page where it is not escaped, and then shows that it did.
pub const HOSTILE: &str =
    r#""'></title></pre></style><img id=owned src=x onerror="owned=1"><script>owned=1</script>"#;

/// One tab of a browser with an empty profile, which can reach nothing but loopback.
pub struct Browser {
    child: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    session: Value,
    last_id: u64,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    /// Starts one, for a test that is marked `#[needs(browser)]`.
    ///
    /// # Panics
    /// If there is no `chromium` on the path.
    pub fn start() -> Self {
        let mut browser = Self::launch(&crate::locate::chromium().expect("there is no chromium on PATH"));
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))
            ["sessionId"]
            .take();
        for domain in ["Page", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.show_as(1280, 900, "light");
        browser
    }

    /// Sets the size of the screen, and whether the reader prefers `light` or `dark`.
    pub fn show_as(&mut self, width: u32, height: u32, scheme: &str) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// Loads `url`.
    pub fn open(&mut self, url: &str) {
        self.loading(|browser| browser.call("Page.navigate", json!({"url": url})));
    }

    /// Clicks a link or a button that leads to another page.
    pub fn follow(&mut self, selector: &str) {
        self.loading(|browser| browser.click(selector));
    }

    /// Clicks the first element that matches.
    pub fn click(&mut self, selector: &str) {
        self.eval(&format!(
            "document.querySelector({}).dispatchEvent(new MouseEvent('click', {{bubbles: true}}))",
            json!(selector)
        ));
    }

    /// The text of each visible element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(
            self.eval(&format!("{all}.filter(e => e.checkVisibility()).map(e => e.textContent)")),
        )
        .unwrap()
    }

    /// The value of a JavaScript expression, which the page's policy does not bind.
    pub fn eval(&mut self, expression: &str) -> Value {
        let mut answer =
            self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// Fails if [`HOSTILE`] became markup, if the page is wider than the screen, or if the browser has
    /// complained, as it does of whatever a policy blocks.
    #[track_caller]
    pub fn assert_sound(&mut self) {
        assert_eq!(self.eval("typeof owned + document.querySelectorAll('script, img').length"), "undefined0");
        assert_eq!(self.eval("document.documentElement.scrollWidth - innerWidth"), 0, "the page is too wide");
        let complaints: Vec<_> =
            self.events.iter().filter(|event| event["method"] == "Log.entryAdded").collect();
        assert!(complaints.is_empty(), "{complaints:?}");
    }

    /// Saves the screen as `name.png`, if `PLEAT_TEST_SCREENSHOTS` names a folder.
    pub fn screenshot(&mut self, name: &str) {
        let Some(folder) = env::var_os("PLEAT_TEST_SCREENSHOTS") else { return };
        let png = STANDARD.decode(self.call("Page.captureScreenshot", json!({}))["data"].as_str().unwrap());
        fs::write(Path::new(&folder).join(format!("{name}.png")), png.unwrap()).unwrap();
    }

    fn launch(program: &Path) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, "sh"]).arg(program).args(FLAGS).env("HOME", profile.path());
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();

        let (commands, replies) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let (sender, messages) = mpsc::channel();
        let read = replies.split(0).map_while(|message| serde_json::from_slice(&message.ok()?).ok());
        thread::spawn(move || read.into_iter().try_for_each(|message| sender.send(message)).is_ok());
        Self {
            child,
            commands,
            messages,
            session: Value::Null,
            last_id: 0,
            events: Vec::new(),
            _profile: profile,
        }
    }

    fn loading<T>(&mut self, act: impl FnOnce(&mut Self) -> T) {
        let known = self.events.len();
        act(self);
        while !self.events[known..].iter().any(|event| event["method"] == "Page.loadEventFired") {
            self.events.push(self.receive());
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        self.commands.write_all(format!("{command}\0").as_bytes()).expect("Chromium has gone");
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&self) -> Value {
        self.messages.recv_timeout(PATIENCE).expect("Chromium does not answer")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Asked to close, it ends its own processes and lets go of the profile.
        let _gone_already = self.commands.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0");
        while self.messages.recv_timeout(Duration::from_secs(5)).is_ok() {}
        let _gone_already = self.child.kill().and_then(|()| self.child.wait());
    }
}
