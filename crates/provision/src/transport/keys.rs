//! Ed25519 keys in OpenSSH's text formats.

pub use russh::keys::ssh_key::Error;
use russh::keys::ssh_key::{Algorithm, LineEnding, PrivateKey, PublicKey};

pub fn generate() -> Result<String, Error> {
    Ok(PrivateKey::random(&mut rand::rng(), Algorithm::Ed25519)?.to_openssh(LineEnding::LF)?.to_string())
}

pub fn is_public(text: &str) -> bool {
    PublicKey::from_openssh(text).is_ok()
}

pub fn public_half(private: &str) -> Result<String, Error> {
    PrivateKey::from_openssh(private)?.public_key().to_openssh()
}
