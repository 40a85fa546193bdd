//! Certificate authorities (CAs), the certificates that they issue, and the other keys of a control plane.

use std::fmt;

use base64::prelude::*;
use jiff::SignedDuration;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use time::{Duration, OffsetDateTime};

const CA_LIFETIME: Duration = Duration::days(3650);
pub const DEFAULT_LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
/// Certificates start this long ago, so that a host whose clock is behind accepts them.
const BACKDATING: Duration = Duration::hours(1);

#[derive(Debug, thiserror::Error)]
#[error("cannot make a certificate: {0}")]
pub struct Error(#[from] rcgen::Error);

/// A certificate and its private key, both in PEM.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").finish_non_exhaustive()
    }
}

/// What a certificate is to say.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Request {
    name: String,
    group: Option<String>,
    /// Names and addresses that it may serve under. If empty, it cannot serve.
    serves: Vec<String>,
    client: bool,
    lifetime: SignedDuration,
}

impl Request {
    /// Kubernetes reads `name` as the user's.
    pub fn client(name: impl Into<String>) -> Self {
        Self { name: name.into(), group: None, serves: vec![], client: true, lifetime: DEFAULT_LIFETIME }
    }

    pub fn server(name: impl Into<String>, serves: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { client: false, ..Self::peer(name, serves) }
    }

    /// Both server and client, as an etcd member is.
    pub fn peer(name: impl Into<String>, serves: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { serves: serves.into_iter().map(|name| name.to_string()).collect(), ..Self::client(name) }
    }

    pub fn in_group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    pub fn lasting(self, lifetime: SignedDuration) -> Self {
        Self { lifetime, ..self }
    }
}

/// A certificate authority with an ECDSA P-256 key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ca(Identity);

impl Ca {
    pub fn generate(name: &str) -> Result<Self, Error> {
        let mut params = params(name, vec![], CA_LIFETIME)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        let key = new_key()?;
        Ok(Self(Identity { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() }))
    }

    pub fn from_pem(certificate: String, key: String) -> Result<Self, Error> {
        let ca = Self(Identity { certificate, key });
        ca.issuer()?;
        Ok(ca)
    }

    pub fn certificate(&self) -> &str {
        &self.0.certificate
    }

    pub fn key(&self) -> &str {
        &self.0.key
    }

    /// Makes a new key and certifies it.
    pub fn issue(&self, request: &Request) -> Result<Identity, Error> {
        let mut params = params(&request.name, request.serves.clone(), Duration::seconds(request.lifetime.as_secs()))?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        if let Some(group) = &request.group {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        if request.client {
            params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
        }
        if !request.serves.is_empty() {
            params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        }
        let key = new_key()?;
        Ok(Identity { certificate: params.signed_by(&key, &self.issuer()?)?.pem(), key: key.serialize_pem() })
    }

    fn issuer(&self) -> Result<Issuer<'static, KeyPair>, Error> {
        Ok(Issuer::from_ca_cert_pem(self.certificate(), KeyPair::from_pem(self.key())?)?)
    }
}

/// The API server checks a client's certificate at each request, and Go is many times slower on rcgen's default, P-384.
fn new_key() -> Result<KeyPair, Error> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

fn params(name: &str, serves: Vec<String>, lifetime: Duration) -> Result<CertificateParams, Error> {
    let now = OffsetDateTime::now_utc();
    let mut params = CertificateParams::new(serves)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    (params.not_before, params.not_after) = (now - BACKDATING, now + lifetime);
    Ok(params)
}

/// The key pair, in PEM, that signs and checks service-account tokens.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TokenKey {
    pub private: String,
    pub public: String,
}

impl TokenKey {
    pub fn generate() -> Result<Self, Error> {
        let key = new_key()?;
        Ok(Self { private: key.serialize_pem(), public: key.public_key_pem() })
    }
}

/// The key that encrypts Secrets in etcd.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct EncryptionKey(String);

impl EncryptionKey {
    pub fn generate() -> Self {
        Self(BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
    }

    /// The file for the API server's `--encryption-provider-config`.
    pub fn configuration(&self) -> String {
        let secretbox = json!({"secretbox": {"keys": [{"name": "1", "secret": self.0}]}});
        json!({
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": [{"resources": ["secrets"], "providers": [secretbox]}],
        })
        .to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_on_the_curve_that_the_manual_names() {
        let ca = Ca::generate("lab").unwrap();
        let issued = ca.issue(&Request::client("user")).unwrap();
        for key in [ca.key(), &issued.key, &TokenKey::generate().unwrap().private] {
            assert_eq!(KeyPair::from_pem(key).unwrap().algorithm(), &PKCS_ECDSA_P256_SHA256);
        }
    }
}
