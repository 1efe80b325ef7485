//! OpenCode. Its user can switch providers at any time, so each is pointed at pleat with a header that says
//! which it is.

mod providers;

use std::path::Path;

use pleat_context::Dialect;
use pleat_proxy::{HeaderMap, Upstream, mcp};
use serde_json::{Value, json};

use self::providers::Providers;
use super::layers::{self, put};
use super::{Arguments, Client, Launch, Program, ProxyLink, folder, variable};
use crate::error::{CliError, Result};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
/// Holds the index of a route.
const ROUTE_HEADER: &str = "x-pleat-route";

pub(super) struct OpenCode {
    arguments: Arguments,
    /// What the user had in [`CONFIG`], with its `{env:…}` and `{file:…}` as they were.
    inline: Value,
    providers: Providers,
}

impl OpenCode {
    /// Its config comes from many places and its base URLs from a catalogue, so OpenCode itself is asked.
    pub(super) fn inspect(program: &Program, arguments: Arguments) -> Result<Self> {
        let inline = variable(CONFIG).map_or(Ok(Value::Null), |text| layers::json(&text));
        let inline = inline.map_err(|cause| CliError::bad_input(format!("{CONFIG}: {cause}")))?;

        let project =
            arguments.value(&["--dir"]).or(arguments.options().next().filter(|first| *first != "run"));
        let project = project.map(Path::new).filter(|path| path.is_dir()).unwrap_or(Path::new("."));
        let failed = |question: &[&str], cause: String| {
            CliError::failed(format!("cannot learn OpenCode's providers: {cause}"))
                .help(format!("run `opencode {}` to see why", question.join(" ")))
        };
        let ask =
            |question| program.ask(question, project).map_err(|cause| failed(question, cause.to_string()));
        let (show_config, list_models) = (&["debug", "config"], &["models", "--verbose"]);
        let config = providers::objects_in(&ask(show_config)?).pop();
        let config = config.ok_or_else(|| failed(show_config, "it printed no config".to_owned()))?;
        let models = providers::objects_in(&ask(list_models)?);

        let logins = folder("XDG_DATA_HOME", ".local/share").map(|data| data.join("opencode/auth.json"));
        let logins = logins.map_or(Ok(Value::Null), |path| layers::read(&path, layers::json))?;
        Ok(Self { arguments, inline, providers: Providers::sort(&config, &models, &logins) })
    }
}

impl Client for OpenCode {
    fn upstream(&self, _: Dialect, headers: &HeaderMap) -> Option<Upstream> {
        let index: usize = headers.get(ROUTE_HEADER)?.to_str().ok()?.parse().ok()?;
        self.providers.routes.get(index)?.upstream.clone()
    }

    fn launch(&self, link: &ProxyLink) -> Result<Launch> {
        let mut config = self.inline.clone();
        for (index, route) in self.providers.routes.iter().enumerate() {
            let (holder, url) = match &route.model {
                None => (vec!["provider", &route.provider, "options"], &["baseURL"][..]),
                Some(model) => (vec!["provider", &route.provider, "models", model], &["provider", "api"][..]),
            };
            put(&mut config, &[&holder, url].concat(), link.v1());
            put(&mut config, &[&holder[..], &["headers", ROUTE_HEADER]].concat(), index.to_string());
        }
        let server = json!({"type": "remote", "url": link.mcp_url(), "enabled": true, "oauth": false});
        put(&mut config, &["mcp", mcp::NAME], server);
        if let Some(for_all) = config["permission"].as_str() {
            config["permission"] = json!({"*": for_all});
        }
        put(&mut config, &["permission", &format!("{}_*", mcp::NAME)], "allow");
        // The switch is for all providers, and those that go around pleat have nothing else.
        if link.folds && self.providers.out_of_reach.is_empty() {
            put(&mut config, &["compaction", "auto"], false);
            put(&mut config, &["compaction", "prune"], false);
        }
        let variables = vec![(CONFIG, config.to_string())];
        Ok(Launch { arguments: self.arguments.unchanged(), variables, file: None })
    }

    fn defaults(&self) -> toml::Table {
        let window = |size: &u64| toml::Table::from_iter([("window".to_owned(), size.to_string().into())]);
        let models = self.providers.windows.iter().map(|(model, size)| (model.clone(), window(size).into()));
        toml::Table::from_iter([("models".to_owned(), models.collect::<toml::Table>().into())])
    }

    fn warning(&self) -> Option<String> {
        let names = Vec::from_iter(self.providers.out_of_reach.iter().map(String::as_str)).join(", ");
        (!names.is_empty())
            .then(|| format!("OpenCode will call {names} without pleat, so its own compaction stays on"))
    }
}
