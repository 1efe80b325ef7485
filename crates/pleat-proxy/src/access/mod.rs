//! Who may call, and as which tenant.

mod keyring;
mod origin;
mod tokens;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use pleat_context::Engine;

pub(crate) use self::keyring::Keyring;
use self::tokens::TokenHash;
pub use self::tokens::{Grant, TokenError, TokenRecord, TokenStore};
use crate::app::App;
use crate::failure::Failure;
use crate::{headers, relay, routes};

/// The header that holds a caller's token. It is never forwarded.
pub const TOKEN_HEADER: &str = "x-pleat-token";

/// Who may call a proxy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// A token is needed beyond loopback, and on loopback once any exists.
    #[default]
    Guarded,
    /// Until a token exists, anyone who can reach the proxy may use it.
    OpenUntilTokens,
    /// Tokens are ignored: for a proxy on loopback that serves its own child process.
    Private,
}

impl Access {
    pub(crate) fn allows_network(self, keyring: &Keyring) -> bool {
        match self {
            Self::Guarded => !keyring.is_empty(),
            Self::OpenUntilTokens => true,
            Self::Private => false,
        }
    }
}

/// Whose request this is. A handler behind [`identify`] takes it as `Extension<Caller>`.
#[derive(Clone)]
pub(crate) struct Caller {
    /// Empty where tenants are not in use.
    pub(crate) tenant: String,
    /// Scoped to the tenant, and to the user that the request names.
    pub(crate) engine: Engine,
    token: Option<TokenHash>,
}

impl Caller {
    /// Whether it would be let in again. A reply without an end must keep asking.
    pub(crate) fn is_still_welcome(&self, app: &App) -> bool {
        tenant_of(app, self.token.as_ref()).is_ok()
    }

    /// A caller is let in without a token only where there are no tenants to keep apart.
    pub(crate) fn reads_all_metrics(&self, app: &App) -> bool {
        self.token.as_ref().is_none_or(|token| app.keyring.opens_all_metrics(token))
    }
}

/// Refuses requests that a web page elsewhere could have made a browser send.
pub(crate) async fn refuse_foreign(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    match origin::check(&app.settings, request.headers(), routes::is_own(request.uri())) {
        Ok(()) => next.run(request).await,
        Err(failure) => relay::turn_away(&app, request, &failure),
    }
}

/// Attaches the [`Caller`] to a request, or refuses it.
pub(crate) async fn identify(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let is_own = routes::is_own(request.uri());
    let token = presented(request.headers(), is_own).filter(|_| app.settings.access != Access::Private);
    if token.as_ref().is_some_and(|token| app.keyring.tenant(token).is_none()) {
        // It may have been made a moment ago.
        app.keyring.refresh().await;
    }
    match tenant_of(&app, token.as_ref()) {
        Ok(tenant) => {
            let engine = app.engine.for_tenant(&tenant).for_user(&headers::user(request.headers()));
            request.extensions_mut().insert(Caller { engine, tenant, token });
            next.run(request).await
        }
        Err(failure) => {
            let mut response = relay::turn_away(&app, request, &failure);
            if is_own {
                let challenge =
                    HeaderValue::from_static(r#"Basic realm="pleat: the password is your token""#);
                response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
            }
            response
        }
    }
}

fn tenant_of(app: &App, token: Option<&TokenHash>) -> Result<String, Failure> {
    if let Some(token) = token {
        return app.keyring.tenant(token).ok_or(Failure::BadToken);
    }
    let is_open = match app.settings.access {
        Access::Guarded => app.keyring.is_empty() && app.settings.listen.ip().to_canonical().is_loopback(),
        Access::OpenUntilTokens => app.keyring.is_empty(),
        Access::Private => true,
    };
    is_open.then(String::new).ok_or(Failure::NoToken)
}

/// Browsers and scrapers cannot add a header, so on pleat's own routes `Authorization` serves too. Anywhere
/// else it belongs to the upstream.
fn presented(headers: &HeaderMap, is_own_route: bool) -> Option<TokenHash> {
    if let Some(token) = headers.get(TOKEN_HEADER) {
        return Some(TokenHash::of(token.as_bytes()));
    }
    let (scheme, credentials) =
        headers::text(headers, "authorization").filter(|_| is_own_route)?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return Some(TokenHash::of(credentials.trim().as_bytes()));
    }
    let pair = STANDARD.decode(credentials.trim()).ok()?;
    pair.splitn(2, |byte| *byte == b':').nth(1).map(TokenHash::of)
}
