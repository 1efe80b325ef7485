//! TLS with libpq's three levels of checking.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Cause;

pub(super) struct Tls {
    pub(super) check: CertificateCheck,
    /// The files of the client's own certificate and key.
    pub(super) identity: Option<(PathBuf, PathBuf)>,
}

/// What is checked of the server's certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum CertificateCheck {
    Nothing,
    Issuer(Roots),
    IssuerAndName(Roots),
}

/// The issuers to trust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Roots {
    System,
    File(PathBuf),
}

pub(super) fn connector(tls: &Tls) -> Result<MakeRustlsConnect, Cause> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone"
    )]
    let provider = ring::default_provider();
    let verifier = Verifier::new(tls.check.clone(), provider.signature_verification_algorithms)?;
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match &tls.identity {
        Some((certificate, key)) => {
            let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
            builder.with_client_auth_cert(read_certificates(certificate)?, key)?
        }
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Cause> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => Err(unreadable(path, "it holds no PEM certificate")),
        outcome => outcome.map_err(|error| unreadable(path, error)),
    }
}

fn unreadable(path: &Path, why: impl std::fmt::Display) -> Cause {
    format!("cannot read {}: {why}", path.display()).into()
}

#[derive(Debug)]
struct Verifier {
    check: CertificateCheck,
    trusted: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(check: CertificateCheck, algorithms: WebPkiSupportedAlgorithms) -> Result<Self, Cause> {
        let trusted = match &check {
            CertificateCheck::Nothing => Vec::new(),
            CertificateCheck::Issuer(roots) | CertificateCheck::IssuerAndName(roots) => match roots {
                Roots::System => rustls_native_certs::load_native_certs().certs,
                Roots::File(path) => read_certificates(path)?,
            },
        };
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(trusted.iter().cloned());
        Ok(Self { check, trusted, anchors, algorithms })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check == CertificateCheck::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.anchors,
            chain,
            now,
            self.algorithms.all,
        ) {
            // A self-signed certificate usually calls itself an issuer, which rustls refuses in a server and libpq
            // accepts. Its dates are checked before that, and fail with errors of their own.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.trusted.contains(certificate) => {}
            outcome => outcome?,
        }
        if matches!(self.check, CertificateCheck::IssuerAndName(_)) {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
