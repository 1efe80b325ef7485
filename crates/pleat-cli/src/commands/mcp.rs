//! `pleat mcp`: the recall tools on standard input and output, for a client that starts its MCP servers itself.

use std::io;

use pleat_context::archive::Asker;
use pleat_proxy::mcp::Server;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use crate::clients::variable;
use crate::error::Result;
use crate::flags::ArchiveFlags;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    archive: ArchiveFlags,
}

pub(crate) fn run(args: Args) -> Result {
    // The proxy that will fill the store may not have started yet.
    let asker = variable("CLAUDE_CODE_SESSION_ID").map_or(Asker::Unknown, Asker::Session);
    let server = Server(args.archive.open_or_create()?.asked_by(asker));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serve_until_input_ends(server));
    // A read of standard input cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_background();
    Ok(served?)
}

async fn serve_until_input_ends(server: Server) -> io::Result<()> {
    match server.serve(rmcp::transport::stdio()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(format!("the MCP client did not initialize: {error}"))),
    }
}
