//! The agent's own model as its summarizer.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use pleat_context::{AgentModel, SummaryFailure};
use tokio::runtime::Handle;
use tokio::time::timeout;

use crate::encoding::Encoding;
use crate::failure::Failure;
use crate::upstream::{UpstreamEndpoint, read_up_to};

const LARGEST_REPLY: usize = 16 * 1024 * 1024;

/// Sends to the caller's endpoint with the caller's headers, which live only as long as this does.
pub(super) struct CallersModel {
    target: Arc<UpstreamEndpoint>,
    time_limit: Duration,
    runtime: Handle,
}

impl CallersModel {
    pub(super) fn new(target: &Arc<UpstreamEndpoint>, time_limit: Duration) -> Self {
        Self { target: Arc::clone(target), time_limit, runtime: Handle::current() }
    }
}

impl AgentModel for CallersModel {
    fn call(&self, body: Vec<u8>) -> Result<Vec<u8>, SummaryFailure> {
        let (sender, answer) = mpsc::channel();
        let (target, time_limit) = (Arc::clone(&self.target), self.time_limit);
        // A task, unlike `block_on`, is simply dropped if the proxy stops first.
        self.runtime.spawn(async move { sender.send(timeout(time_limit, ask(&target, body)).await) });
        let answer = answer.recv().map_err(|_| SummaryFailure::Unavailable("pleat stopped".to_owned()))?;
        answer.unwrap_or(Err(SummaryFailure::TimedOut))
    }
}

async fn ask(target: &UpstreamEndpoint, body: Vec<u8>) -> Result<Vec<u8>, SummaryFailure> {
    let mut response = target.send(body.into()).await.map_err(unavailable)?;
    let status = response.status();
    if !status.is_success() {
        return Err(SummaryFailure::Unavailable(format!("the upstream answered {}", status.as_u16())));
    }
    let reply = read_up_to(&mut response, LARGEST_REPLY).await.map_err(unavailable)?;
    Ok(Encoding::of(response.headers()).decode_start(&reply, LARGEST_REPLY))
}

fn unavailable(failure: Failure) -> SummaryFailure {
    match failure {
        Failure::Stalled => SummaryFailure::TimedOut,
        failure => SummaryFailure::Unavailable(failure.to_string()),
    }
}
