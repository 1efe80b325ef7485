//! Asks llama.cpp, vLLM and Ollama for the windows that they were started with, which no table can know.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pleat_context::Tokens;
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Upstream, UpstreamEndpoint, read_up_to};

/// The domains of hosted APIs, which have none of these routes.
const HOSTED: [&str; 16] = [
    "anthropic.com",
    "api.aws",
    "cerebras.ai",
    "chatgpt.com",
    "deepseek.com",
    "fireworks.ai",
    "githubcopilot.com",
    "googleapis.com",
    "groq.com",
    "mistral.ai",
    "openai.azure.com",
    "openai.com",
    "openrouter.ai",
    "services.ai.azure.com",
    "together.xyz",
    "x.ai",
];
const LIFETIME: Duration = Duration::from_secs(60);
/// Ollama lists a model only once a request has loaded it.
const OLLAMA_LIFETIME: Duration = Duration::from_secs(1);
/// How long a request waits for the answer. A later one serves the next request.
const PATIENCE: Duration = Duration::from_millis(500);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST_ANSWER: usize = 4 * 1024 * 1024;

/// What each upstream has stated, or failed to.
#[derive(Default)]
pub(crate) struct Windows(Mutex<HashMap<String, WindowLookup>>);

struct WindowLookup {
    began: Instant,
    /// Holds the previous answer until the new one comes, and then closes.
    answer: watch::Receiver<Arc<StatedWindows>>,
}

/// The windows that one server states.
#[derive(Debug, Default)]
pub(crate) struct StatedWindows {
    /// llama.cpp serves its one model under any name.
    any_model: Option<Tokens>,
    by_model: HashMap<String, Tokens>,
    is_ollama: bool,
}

impl Windows {
    pub(crate) async fn stated_by(
        &self,
        upstream: &Upstream,
        target: &Arc<UpstreamEndpoint>,
    ) -> Arc<StatedWindows> {
        if is_hosted(upstream) {
            return Arc::default();
        }
        let (deadline, mut answer) = {
            let mut inquiries = self.0.lock();
            let lookup = inquiries
                .entry(upstream.to_string())
                .or_insert_with(|| WindowLookup::begin(upstream, target, Arc::default()));
            if lookup.has_expired() {
                let known = Arc::clone(&lookup.answer.borrow());
                *lookup = WindowLookup::begin(upstream, target, known);
            }
            (lookup.began + PATIENCE, lookup.answer.clone())
        };
        // Answered, closed or late: in each case the channel holds the best that is known.
        let _ = tokio::time::timeout_at(deadline.into(), answer.changed()).await;
        Arc::clone(&answer.borrow())
    }
}

impl WindowLookup {
    fn begin(upstream: &Upstream, target: &Arc<UpstreamEndpoint>, known: Arc<StatedWindows>) -> Self {
        let (sender, answer) = watch::channel(Arc::clone(&known));
        let [props, models, loaded] =
            ["/props", "/v1/models", "/api/ps"].map(|path| upstream.beside_v1(path));
        let target = Arc::clone(target);
        tokio::spawn(async move {
            let (props, models, loaded) =
                tokio::join!(fetch(&target, props), fetch(&target, models), fetch(&target, loaded));
            // A server that is busy or restarting most likely still has the window that it had.
            if [&props, &models, &loaded].iter().any(|answer| !answer.is_null()) {
                sender.send_replace(Arc::new(StatedWindows::read(&props, &models, &loaded, &known)));
            }
        });
        Self { began: Instant::now(), answer }
    }

    fn has_expired(&self) -> bool {
        self.began.elapsed() > if self.answer.borrow().is_ollama { OLLAMA_LIFETIME } else { LIFETIME }
    }
}

impl StatedWindows {
    fn read(props: &Value, models: &Value, loaded: &Value, known: &Self) -> Self {
        let is_ollama = loaded["models"].is_array();
        // Ollama unloads an idle model, and loads it again with the same window.
        let mut by_model = if is_ollama { known.by_model.clone() } else { HashMap::new() };
        let entries = [&models["data"], &loaded["models"]].into_iter().filter_map(Value::as_array).flatten();
        by_model.extend(entries.filter_map(|entry| {
            let name = entry["id"].as_str().or(entry["name"].as_str())?;
            let ollamas = if is_ollama { &entry["context_length"] } else { &Value::Null };
            let window =
                [&entry["max_model_len"], &entry["meta"]["n_ctx"], ollamas].into_iter().find_map(tokens)?;
            Some((untagged(name).to_owned(), window))
        }));
        Self { any_model: tokens(&props["default_generation_settings"]["n_ctx"]), by_model, is_ollama }
    }

    /// The window for a request. It reads the body only where the model matters, and the URL names none.
    pub(crate) fn window_for(&self, model_in_url: Option<String>, body: &[u8]) -> Option<Tokens> {
        #[derive(Deserialize)]
        struct Named {
            model: String,
        }
        if !self.depends_on_the_model() {
            return self.any_model;
        }
        let model = model_in_url.or_else(|| Some(serde_json::from_slice::<Named>(body).ok()?.model))?;
        self.by_model.get(untagged(&model)).copied()
    }

    /// Whether a body has to be read to find its window.
    pub(crate) fn depends_on_the_model(&self) -> bool {
        self.any_model.is_none() && !self.by_model.is_empty()
    }
}

/// The JSON at a route, or null.
async fn fetch(target: &UpstreamEndpoint, url: Url) -> Value {
    let fetched = async {
        let mut response = target.get(url).await.ok().filter(|response| response.status().is_success())?;
        serde_json::from_slice(&read_up_to(&mut response, LARGEST_ANSWER).await.ok()?).ok()
    };
    timeout(PROBE_TIMEOUT, fetched).await.ok().flatten().unwrap_or_default()
}

fn is_hosted(upstream: &Upstream) -> bool {
    let host = upstream.base.host_str().unwrap_or_default();
    let is_under =
        |domain: &str| host.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
    host.starts_with("bedrock-") || HOSTED.into_iter().any(is_under)
}

fn tokens(value: &Value) -> Option<Tokens> {
    value.as_u64().filter(|tokens| *tokens > 0).map(Tokens)
}

fn untagged(model: &str) -> &str {
    model.strip_suffix(":latest").unwrap_or(model)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn hosted_apis_are_known_by_their_domain() {
        let hosted = |url: &str| is_hosted(&url.parse().unwrap());
        assert!(hosted("https://api.openai.com/v1") && hosted("https://api.anthropic.com"));
        assert!(hosted("https://chatgpt.com/backend-api/codex"));
        assert!(!hosted("http://127.0.0.1:8080") && !hosted("https://gpu.linux.ai"));
    }

    #[test]
    fn a_model_that_ollama_unloads_keeps_its_window() {
        let loaded = json!({"models": [{"name": "qwen:latest", "context_length": 4096}]});
        let before = StatedWindows::read(&Value::Null, &Value::Null, &loaded, &StatedWindows::default());
        let after = StatedWindows::read(&Value::Null, &Value::Null, &json!({"models": []}), &before);
        assert_eq!(after.window_for(None, br#"{"messages":[],"model":"qwen"}"#), Some(Tokens(4096)));
        assert_eq!(after.window_for(None, br#"{"model":"gemma"}"#), None);
        assert_eq!(after.window_for(Some("qwen".to_owned()), br#"{"contents":[]}"#), Some(Tokens(4096)));
    }
}
