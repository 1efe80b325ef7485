//! The services that Claude Code can call: Anthropic's own API, and the clouds that serve Claude.

use pleat_proxy::{Cloud, Upstream};

use crate::clients::{ProxyLink, base_url};
use crate::error::{CliError, Result};

/// Gives a variable as Claude Code sees it.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A service that Claude Code is set to call.
pub(super) struct Service {
    /// The variable that names its base URL.
    pub(super) variable: &'static str,
    /// The cloud whose routes it has. Without one, it has those of Anthropic's API.
    pub(super) cloud: Option<Cloud>,
    /// Where it is, unless the proxy can tell that from a request.
    pub(super) upstream: Option<Upstream>,
}

/// One of Claude Code's switches for a cloud.
struct Mode {
    switch: &'static str,
    variable: &'static str,
    cloud: Option<Cloud>,
    /// For AWS: the variable of an API key, and the switch for no credentials. With neither, requests are signed.
    unsigned_with: Option<[&'static str; 2]>,
    usual_base: UsualBase,
}

/// Where a cloud is if no base URL is set.
enum UsualBase {
    /// A URL with `{}` in it, and the variables that may fill that in.
    Template(&'static str, &'static [&'static str]),
    InTheRoute,
    Unknown,
}

/// Claude Code refuses to have both this and a base URL for Foundry.
pub(super) const FOUNDRY_RESOURCE: &str = "ANTHROPIC_FOUNDRY_RESOURCE";
const ANTHROPIC: &str = "ANTHROPIC_BASE_URL";
const AWS_REGION: &[&str] = &["AWS_REGION", "AWS_DEFAULT_REGION"];

const MODES: [Mode; 6] = [
    Mode {
        switch: "CLAUDE_CODE_USE_BEDROCK",
        variable: "ANTHROPIC_BEDROCK_BASE_URL",
        cloud: Some(Cloud::Bedrock),
        unsigned_with: Some(["AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"]),
        usual_base: UsualBase::Template("https://bedrock-runtime.{}.amazonaws.com", AWS_REGION),
    },
    Mode {
        switch: "CLAUDE_CODE_USE_MANTLE",
        variable: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        cloud: None,
        unsigned_with: Some(["AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_SKIP_MANTLE_AUTH"]),
        usual_base: UsualBase::Template("https://bedrock-mantle.{}.api.aws/anthropic", AWS_REGION),
    },
    Mode {
        switch: "CLAUDE_CODE_USE_ANTHROPIC_AWS",
        variable: "ANTHROPIC_AWS_BASE_URL",
        cloud: None,
        unsigned_with: Some(["ANTHROPIC_AWS_API_KEY", "CLAUDE_CODE_SKIP_ANTHROPIC_AWS_AUTH"]),
        usual_base: UsualBase::Template("https://aws-external-anthropic.{}.api.aws", AWS_REGION),
    },
    Mode {
        switch: "CLAUDE_CODE_USE_VERTEX",
        variable: "ANTHROPIC_VERTEX_BASE_URL",
        cloud: Some(Cloud::Vertex),
        unsigned_with: None,
        usual_base: UsualBase::InTheRoute,
    },
    Mode {
        switch: "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
        variable: "ANTHROPIC_GOOGLE_CLOUD_BASE_URL",
        cloud: None,
        unsigned_with: None,
        // It names a project, which may be known only from the user's credentials.
        usual_base: UsualBase::Unknown,
    },
    Mode {
        switch: "CLAUDE_CODE_USE_FOUNDRY",
        variable: "ANTHROPIC_FOUNDRY_BASE_URL",
        cloud: None,
        unsigned_with: None,
        usual_base: UsualBase::Template("https://{}.services.ai.azure.com/anthropic", &[FOUNDRY_RESOURCE]),
    },
];

/// The services in use. Exactly one of them has the routes of Anthropic's API.
pub(super) fn in_use(variables: Variables<'_>) -> Result<Vec<Service>> {
    let modes: Vec<_> = MODES.iter().filter(|mode| is_on(variables, mode.switch)).collect();
    let mut services = modes.iter().map(|mode| mode.service(variables)).collect::<Result<Vec<_>>>()?;
    match Vec::from_iter(modes.iter().filter(|mode| mode.cloud.is_none()))[..] {
        [] => {
            let upstream = base_url(ANTHROPIC, variables(ANTHROPIC))?;
            services.push(Service { variable: ANTHROPIC, cloud: None, upstream });
        }
        [_] => {}
        [one, other, ..] => {
            let message =
                format!("{} and {} are both set, and their requests look alike", one.switch, other.switch);
            return Err(CliError::bad_input(message).help("unset one of them"));
        }
    }
    Ok(services)
}

impl Service {
    /// The base URL with which Claude Code calls this service through `link`.
    pub(super) fn base_at(&self, link: &ProxyLink) -> String {
        if self.cloud == Some(Cloud::Vertex) { link.v1() } else { link.url.clone() }
    }
}

impl Mode {
    fn service(&self, variables: Variables<'_>) -> Result<Service> {
        let Self { switch, variable, cloud, .. } = *self;
        if let Some([key, skip]) = self.unsigned_with
            && variables(key).is_none()
            && !is_on(variables, skip)
        {
            let message = format!(
                "with {switch}, Claude Code would sign its requests with SigV4, and a signature does not survive a proxy"
            );
            return Err(CliError::bad_input(message).help(format!(
                "put an API key in {key}, or set {skip}=1 and point {variable} at a gateway that signs"
            )));
        }
        let upstream = match base_url(variable, variables(variable))? {
            Some(upstream) if cloud == Some(Cloud::Vertex) => Some(upstream.standing_for_v1()),
            Some(upstream) => Some(upstream),
            None => self.usual_upstream(variables)?,
        };
        Ok(Service { variable, cloud, upstream })
    }

    fn usual_upstream(&self, variables: Variables<'_>) -> Result<Option<Upstream>> {
        let unknown = |names: &str| {
            let message = format!("{} is set, and pleat cannot tell where to send its requests", self.switch);
            CliError::bad_input(message).help(format!("set {names}"))
        };
        match self.usual_base {
            UsualBase::InTheRoute => Ok(None),
            UsualBase::Unknown => Err(unknown(self.variable)),
            UsualBase::Template(url, names) => {
                // It becomes part of a host's name.
                let is_plain =
                    |value: &String| value.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
                let value = names.iter().find_map(|name| variables(name)).filter(is_plain);
                let value = value.ok_or_else(|| unknown(&format!("{} or {}", names[0], self.variable)))?;
                base_url(names[0], Some(url.replace("{}", &value)))
            }
        }
    }
}

fn is_on(variables: Variables<'_>, switch: &str) -> bool {
    variables(switch).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.trim().to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The upstream of the first service in use, or the error.
    fn upstream(environment: &str) -> String {
        let variables = |name: &str| {
            let mut pairs = environment.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(set, _)| {
                set.trim_start_matches("CLAUDE_CODE_") == name.trim_start_matches("CLAUDE_CODE_")
            })
        };
        match in_use(&|name| variables(name).map(|(_, value)| value.to_owned())) {
            Ok(services) => services[0].upstream.as_ref().map(Upstream::to_string).unwrap_or_default(),
            Err(error) => format!("{error:?}"),
        }
    }

    #[test]
    fn each_cloud_is_found_where_claude_code_would_call_it() {
        let aws = "AWS_DEFAULT_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=k ANTHROPIC_AWS_API_KEY=k";
        for (environment, expected) in [
            ("USE_BEDROCK=1", "https://bedrock-runtime.eu-west-1.amazonaws.com"),
            ("USE_MANTLE=true AWS_REGION=us-east-1", "https://bedrock-mantle.us-east-1.api.aws/anthropic"),
            ("USE_ANTHROPIC_AWS=1", "https://aws-external-anthropic.eu-west-1.api.aws"),
            ("USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=team", "https://team.services.ai.azure.com/anthropic"),
            ("USE_ANTHROPIC_GOOGLE_CLOUD=1 ANTHROPIC_GOOGLE_CLOUD_BASE_URL=http://h/a", "http://h/a"),
            ("USE_VERTEX=1 ANTHROPIC_BASE_URL=http://h", ""),
            ("USE_BEDROCK=0 ANTHROPIC_BASE_URL=http://h", "http://h"),
        ] {
            assert_eq!(upstream(&format!("{environment} {aws}")), expected, "{environment}");
        }
    }

    #[test]
    fn a_cloud_that_pleat_cannot_serve_is_refused() {
        for (environment, cause) in [
            ("USE_MANTLE=1 AWS_REGION=us-east-1 SKIP_BEDROCK_AUTH=1", "SigV4"),
            ("USE_ANTHROPIC_AWS=1 AWS_REGION=us-east-1", "SigV4"),
            ("USE_BEDROCK=1 SKIP_BEDROCK_AUTH=1", "cannot tell where"),
            ("USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=example.test/", "cannot tell where"),
            ("USE_ANTHROPIC_GOOGLE_CLOUD=1", "cannot tell where"),
            (
                "USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=r USE_MANTLE=1 SKIP_MANTLE_AUTH=1 AWS_REGION=r",
                "both set",
            ),
        ] {
            assert!(upstream(environment).contains(cause), "{environment}: {}", upstream(environment));
        }
    }
}
