//! `pleat token`: the tokens that name tenants.

use pleat_context::Timestamp;
use pleat_proxy::{Grant, TOKEN_HEADER, TokenError, TokenRecord, TokenStore};

use crate::error::{CliError, Result};
use crate::flags::StoreFlags;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it, once. From then on the proxy serves nobody without one
    Create {
        /// Whose it is. Tokens of one tenant share its conversations
        tenant: String,
        /// Let it read the metrics of all tenants together, as an operator's monitoring must
        #[arg(long)]
        all_metrics: bool,
        #[command(flatten)]
        store: StoreFlags,
    },
    /// List the tokens by their ids
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        store: StoreFlags,
    },
    /// Revoke a token on every replica. Its tenant's conversations stay
    Revoke {
        /// The token's id, or the token itself
        id: String,
        #[command(flatten)]
        store: StoreFlags,
    },
}

pub(crate) fn run(args: Args) -> Result {
    match args.action {
        Action::Create { tenant, all_metrics, store } => {
            create(&TokenStore(&*store.open(&store.config.load()?)?), tenant, all_metrics)
        }
        Action::List { json, store } => {
            list(&TokenStore(&*store.open_existing(&store.config.load()?)?), json)
        }
        Action::Revoke { id, store } => {
            revoke(&TokenStore(&*store.open_existing(&store.config.load()?)?), &id)
        }
    }
}

fn create(tokens: &TokenStore<'_>, tenant: String, all_metrics: bool) -> Result {
    let created = Timestamp(jiff::Timestamp::now().as_millisecond());
    let (token, TokenRecord { id, tenant, .. }) = tokens.issue(Grant { tenant, created, all_metrics })?;
    output::line(token)?;
    output::note(format_args!(
        "Made token {id} for {tenant}. Send it in the {TOKEN_HEADER} header; it cannot be shown again."
    ));
    Ok(())
}

fn list(tokens: &TokenStore<'_>, as_json: bool) -> Result {
    let records = tokens.list()?;
    if as_json {
        return output::json(&records);
    }
    if records.is_empty() {
        output::note("There are no tokens.");
    }
    records.iter().try_for_each(|TokenRecord { id, tenant, created, all_metrics, .. }| {
        let created = jiff::Timestamp::from_millisecond(created.0).unwrap_or_default();
        let extra = if *all_metrics { "  (all metrics)" } else { "" };
        output::line(format_args!("{id}  {created:.0}  {tenant}{extra}"))
    })
}

fn revoke(tokens: &TokenStore<'_>, id: &str) -> Result {
    output::note(format_args!("Revoked token {}.", tokens.revoke(id)?));
    if tokens.list()?.is_empty() {
        output::warn("that was the last token: a proxy on loopback now serves callers without one");
    }
    Ok(())
}

impl From<TokenError> for CliError {
    fn from(error: TokenError) -> Self {
        match error {
            TokenError::Unknown => Self::bad_input(error).help("`pleat token list` shows the ids"),
            TokenError::InvalidTenant(_) => Self::bad_input(error),
            _ => Self::failed(error),
        }
    }
}
