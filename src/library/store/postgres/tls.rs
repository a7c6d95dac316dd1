//! libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`. Every mode that requires TLS also
//! verifies the certificate and the host's name, which is stricter than libpq's `require` and
//! `verify-ca`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{Error, ErrorCode, Result};
use crate::remote::Address;

/// Takes those options out of `address`.
pub(super) fn configure(address: &mut Address) -> Result<(SslMode, MakeRustlsConnect)> {
    let [mode, roots, certificate, key] =
        ["sslmode", "sslrootcert", "sslcert", "sslkey"].map(|option| address.take(option));
    let mode = match mode.as_deref() {
        Some("disable") => SslMode::Disable,
        Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
        None if roots.is_some() => SslMode::Require,
        None | Some("allow" | "prefer") => SslMode::Prefer,
        Some(_) => {
            let message = "`sslmode` must be `disable`, `prefer`, `require` or `verify-full`";
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
    };
    let provider = crypto::aws_lc_rs::default_provider();
    let unverified = Arc::new(AnyCertificate(provider.signature_verification_algorithms));
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(|error| ErrorCode::ConfigurationInvalid.error(error))?;
    let builder = match mode {
        SslMode::Require => builder.with_root_certificates(trusted(roots.as_deref())?),
        _ => builder.dangerous().with_custom_certificate_verifier(unverified),
    };
    let config = match (certificate, key) {
        (None, None) => builder.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let chain = certificates(&certificate, "sslcert")?;
            let key = PrivateKeyDer::from_pem_file(key).map_err(|e| unusable("sslkey", e))?;
            builder.with_client_auth_cert(chain, key).map_err(|e| unusable("sslcert", e))?
        }
        _ => {
            let message = "`sslcert` and `sslkey` go together; an authority is `sslrootcert`";
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
    };
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn certificates(file: &str, option: &str) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    read.map_err(|error| unusable(option, error))
}

fn unusable(option: &str, why: impl std::fmt::Display) -> Error {
    ErrorCode::ConfigurationInvalid.error(why).at(option)
}

fn trusted(file: Option<&str>) -> Result<RootCertStore> {
    let certificates = match file {
        None | Some("system") => rustls_native_certs::load_native_certs().certs,
        Some(file) => certificates(file, "sslrootcert")?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok(roots)
}

/// For `prefer`, which would go on without TLS altogether. Most servers have a self-signed
/// certificate, and encrypting to one is better than not encrypting.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
