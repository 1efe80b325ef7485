//! The recall tools as an MCP server. The proxy serves it over HTTP; [`Server`] takes any transport.
//!
//! The server keeps nothing between requests. A handle or a session id says which conversation is meant, so any
//! process that has the store can answer.

pub(crate) mod http;

use pleat_context::archive::{Archive, Asker, ToolSpec};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

/// The server's name. Clients put it before each tool's name, which is how a request shows that it has them.
pub const NAME: &str = "pleat";
/// Where a proxy serves it.
pub const PATH: &str = "/_pleat/mcp";

const INSTRUCTIONS: &str = "Opens what was folded away or shortened in this conversation. Search finds it, \
    and the other tools take a pleat: handle from a hit, a checkpoint or a stub.";
/// Where Codex names the session of a call.
const SESSION_IN_META: &str = "threadId";

/// Answers the recall tools from this archive.
#[derive(Clone)]
pub struct Server(pub Archive);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(NAME, env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.recall_tools().specs().into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        CallToolRequestParams { name, arguments, .. }: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let archive = match context.meta.get(SESSION_IN_META).and_then(Value::as_str) {
            Some(session) => self.0.asked_by(Asker::Session(session.to_owned())),
            None => self.0.clone(),
        };
        let arguments = Value::from(arguments.unwrap_or_default()).to_string();
        let answer = tokio::task::spawn_blocking(move || {
            let unknown = || ErrorData::invalid_params(format!("there is no tool called {name:?}"), None);
            archive.try_tool(&name, &arguments).ok_or_else(unknown)
        });
        let result = match answer.await.map_err(|_| ErrorData::internal_error("a bug in pleat", None))?? {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        };
        Ok(result.into())
    }
}

fn tool(ToolSpec { name, description, schema, .. }: ToolSpec) -> Tool {
    let verb = name.trim_start_matches("pleat_").to_owned();
    let harmless =
        ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
    Tool::new(verb, description, schema.as_object().cloned().unwrap_or_default()).annotate(harmless)
}
