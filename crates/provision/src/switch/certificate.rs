//! Which certificates a BMC may present.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// Takes a certificate for `name` from one of the bundle's CAs or, without a bundle, from one of the system's.
///
/// It also takes the very certificates of the bundle, whatever names and dates they have. Most BMCs sign their own, for
/// a name that nobody calls them by.
pub fn config(name: &str, bundle: Option<&str>) -> Result<ClientConfig, String> {
    let provider = CryptoProvider::get_default().ok_or("no provider of cryptography is installed")?;
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let name = ServerName::try_from(name.to_owned()).map_err(|error| error.to_string())?;
    let pinned: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(bundle.unwrap_or_default().as_bytes()).collect();
    let pinned = pinned.map_err(|_| "caBundle is not PEM")?;
    let inner: Arc<dyn ServerCertVerifier> = if bundle.is_some() {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(pinned.iter().cloned());
        WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
            .build()
            .map_err(|_| "caBundle holds no certificate")?
    } else {
        let system = rustls_platform_verifier::Verifier::new(provider.clone());
        Arc::new(system.map_err(|error| error.to_string())?)
    };
    let verifier = Arc::new(Verifier { name, pinned, inner });
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

#[derive(Debug)]
struct Verifier {
    /// The BMC's own. Through a tunnel, the connection goes to another.
    name: ServerName<'static>,
    pinned: Vec<CertificateDer<'static>>,
    inner: Arc<dyn ServerCertVerifier>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        chain: &[CertificateDer],
        _: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.pinned.iter().any(|pinned| pinned == presented) {
            return Ok(ServerCertVerified::assertion());
        }
        self.inner.verify_server_cert(presented, chain, &self.name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.inner.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.inner.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.inner.supported_verify_schemes()
    }
}
