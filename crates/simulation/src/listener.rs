//! A simulated API server's port. Its TLS is real, with the certificates that the operator installed on the machine.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
#[allow(deprecated, reason = "ring is the one provider")]
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use skerry_api::skerry::API_PORT;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::World;

#[allow(deprecated, reason = "the process has installed its one provider, which these take")]
pub fn tls(files: &BTreeMap<String, Vec<u8>>) -> Arc<ServerConfig> {
    let file = |name| &files[&format!("/etc/skerry/apiserver/{name}")];
    let certificate = |name| CertificateDer::from_pem_slice(file(name)).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate("ca.crt")).unwrap();
    let clients = WebPkiClientVerifier::builder(roots.into()).build().unwrap();
    let key = PrivateKeyDer::from_pem_slice(file("serving.key")).unwrap();
    // A real API server takes the key share that is offered, where rustls would ask for another.
    let provider = CryptoProvider { kx_groups: vec![ring::kx_group::X25519], ..ring::default_provider() };
    let config = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
    let config = config.with_client_cert_verifier(clients);
    config.with_single_cert(vec![certificate("serving.crt")], key).unwrap().into()
}

/// The port is open by the time this returns.
pub fn open(world: World, address: Ipv4Addr) -> impl Future<Output = ()> {
    let listener = std::net::TcpListener::bind((address, API_PORT)).unwrap();
    listener.set_nonblocking(true).unwrap();
    async move {
        let listener = TcpListener::from_std(listener).unwrap();
        loop {
            let (stream, _) = listener.accept().await.unwrap();
            tokio::spawn(converse(world.clone(), address, stream));
        }
    }
}

async fn converse(world: World, address: Ipv4Addr, stream: TcpStream) -> Option<()> {
    let tls = Some(&world.model().machines[&address]).filter(|machine| machine.runs("apiserver"))?.disk.tls.clone()?;
    stream.set_nodelay(true).ok()?;
    let stream = TlsAcceptor::from(tls).accept(stream).await.ok()?;
    let answer = |request: http::Request<Incoming>| {
        let world = world.clone();
        async move {
            let (head, body) = request.into_parts();
            let (code, body) = match body.collect().await {
                Ok(body) => world.request(address, head.method.as_str(), &head.uri.to_string(), &body.to_bytes()).await,
                Err(_) => (400, vec![]),
            };
            Ok::<_, Infallible>(http::Response::builder().status(code).body(Full::new(Bytes::from(body))).unwrap())
        }
    };
    http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)).await.ok()
}
