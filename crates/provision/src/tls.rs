//! The one TLS stack: rustls with ring.

use rustls::crypto::CryptoProvider;
#[allow(deprecated, reason = "as for its use below")]
use rustls::crypto::ring::{self, kx_group};

/// Makes ring the process's provider of cryptography, as HTTP and Kubernetes clients need. Safe to repeat.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
pub fn install_provider() {
    // The first group is the one that is offered at once. The default, P-384, is many times slower.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    // Fails only if a provider is already installed, which serves as well.
    let _ = CryptoProvider { kx_groups, ..ring::default_provider() }.install_default();
}
