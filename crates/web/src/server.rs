//! Serves a router over HTTP or HTTPS.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::peer::Ends;

/// How long a caller may take over a handshake or a request's headers.
const PATIENCE: Duration = Duration::from_secs(10);

/// Reads `tls.crt` and `tls.key` from a folder, as a Secret of the type `kubernetes.io/tls` is mounted.
pub fn tls_acceptor(folder: &Path) -> io::Result<TlsAcceptor> {
    acceptor(folder, WebPkiClientVerifier::no_client_auth())
}

/// The same, only for callers with a certificate from the CA in the file `callers`.
pub fn mutual_tls_acceptor(folder: &Path, callers: &Path) -> io::Result<TlsAcceptor> {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(callers).map_err(|error| unreadable(callers, error))?)
        .map_err(io::Error::other)?;
    #[allow(deprecated, reason = "the process has installed its one provider, which this takes")]
    let verifier = WebPkiClientVerifier::builder(roots.into());
    acceptor(folder, verifier.build().map_err(io::Error::other)?)
}

fn unreadable(file: &Path, error: pem::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", file.display()))
}

fn acceptor(folder: &Path, callers: Arc<dyn ClientCertVerifier>) -> io::Result<TlsAcceptor> {
    let (chain, key) = (folder.join("tls.crt"), folder.join("tls.key"));
    let certificates = CertificateDer::pem_file_iter(&chain).and_then(Iterator::collect);
    let certificates = certificates.map_err(|error| unreadable(&chain, error))?;
    let private = PrivateKeyDer::from_pem_file(&key).map_err(|error| unreadable(&key, error))?;
    #[allow(deprecated, reason = "the process has installed its one provider, which this takes")]
    let config = ServerConfig::builder().with_client_cert_verifier(callers).with_single_cert(certificates, private);
    Ok(Arc::new(config.map_err(|error| io::Error::other(format!("{}: {error}", folder.display())))?).into())
}

/// Never returns.
pub async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, router: Router) {
    loop {
        let accepted = listener.accept().await;
        let (ends, stream) =
            match accepted.and_then(|(stream, client)| Ok((Ends { client, server: stream.local_addr()? }, stream))) {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    continue;
                }
            };
        let (tls, router) = (tls.clone(), router.clone());
        tokio::spawn(async move {
            let Some(tls) = tls else { return converse(stream, ends, router).await };
            if let Ok(Ok(stream)) = tokio::time::timeout(PATIENCE, tls.accept(stream)).await {
                converse(stream, ends, router).await;
            }
        });
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, ends: Ends, router: Router) {
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ends);
        routes.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!(%error, "a connection ended badly");
    }
}
