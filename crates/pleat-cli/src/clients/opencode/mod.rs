//! OpenCode. Its user can switch providers at any time, so each is pointed at pleat with a header that says
//! which it is.

mod providers;

use std::path::{self, Path};

use pleat_context::Dialect;
use pleat_proxy::{HeaderMap, Upstream, mcp};
use serde_json::{Value, json};

use self::providers::Providers;
use super::layers::{self, put};
use super::{Arguments, Client, LastingSetUp, Launch, Program, ProxyLink, Route, Setting, folder, variable};
use crate::error::{CliError, Result};
use crate::installation::no_home;

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
/// Holds the name of a route.
const ROUTE_HEADER: &str = "x-pleat-route";
const TOOLS: &str = "pleat_*";

pub(super) struct OpenCode {
    arguments: Arguments,
    /// What the user had in [`CONFIG`], with its `{env:…}` and `{file:…}` as they were.
    inline: Value,
    providers: Providers,
}

impl OpenCode {
    /// Its config comes from many places and its base URLs from a catalogue, so OpenCode itself is asked.
    pub(super) fn inspect(program: &Program, arguments: Arguments, here: &Path) -> Result<Self> {
        let inline = variable(CONFIG).map_or(Ok(Value::Null), |text| layers::json(&text));
        let inline = inline.map_err(|cause| CliError::bad_input(format!("{CONFIG}: {cause}")))?;

        let project =
            arguments.value(&["--dir"]).or(arguments.options().next().filter(|first| *first != "run"));
        let project = project.map(Path::new).filter(|path| path.is_dir()).unwrap_or(here);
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
        let name = headers.get(ROUTE_HEADER)?.to_str().ok()?;
        // An installation names each model of a provider, which now looks as if it had one address.
        let names = [Some(name), name.split_once('/').map(|(provider, _)| provider)];
        let named = |name| self.providers.routes.iter().find(|route| route.name() == name);
        names.into_iter().flatten().find_map(named)?.upstream.clone()
    }

    fn launch(&self, link: &ProxyLink) -> Result<Launch> {
        let mut config = self.inline.clone();
        let settings =
            self.providers.routes.iter().flat_map(|route| route.settings(link)).chain([recall(link)]);
        for Setting { keys, value } in settings {
            put(&mut config, &Vec::from_iter(keys.iter().map(String::as_str)), value);
        }
        if let Some(for_all) = config["permission"].as_str() {
            config["permission"] = json!({"*": for_all});
        }
        put(&mut config, &["permission", TOOLS], "allow");
        // The switch is for all providers, and those that go around pleat have nothing else.
        if link.folds && self.providers.out_of_reach.is_empty() {
            put(&mut config, &["compaction", "auto"], false);
            put(&mut config, &["compaction", "prune"], false);
        }
        let variables = vec![(CONFIG, config.to_string())];
        Ok(Launch { arguments: self.arguments.unchanged(), variables, file: None })
    }

    /// Its own compaction stays on, for the providers that are connected later or set by a project.
    fn lasting_set_up(&self, link: &ProxyLink) -> Result<LastingSetUp> {
        if let Some(name) = [CONFIG, "OPENCODE_CONFIG"].into_iter().find(|name| variable(name).is_some()) {
            return Err(CliError::bad_input(format!(
                "{name} is set, and overrides the file that pleat would change"
            ))
            .help("move its settings to OpenCode's own config, or use `pleat run -- opencode`"));
        }
        let folder =
            path::absolute(folder("XDG_CONFIG_HOME", ".config").ok_or_else(no_home)?.join("opencode"))?;
        let file = Some(folder.join("opencode.jsonc")).filter(|file| file.exists());
        let file = file.unwrap_or_else(|| folder.join("opencode.json"));

        let is_served = |upstream: &Upstream| upstream.whole_url() == link.v1();
        let unserved =
            self.providers.routes.iter().filter(|route| !route.upstream.as_ref().is_some_and(is_served));
        let mut settings: Vec<_> = unserved.flat_map(|route| route.settings(link)).collect();
        let own = layers::read(&file, layers::json)?;
        settings.extend(own["mcp"][mcp::NAME].is_null().then(|| recall(link)));
        settings.push(match own["permission"].as_str() {
            Some(for_all) => Setting::new(&["permission"], json!({"*": for_all, TOOLS: "allow"})),
            None => Setting::new(&["permission", TOOLS], "allow"),
        });
        let routes = self.providers.routes.iter();
        let routes = routes
            .filter_map(|it| Some(Route::new(Some(ROUTE_HEADER), Some(it.name()), it.upstream.as_ref()?)));
        Ok(LastingSetUp { file, settings, routes: routes.collect() })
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

fn recall(link: &ProxyLink) -> Setting {
    Setting::new(
        &["mcp", mcp::NAME],
        json!({"type": "remote", "url": link.mcp_url(), "enabled": true, "oauth": false}),
    )
}
