//! The gateway's key, the hash by which others know it, and the secrets that they show it.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use base64::prelude::*;
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256, PublicKeyData};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::version::TLS13;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, ServerConfig, SignatureScheme};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const PIN_PREFIX: &str = "sha256//";

#[allow(deprecated, reason = "ring is the binary's own choice, and stands in for it where none is installed")]
fn provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| Arc::new(rustls::crypto::ring::default_provider()))
}

/// A bearer secret. It has no `Debug` and no `Display`, so that it reaches no log by mistake.
#[derive(Clone, Serialize, Deserialize)]
pub struct Token(String);

impl Token {
    pub fn generate() -> Self {
        Self(BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()))
    }

    pub fn new(text: &str) -> Self {
        Self(text.trim().into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// In hex. Tokens are compared by this, so the time that a comparison takes tells nothing of them.
    pub fn sha256(&self) -> String {
        Sha256::digest(&self.0).iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// A stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    /// ECDSA P-256, in PEM.
    key: String,
    /// Opens streams to any host.
    pub token: Token,
}

impl Identity {
    pub fn generate() -> Result<Self, rcgen::Error> {
        Ok(Self { key: KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?.serialize_pem(), token: Token::generate() })
    }

    pub fn pin(&self) -> Result<Pin, rcgen::Error> {
        Ok(Pin::of(&KeyPair::from_pem(&self.key)?.subject_public_key_info()))
    }

    pub(crate) fn has_key_of(&self, other: &Self) -> bool {
        self.key == other.key
    }

    /// The certificate only carries the key.
    pub(crate) fn server_config(&self) -> Result<Arc<ServerConfig>, Box<dyn std::error::Error>> {
        let key = KeyPair::from_pem(&self.key)?;
        let certificate = CertificateParams::new(["gateway.skerry.invalid".to_owned()])?.self_signed(&key)?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config))
    }
}

/// The hash of the gateway's public key, as curl's `--pinnedpubkey` takes it. Unlike a certificate it depends on no name
/// and no clock, so a board that boots in 1970 can still be reached to set its time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin(String);

impl Pin {
    fn of(public_key_info: &[u8]) -> Self {
        Self(format!("{PIN_PREFIX}{}", BASE64_STANDARD.encode(Sha256::digest(public_key_info))))
    }

    pub(crate) fn client_config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        let builder = ClientConfig::builder_with_provider(provider()).with_protocol_versions(&[&TLS13])?;
        let algorithms = builder.crypto_provider().signature_verification_algorithms;
        let verifier = Arc::new(Verifier { pin: self.clone(), algorithms });
        Ok(Arc::new(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth()))
    }
}

impl FromStr for Pin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let hash = text.strip_prefix(PIN_PREFIX).and_then(|hash| BASE64_STANDARD.decode(hash).ok());
        hash.filter(|hash| hash.len() == 32).map(|_| Self(text.into())).ok_or("write it as sha256//BASE64")
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug)]
struct Verifier {
    pin: Pin,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if Pin::of(&ParsedCertificate::try_from(certificate)?.subject_public_key_info()) == self.pin {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::ApplicationVerificationFailure.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
