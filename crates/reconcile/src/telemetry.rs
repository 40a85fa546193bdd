//! A role's probes and metrics, over HTTP.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use kube::Client;
use skerry_api::keys::{METRICS_AUDIENCE, PROXIED_AUTHORIZATION};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::review;

const DEADLINE: Duration = Duration::from_secs(5);
const MAX_REQUEST: u64 = 16 << 10;

/// Answers `/healthz` as long as the process runs, `/readyz` once nothing is [`Starting`], and `/metrics`.
#[derive(Clone)]
pub struct Telemetry {
    starting: Weak<()>,
    series: Arc<Mutex<Option<Series>>>,
}

/// The series that come and go, in Prometheus's text format. The others are each a [`Metric`](crate::Metric).
#[derive(Clone)]
pub struct Series {
    pub public: String,
    /// Those that name users' objects. They are only for a caller who may `get` `/metrics`.
    pub private: String,
    /// For the API server that says who may.
    pub client: Client,
}

/// An HTTP status, with the body that goes with it.
type Answer = (&'static str, String);

/// Each part of a role holds a copy until it has listed what it watches. The role is ready once all are dropped.
#[derive(Clone, Default)]
pub struct Starting(Arc<()>);

impl Telemetry {
    /// Starts serving in the background. A role does its work even if it cannot be observed, so a failure is logged.
    pub async fn start(address: Option<SocketAddr>) -> (Self, Starting) {
        let starting = Starting::default();
        let telemetry = Self { starting: Arc::downgrade(&starting.0), series: Arc::default() };
        if let Some(address) = address {
            match TcpListener::bind(address).await {
                Ok(listener) => drop(tokio::spawn(telemetry.clone().serve(listener))),
                Err(error) => tracing::error!(%address, %error, "cannot serve probes and metrics"),
            }
        }
        (telemetry, starting)
    }

    /// Replaces those that were published before.
    pub fn publish(&self, series: Series) {
        *self.series.lock().unwrap_or_else(PoisonError::into_inner) = Some(series);
    }

    async fn serve(self, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(tokio::time::timeout(DEADLINE, self.clone().answer(stream)))),
                // Out of file descriptors, until some connections reach their deadline.
                Err(_) => tokio::time::sleep(DEADLINE).await,
            }
        }
    }

    async fn answer(self, mut stream: TcpStream) -> io::Result<()> {
        let mut head = BufReader::new((&mut stream).take(MAX_REQUEST)).lines();
        let request = head.next_line().await?.unwrap_or_default();
        let mut token = None;
        while let Some((name, value)) = head.next_line().await?.as_deref().and_then(|header| header.split_once(':')) {
            if ["authorization", PROXIED_AUTHORIZATION].iter().any(|known| name.eq_ignore_ascii_case(known)) {
                token = token.or(review::bearer_token(value).map(String::from));
            }
        }
        let (status, body) = match request.split([' ', '?']).nth(1) {
            Some("/readyz") if self.starting.strong_count() > 0 => ("503 Service Unavailable", "starting\n".into()),
            Some("/healthz" | "/readyz") => ("200 OK", "ok\n".into()),
            Some("/metrics") => {
                self.metrics(token.as_deref()).await.map_or_else(|refusal| refusal, |text| ("200 OK", text))
            }
            _ => ("404 Not Found", "try /healthz, /readyz or /metrics\n".into()),
        };
        let headers = format!("Content-Type: text/plain; version=0.0.4\r\nContent-Length: {}", body.len());
        stream.write_all(format!("HTTP/1.0 {status}\r\n{headers}\r\n\r\n{body}").as_bytes()).await
    }

    async fn metrics(&self, token: Option<&str>) -> Result<String, Answer> {
        let series = self.series.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let published = match (series, token) {
            (None, _) => String::new(),
            (Some(series), None) => series.public,
            (Some(series), Some(token)) => {
                admit(&series.client, token).await?;
                series.public + &series.private
            }
        };
        Ok(published + &crate::metrics::render())
    }
}

/// A token that does not do is refused outright, so that a scraper with the wrong one does not quietly lack series.
async fn admit(client: &Client, token: &str) -> Result<(), Answer> {
    let unavailable = |error: kube::Error| {
        tracing::warn!(%error, "cannot ask Kubernetes about a caller");
        ("503 Service Unavailable", "cannot ask Kubernetes who you are; try again\n".into())
    };
    let Some(user) = review::identify(client, token, Some(METRICS_AUDIENCE)).await.map_err(unavailable)? else {
        return Err(("401 Unauthorized", format!("send a Kubernetes token for the audience {METRICS_AUDIENCE}\n")));
    };
    let is_allowed = review::allows(client, &user, review::get_path("/metrics")).await.map_err(unavailable)?;
    if is_allowed { Ok(()) } else { Err(("403 Forbidden", "this account may not get /metrics\n".into())) }
}
