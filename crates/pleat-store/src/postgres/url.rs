//! Reads a connection URL as libpq does. The driver knows most of it, but little about TLS.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::failure::describe;
use super::tls::{CertificateCheck, Roots, Tls};
use crate::{Cause, PATIENCE};

/// The parameters that are read here, each with the variable that stands in for it.
const TLS_PARAMETERS: [(&str, &str); 4] = [
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

/// Where to connect, and how.
pub(super) struct ConnectionSettings {
    /// The URL without its password and parameters, fit for messages.
    pub(super) location: String,
    pub(super) config: Config,
    pub(super) tls: Tls,
}

impl ConnectionSettings {
    pub(super) fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, Cause> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let location = location(base, query)?;
        let (mut parameters, for_driver) = take_tls_parameters(query)?;
        for (name, stand_in) in TLS_PARAMETERS {
            if let Some(value) = variable(stand_in).filter(|value| !value.is_empty()) {
                parameters.entry(name).or_insert(value);
            }
        }
        let mut config: Config = format!("{base}?{for_driver}").parse().map_err(|error| describe(&error))?;
        if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
            config.password(password);
        }
        set_defaults(&mut config);
        let usual_roots = variable("HOME").map(|home| Path::new(&home).join(".postgresql/root.crt"));
        let (mode, check) = tls_mode(&parameters, usual_roots.filter(|path| path.exists()))?;
        config.ssl_mode(if uses_only_sockets(&config) { SslMode::Disable } else { mode });
        let identity = match (parameters.remove("sslcert"), parameters.remove("sslkey")) {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) => None,
            _ => return Err("sslcert and sslkey must be given together".into()),
        };
        Ok(Self { location, config, tls: Tls { check, identity } })
    }
}

/// Refuses a URL in which it is unclear where the password ends, since part of it could pass for the host.
fn location(base: &str, query: &str) -> Result<String, Cause> {
    let Some((scheme @ ("postgres" | "postgresql"), rest)) = base.split_once("://") else {
        return Err("it must start with postgres:// or postgresql://".into());
    };
    if rest.matches('@').count() > 1 || query.contains('@') {
        return Err("within a name, a password or a parameter, write @ as %40 and ? as %3F".into());
    }
    Ok(match rest.split_once('@') {
        Some((login, place)) => format!("{scheme}://{}@{place}", login.split(':').next().unwrap_or_default()),
        None => base.to_owned(),
    })
}

/// The TLS parameters of `query`, and the rest of it.
fn take_tls_parameters(query: &str) -> Result<(HashMap<&'static str, String>, String), Cause> {
    let (mut taken, mut rest) = (HashMap::new(), Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or("a parameter has no value")?;
        match TLS_PARAMETERS.iter().find(|(known, _)| *known == name) {
            Some((name, _)) => taken.extend([(*name, percent_decode_str(value).decode_utf8()?.into_owned())]),
            None => rest.push(pair),
        }
    }
    Ok((taken, rest.join("&")))
}

fn tls_mode(
    parameters: &HashMap<&str, String>,
    usual_roots: Option<PathBuf>,
) -> Result<(SslMode, CertificateCheck), Cause> {
    let roots = match parameters.get("sslrootcert").map(String::as_str) {
        Some("system") => Some(Roots::System),
        Some(path) => Some(Roots::File(path.into())),
        None => usual_roots.map(Roots::File),
    };
    let default = if roots == Some(Roots::System) { "verify-full" } else { "prefer" };
    match (parameters.get("sslmode").map_or(default, String::as_str), roots) {
        ("verify-full", Some(roots)) => Ok((SslMode::Require, CertificateCheck::IssuerAndName(roots))),
        (_, Some(Roots::System)) => Err("sslrootcert=system needs sslmode=verify-full".into()),
        ("verify-ca" | "require", Some(roots)) => Ok((SslMode::Require, CertificateCheck::Issuer(roots))),
        (mode @ ("verify-ca" | "verify-full"), None) => {
            Err(format!("sslmode={mode} needs sslrootcert: a file of certificates, or `system`").into())
        }
        ("require", None) => Ok((SslMode::Require, CertificateCheck::Nothing)),
        ("prefer" | "allow", roots) => {
            Ok((SslMode::Prefer, roots.map_or(CertificateCheck::Nothing, CertificateCheck::Issuer)))
        }
        ("disable", _) => Ok((SslMode::Disable, CertificateCheck::Nothing)),
        _ => Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into()),
    }
}

/// Left alone, a connection to a machine that has vanished would take hours to fail.
fn set_defaults(config: &mut Config) {
    if config.get_application_name().is_none() {
        config.application_name("pleat");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(PATIENCE);
    }
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config.keepalives_idle(PATIENCE * 6);
    }
    if config.get_keepalives_interval().is_none() {
        config.keepalives_interval(PATIENCE);
    }
}

/// A Unix socket never carries TLS.
fn uses_only_sockets(config: &Config) -> bool {
    config.get_hostaddrs().is_empty() && !config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<ConnectionSettings, String> {
        ConnectionSettings::parse(url, |_| None).map_err(|error| error.to_string())
    }

    #[test]
    fn the_location_leaves_out_the_password() {
        let location = |url| parse(url).map(|target| target.location);
        assert_eq!(location("postgres://ann:se:c/ret@db:5433/log").unwrap(), "postgres://ann@db:5433/log");
        assert_eq!(location("postgresql://db/log?password=secret").unwrap(), "postgresql://db/log");
        for unclear in
            ["postgres://ann:se@cret@db", "postgres://ann:se?cret@db", "postgres://db?password=se@cret"]
        {
            assert!(location(unclear).unwrap_err().contains("write @ as %40"));
        }
    }

    #[test]
    fn each_sslmode_checks_what_libpq_checks() {
        let tls =
            |query| parse(&format!("postgres://db?{query}")).map(|t| (t.config.get_ssl_mode(), t.tls.check));
        let file = || Roots::File("/a b".into());
        assert_eq!(tls(""), Ok((SslMode::Prefer, CertificateCheck::Nothing)));
        assert_eq!(tls("sslmode=require"), Ok((SslMode::Require, CertificateCheck::Nothing)));
        assert_eq!(
            tls("sslmode=require&sslrootcert=/a%20b"),
            Ok((SslMode::Require, CertificateCheck::Issuer(file())))
        );
        assert_eq!(
            tls("sslrootcert=system"),
            Ok((SslMode::Require, CertificateCheck::IssuerAndName(Roots::System)))
        );
        assert!(tls("sslrootcert=system&sslmode=require").unwrap_err().contains("needs sslmode=verify-full"));
        assert!(tls("sslmode=verify-full").unwrap_err().contains("needs sslrootcert"));
        assert!(tls("sslmode=on").unwrap_err().contains("sslmode must be"));
        assert!(tls("colour=red").unwrap_err().contains("unknown option `colour`"));
    }

    #[test]
    fn variables_fill_in_what_the_url_leaves_out() {
        let variables = HashMap::from([("PGPASSWORD", "outer"), ("PGSSLMODE", "require")]);
        let read = |url| {
            let config = ConnectionSettings::parse(url, |name| variables.get(name).map(ToString::to_string))
                .unwrap()
                .config;
            (config.get_password().unwrap().to_vec(), config.get_ssl_mode())
        };
        assert_eq!(read("postgres://ann@db"), (b"outer".to_vec(), SslMode::Require));
        assert_eq!(read("postgres://ann:inner@db?sslmode=disable"), (b"inner".to_vec(), SslMode::Disable));
    }
}
