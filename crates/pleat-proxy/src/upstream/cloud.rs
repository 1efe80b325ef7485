//! Services that have routes of their own. A credential for one must never go to the host of a dialect's provider.

use super::Upstream;

/// A service that is known by its routes, whatever their dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cloud {
    /// Amazon Bedrock.
    Bedrock,
    /// Google's Vertex AI.
    Vertex,
    /// What Gemini CLI calls after a login with Google.
    CodeAssist,
}

impl Cloud {
    /// Its name, for a message.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bedrock => "bedrock",
            Self::Vertex => "vertex",
            Self::CodeAssist => "code-assist",
        }
    }

    /// The cloud that has the route `path`.
    pub(crate) fn of(path: &str) -> Option<Self> {
        let segments: Vec<_> = path.split('/').skip(1).collect();
        match segments[..] {
            ["model", _, _, ..] | ["inference-profiles" | "foundation-models", ..] => Some(Self::Bedrock),
            [first, ..] if first.split(':').next() == Some("v1internal") => Some(Self::CodeAssist),
            ["projects", _, "locations", ..]
            | ["publishers", ..]
            | [_, "projects", _, "locations", ..]
            | [_, "publishers", ..] => Some(Self::Vertex),
            _ => None,
        }
    }

    /// Where its route `path` is served. The routes of Bedrock do not say in which region.
    pub(super) fn usual_upstream(self, path: &str) -> Option<Upstream> {
        match self {
            Self::Bedrock => None,
            Self::Vertex => vertex_base(path)?.parse().ok(),
            Self::CodeAssist => "https://cloudcode-pa.googleapis.com".parse().ok(),
        }
    }
}

fn vertex_base(path: &str) -> Option<String> {
    let location = path.split('/').skip_while(|segment| *segment != "locations").nth(1).unwrap_or("global");
    // It becomes part of a host's name.
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    let host = match location {
        "global" => "aiplatform".to_owned(),
        "us" | "eu" => format!("aiplatform.{location}.rep"),
        region if !region.is_empty() && region.chars().all(is_plain) => format!("{region}-aiplatform"),
        _ => return None,
    };
    // Anthropic's clients expect the version at the end of their base URL.
    let version = if path.starts_with("/v1") { "" } else { "/v1" };
    Some(format!("https://{host}.googleapis.com{version}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usual(path: &str) -> Option<String> {
        Some(Cloud::of(path)?.usual_upstream(path)?.to_string())
    }

    #[test]
    fn a_route_names_the_host_that_serves_it() {
        for (path, upstream) in [
            (
                "/v1/projects/p/locations/us-east5/publishers/anthropic",
                "https://us-east5-aiplatform.googleapis.com",
            ),
            ("/projects/p/locations/global/publishers/anthropic", "https://aiplatform.googleapis.com/v1"),
            ("/v1beta1/projects/p/locations/eu/cachedContents", "https://aiplatform.eu.rep.googleapis.com"),
            ("/v1beta1/publishers/google/models/m:generateContent", "https://aiplatform.googleapis.com"),
            ("/v1internal:loadCodeAssist", "https://cloudcode-pa.googleapis.com"),
        ] {
            assert_eq!(usual(path).as_deref(), Some(upstream));
        }
    }

    #[test]
    fn a_location_that_is_no_plain_name_has_no_host() {
        for location in ["", "example.com", "a@b", "a%2Fb", "a:1"] {
            assert_eq!(usual(&format!("/v1/projects/p/locations/{location}/publishers")), None);
        }
    }

    #[test]
    fn the_routes_of_other_servers_belong_to_no_cloud() {
        for path in ["/v1/messages", "/model/info", "/v1/models/m", "/v1/organization/projects/p"] {
            assert_eq!(Cloud::of(path), None, "{path}");
        }
    }
}
